"""What is on disk after 400 calls, against the bytes of the conversation."""

import json
import time

from .sides import everyone, read_files


def size(folder):
    time.sleep(2)  # SQLite's write-ahead log is emptied once a run has ended.
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main():
    with everyone() as (model, sides):
        del sides["pydantic-ai"]  # It stores nothing.
        for name, side in sides.items():
            before = size(side.store)
            read_files(model, side, 400)
            said = len(json.dumps(model.requests[-1].messages, separators=(",", ":")))
            grown = size(side.store) - before
            print(f"  {name}: {grown / 1e6:,.2f} MB for {said / 1e6:.2f} MB: {grown / said:.1f}x")
