"""From a click on Pause or Resume to its acknowledgement, while the kernel holds the GIL."""

import json
import time
from contextlib import closing
from itertools import cycle, islice
from statistics import median

from support.scripted import python
from support.server import printed, until

from .sides import scripted

CLICKS = 20
KERNELS = {"idle": "__import__('time').sleep(9999)", "holding the GIL": "sum(range(10**13))"}


def click(socket, command):
    time.sleep(0.01)
    began = time.perf_counter()
    socket.send(json.dumps({"type": command}))
    while (kind := json.loads(socket.recv())["type"]) == "view":
        pass
    assert kind == "ack"
    return time.perf_counter() - began


def measure(model, server, code):
    with closing(server.kernel()) as kernel:
        kernel.run("%load_ext xagent_jupyter")
        model.script(python(f"print('begun'); __import__('time').sleep(0.3)\n{code}"))
        _, task = kernel.agent("%xagent --approve auto Go.")
        until(lambda: any("begun" in printed(call) for call in task.calls()))
        time.sleep(0.5)
        with closing(server.socket(f"{task.path}/view")) as socket:
            commands = islice(cycle(["pause", "resume"]), CLICKS)
            return 1000 * median(click(socket, command) for command in commands)


def main():
    with scripted() as (model, server):
        runs = [[measure(model, server, code) for code in KERNELS.values()] for _ in range(3)]
    idle, busy = map(median, zip(*runs, strict=True))
    print(f"  idle {idle:.2f} ms, holding the GIL {busy:.2f} ms: {busy / idle:.2f}x")
