"""What Undo's snapshots add to a group-by step on a 1 GB DataFrame."""

import time
from contextlib import nullcontext
from statistics import median
from unittest.mock import patch

from IPython.core.interactiveshell import InteractiveShell

from xagent_jupyter.kernel.execution import execute
from xagent_jupyter.kernel.execution.capture import Capture
from xagent_jupyter.kernel.undo import snapshots

RUNS = 15
SETUP = """
import numpy as np, pandas as pd
rng = np.random.default_rng(0)
df = pd.DataFrame({'key': rng.integers(0, 1000, 25_000_000)})
for name in 'abcd':
    df[name] = rng.random(len(df))
"""
STEP = "means = df.groupby('key').mean()"


def step(shell, key):
    """The seconds that the kernel takes over the call, and how many of them are the code's own."""
    shell.user_ns.pop("means", None)
    evaluate, inside = execute._evaluate, []

    def timed(*arguments):
        began = time.perf_counter()
        evaluate(*arguments)
        inside.append(time.perf_counter() - began)

    with patch.object(execute, "_evaluate", timed):
        began = time.perf_counter()
        result = execute.run(shell, Capture(shell, print), STEP, key)
        seconds = time.perf_counter() - began
    assert result.variables == ["means"]
    return seconds, seconds - inside[0]


def main():
    shell = InteractiveShell.instance()
    shell.ask_exit = None  # A kernel's shell has one, which a call replaces.
    shell.run_cell(SETUP).raise_error()
    size = shell.user_ns["df"].memory_usage().sum() / 1e9
    off = patch.object(snapshots.Snapshots, "watching", lambda *_: nullcontext([]))
    runs = {"without": [], "with": []}
    for number in range(RUNS + 1):
        for side in sorted(runs, reverse=number % 2):
            with off if side == "without" else nullcontext():
                runs[side].append(step(shell, str(number)))
    assert snapshots.of(shell).offer(str(RUNS)).restores
    medians = {side: [median(t) for t in zip(*runs[side][1:], strict=True)] for side in runs}
    for side, (whole, around) in medians.items():
        print(f"  {side:8} {whole * 1000:7.1f} ms, of which {around * 1000:.2f} around the code")
    (whole, around), (base, base_around) = medians["with"], medians["without"]
    print(f"  {size:.2f} GB: {whole / base - 1:+.1%} in all, ", end="")
    print(f"{(around - base_around) / base:+.2%} around the code")
