"""Everything else, through the interface that a user has, at the usual size and ten times that."""

import subprocess
import sys
import time
from contextlib import closing
from statistics import mean, median
from uuid import uuid4

from support.notebook import Notebook
from support.scripted import call, python, say

from .sides import NO_COMPACTION, Ours, gaps, read_files, scripted

RUNS = 3


def timed(work):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return median(once() for _ in range(RUNS))


def to_request(model, server, setup):
    with closing(server.kernel()) as kernel:
        kernel.run(f"%load_ext xagent_jupyter\nimport numpy as np, pandas as pd\n{setup}")
        waits = []
        for _ in range(RUNS + 1):
            model.script(say("Hi."))
            began = time.perf_counter()
            kernel.run("%xagent Hi.")
            waits.append(model.asked[-1] - began)
    return median(waits[1:])


def frame(model, server, rows):
    """Magic: from the cell to the request, with a frame of {:,} rows"""
    columns = "dict(id=n, x=n / 3, kind=pd.Categorical.from_codes(n % 3, [*'abc']), text='t')"
    return to_request(model, server, f"n = np.arange({rows}); df = pd.DataFrame({columns})")


def variables(model, server, count):
    """Magic: from the cell to the request, with {:,} variables"""
    make = "pd.DataFrame({'a': range(n)}) if n % 10 == 0 else list(range(n))"
    return to_request(model, server, f"for n in range({count}): globals()[f'v{{n}}'] = {make}")


def round_trip(model, server, count):
    """Magic: a run_python round trip, among {:,} variables"""
    with closing(server.kernel()) as kernel:
        kernel.run(f"%load_ext xagent_jupyter\nfor n in range({count}): globals()[f'v{{n}}'] = [n]")
        model.script(*[python(f"x = v1[0] + {n}\nx") for n in range(30)], say("Done."))
        kernel.run("%xagent --approve auto Go.")
    return mean(gaps(model)[1:])


def search(model, server, count):
    """REST: a search for text in {:,} files"""
    tree = server.root / f"tree{count}"
    for n in range(count):
        (folder := tree / str(n // 1000) / str(n // 50)).mkdir(parents=True, exist_ok=True)
        (folder / f"{n}.py").write_text(f"value_{n} = compute({n})\n" * 100)
    searches = [call("search_files", text=f"needle {n}", path=tree.name) for n in range(RUNS)]
    model.script(*searches, say("Done."))
    server.task().wait("completed")
    return median(gaps(model))


def reopen(model, server, calls):
    """Socket: the first view of a task of {:,} calls, after a restart"""
    read_files(model, Ours(server), calls)
    task = server.tasks()[0]
    server.restart(kill=False)
    began = time.perf_counter()
    with closing(server.socket(f"{task.path}/view", skip_utf8_validation=True)) as socket:
        socket.recv()
    return time.perf_counter() - began


def recorded(model, server, runs, steps):
    sources = [f"%%xagent --approve auto\nQuestion {n}" for n in range(runs)]
    notebook, cells = Notebook.create(server, uuid4().hex[:8], *sources).restart(), {}
    for number in range(1, runs + 1):
        model.script(*[python(f"df.sales * {n}") for n in range(steps)], say("Done."))
        cells[number] = notebook.submit(number)[0].wait()
    notebook.save(cells)
    return notebook


def save(model, server, runs):
    """REST: saving a notebook of {:,} runs of 5 steps"""
    with closing(recorded(model, server, runs, 5)) as notebook:
        body = {"type": "notebook", "content": notebook.read()}
        return timed(lambda: server.json("PUT", f"api/contents/{notebook.name}", json=body))


def replay(model, server, steps):
    """Magic: replaying a run of {:,} steps in a new kernel"""
    with closing(recorded(model, server, 1, steps).restart()) as notebook:
        began = time.perf_counter()
        assert notebook.submit()[0].wait().record["runs"][0]["replayed"]
        return time.perf_counter() - began


def command(server, *words):
    """Without the server's door, so that a run starts a private one."""
    line = [sys.executable, "-c", "from xagent_jupyter.cli import main; main()", *words]
    subprocess.run(line, env=server.environment, cwd=server.root, capture_output=True, check=True)


def export(model, server, runs):
    """Command line: exporting a notebook of {:,} runs to HTML"""
    with closing(recorded(model, server, runs, 5)) as notebook:
        return timed(lambda: command(server, "export", notebook.name, "--to=html", "--force"))


def listing(model, server, count):
    """Command line: `list`, with {:,} more tasks"""
    model.respond = lambda request: say("Hi.")
    for task in [server.task() for _ in range(count)]:
        task.wait("completed")
    return timed(lambda: command(server, "list"))


def show(model, server, calls):
    """Command line: `show`, for a task of {:,} calls"""
    read_files(model, Ours(server), calls)
    task = server.tasks()[0]
    return timed(lambda: command(server, "show", task.id))


def run(model, server, calls):
    """Command line: `run` with {:,} calls, the private server's start included"""

    def once():
        model.script(*[python(f"{n} + 1") for n in range(calls)], say("Done."))
        command(server, "run", "--approve=auto", "Go.")

    return timed(once)


USUAL = {
    frame: 1_000_000,
    variables: 100,
    round_trip: 100,
    search: 2000,
    save: 5,
    replay: 10,
    export: 5,
    show: 40,
    run: 2,
    listing: 50,
    reopen: 40,
}


def main():
    arguments = "--XAgent.max_rounds=100", f"--XAgent.context_tokens={NO_COMPACTION}"
    with scripted(*arguments) as (model, server):
        for measure, size in USUAL.items():
            times = []
            for scale in 1, 10:
                model.reset()
                times.append(1000 * measure(model, server, size * scale))
            label = measure.__doc__.format(size)
            print(f"  {label}: {times[0]:,.0f} ms; ten times that: {times[1]:,.0f} ms", flush=True)
