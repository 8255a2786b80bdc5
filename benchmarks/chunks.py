"""CPU time for each streamed chunk of text: all at once, and at a model's pace."""

import json
import time
from functools import partial

from support.scripted import Reply, chunk

from .sides import compare, everyone

PACES = {"burst": (20_000, 0), "200 a second": (2000, 0.005)}


def stream(count, pause):
    yield chunk({"role": "assistant"})
    word = f"data: {json.dumps(chunk({'content': ' word'}))}\n\n".encode()
    for _ in range(count):
        yield word
        if pause:
            time.sleep(pause)
    yield chunk({}, "stop")
    yield b"data: [DONE]\n\n"


def cpu(model, count, pause, side):
    model.reset()
    model.script(Reply(raw=stream(count, pause)))
    before = sum(side.process.cpu_times()[:2])
    side.run()
    return (sum(side.process.cpu_times()[:2]) - before) / count * 1e6


def main():
    with everyone() as (model, sides):
        for label, pace in PACES.items():
            compare(label, sides, partial(cpu, model, *pace), "µs")
