"""What it costs to observe a call: fingerprints, Undo's snapshots, and the check after a cell.

Set XAGENT_BASELINE to another checkout, to compare a small call's round trip with its own.
"""

import os
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from support.scripted import python, say
from support.server import Server

from xagent_jupyter.disk.fingerprints import of_file
from xagent_jupyter.kernel.observe import outdated, values
from xagent_jupyter.protocol.kernel.messages import Track
from xagent_jupyter.protocol.secrets import Masker

from .sides import NO_COMPACTION, gaps, scripted

SMALL = """%load_ext xagent_jupyter
import numpy as np, pandas as pd
rate, n = 0.5, np.arange(344)
df = pd.DataFrame({'kind': np.array([*'abc'])[n % 3], 'x': n / 3, 'y': n, 'z': n * 0.1})"""
ARGUMENTS = [f"--XAgent.context_tokens={NO_COMPACTION}"]
CALLS = {
    "a number": "v = rate + {}\nv",
    "a mean of a small table": "df.x.mean() + {}",
    "a group-by of it": "means = df.groupby('kind').x.mean() + {}\nmeans",
    "a change of it": "df['w'] = df.x + {}",
    "a small file": "open('a.txt', 'w').write('{}')",
}


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def gigabyte(name, make):
    table = make(np.random.default_rng(0))
    firsts, groupings = [], []
    for _ in range(3):
        groupings.append(seconds(lambda: table.groupby("key").mean()))
        firsts.append(seconds(lambda: values.look("df", table.copy(deep=False))))
    values.look("df", table)
    later = median(seconds(lambda: values.look("df", table)) for _ in range(9))
    first, grouping = median(firsts), median(groupings)
    size = table.memory_usage().sum() / 1e9
    print(
        f"  {name}, {size:.2f} GB: {first:.2f} s, or {first / grouping:.2f} of a group-by; ", end=""
    )
    print(f"then {later * 1000:.2f} ms")


def columns(random):
    floats = {name: random.random(25_000_000) for name in "abcd"}
    return pd.DataFrame({"key": random.integers(0, 1000, 25_000_000), **floats})


def rows(random):
    table = pd.DataFrame(random.random((1_250_000, 100)), copy=False)
    return table.assign(key=random.integers(0, 1000, len(table)))


def after_a_cell():
    space = {f"t{n}": pd.DataFrame({"a": range(n, 1000)}) for n in range(10)} | {"other": [1]}
    tracker = outdated.Tracker(space, print)
    inputs = [values.look(name, space[name]).input for name in space if name != "other"]
    inputs.append(of_file(Path(__file__), Masker()))
    for runs in 5, outdated.RUNS:
        for turn in range(runs):
            tracker.track(Track("task", turn, inputs))
        took = median(seconds(lambda: tracker.after("print(len(other))")) for _ in range(99))
        print(f"  After a cell, with {runs} runs of 11 inputs: {took * 1000:.2f} ms")


def round_trips():
    sides = {"ours": {}}
    if baseline := os.environ.get("XAGENT_BASELINE"):
        sides["baseline"] = {"PYTHONPATH": baseline}
    with ExitStack() as stack:
        model, kernels = stack.enter_context(scripted())[0], {}
        for side, environment in sides.items():
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            server = stack.enter_context(Server(folder, model.environment | environment, ARGUMENTS))
            kernels[side] = stack.enter_context(closing(server.kernel()))
            kernels[side].run(SMALL)
        for name, code in CALLS.items():
            times = {side: [] for side in sides}
            for _ in range(7):
                for side, kernel in kernels.items():
                    model.reset()
                    model.script(*[python(code.format(n)) for n in range(20)], say("Done."))
                    kernel.run("%xagent --approve auto Go.")
                    times[side] += gaps(model)[1:]
            ours, *other = (1000 * median(some) for some in times.values())
            against = f", or {ours / other[0]:.2f} times the baseline's" if other else ""
            print(f"  A round trip for {name}: {ours:.2f} ms{against}")


def main():
    round_trips()
    after_a_cell()
    gigabyte("5 columns", columns)
    gigabyte("101 columns, held by rows", rows)
