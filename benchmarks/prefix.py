"""The share of what is sent that repeats the start of the request before, over 100 calls."""

import json
from itertools import pairwise
from os.path import commonprefix

from .sides import Ours, read_files, scripted

WINDOWS = 8000, 16_000, 32_000, 128_000


def main():
    for window in WINDOWS:
        with scripted(f"--XAgent.context_tokens={window}") as (model, server):
            read_files(model, Ours(server), 100)
        # In the order in which providers read them, and open at the end.
        sent = [json.dumps([request["tools"], request.messages])[:-2] for request in model.requests]
        shared = [len(commonprefix(pair)) for pair in pairwise(sent)]  # noqa: RUF071 (not paths)
        cuts = sum(count < len(old) for count, old in zip(shared, sent, strict=False))
        share = sum(shared) / sum(map(len, sent[1:]))
        print(f"  a context of {window:,} tokens: {share:.1%}, with {cuts} compactions")
