"""What a large log costs: many tasks, long tasks, a notebook of many runs, and deleting."""

import json
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from uuid import uuid4

import nbformat
import psutil
from support.scripted import NAME, ScriptedModel, chunk, say
from support.server import Server, Task, until

from xagent_jupyter.protocol import events as e
from xagent_jupyter.protocol import fold
from xagent_jupyter.protocol.chat import Text, ToolCall
from xagent_jupyter.protocol.outputs import Plain
from xagent_jupyter.protocol.task import Task as Folded
from xagent_jupyter.store.log import Log

from .probe import probing

TASKS = 10_000
LONG = 400, 4000
RUNS = 50
PROMPT = "Which region's sales fell most, and in which month did that begin? Plot it. " * 4
FILE = Path(__file__).read_text()[:1024]


def milliseconds(action, times=5):
    spent = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        spent.append(time.perf_counter() - start)
    return f"{1000 * median(spent):.1f} ms"


def store(server, calls, copies=1):
    """Write finished tasks to the log, with the events that the engine makes for each call."""
    tasks = [Folded(uuid4().hex) for _ in range(copies)]
    with closing(Log(server.data / "events.sqlite", "benchmark")) as log:
        for number, made in enumerate(tasks):
            origin = e.Origin(notebook=f"{number // 20}.ipynb")
            events = [
                e.Created(e.Options(), origin),
                e.TurnStarted(PROMPT),
                e.StatusChanged("running"),
            ]
            for n in range(calls):
                part = ToolCall("read_file", f'{{"path": "{n}.txt"}}', f"call_{n}")
                review = e.Review(f"Read {n}.txt", [e.Shown(f"Read {server.root / f'{n}.txt'}")])
                events += e.Requested(0, NAME, 10**7), e.Replied(0, [part])
                events += e.CallProposed(0, f"c{n}", review), e.CallStarted(f"c{n}")
                events += [e.CallEnded(f"c{n}", "done", [Plain(FILE, "value")])]
            events += e.Requested(0, NAME, 10**7), e.Replied(0, [Text("Done.")])
            events += [e.StatusChanged("completed", None, "completed")]
            for event in events:
                event.time = round(time.time(), 3)
                fold.apply(made, event)
            log.append(made, events)
    until(lambda: (server.data / "events.sqlite-wal").stat().st_size < 2**16)
    return [Task(server, made.id) for made in tasks]


def start_and_list(server, model):
    def start():
        server.stop()
        began = time.perf_counter()
        server.start()
        return time.perf_counter() - began

    print(f"    start: {median(start() for _ in range(3)):.2f} s")
    model.script(say("Done."))
    server.task().wait("completed")  # By then, the imports in the background are over.
    for query in "limit=50", "unfinished=1", "notebook=0.ipynb", "search=nowhere":
        spent = milliseconds(lambda query=query: server.json("GET", f"api/chat/tasks?{query}"))
        print(f"    listing with {query}: {spent}")


def forget(server):
    """Push every task out of the server's memory."""
    for task in server.tasks()[-10:]:
        task.get()


def reopen(server, task, calls):
    def as_card():
        with closing(server.socket(f"{task.path}/view", skip_utf8_validation=True)) as socket:
            while not (view := json.loads(socket.recv())["view"])["head"]["outcome"]:
                pass
        assert len(view["calls"]) == calls

    for name, action in ("card", as_card), ("GET", task.get), ("record", task.view):
        forget(server)
        with probing(server) as timings:
            spent = milliseconds(action, 1)
        print(f"    {name}: {spent}; worst /api/status {1000 * max(timings.seconds):.0f} ms")


def save(server, tasks):
    cells = [nbformat.v4.new_code_cell(f"%xagent {PROMPT}") for _ in tasks]
    for cell, task in zip(cells, tasks, strict=True):
        data = server.json("GET", f"{task.path}/record")
        cell.outputs = [nbformat.v4.new_output("display_data", data)]
    text = json.dumps({"type": "notebook", "content": nbformat.v4.new_notebook(cells=cells)})
    for name, body in (
        ("as a page has it", text),
        ("with every run out of date", text.replace('"seq": ', '"seq": -')),
        ("the same bytes, not known as runs", text.replace("vnd.xagent", "vnd.others")),
    ):
        put = lambda body=body: server.json("PUT", "api/contents/runs.ipynb", content=body)  # noqa: E731
        print(f"    {name}: {milliseconds(put)}")


def memory(server, model):
    process = psutil.Process(server.process.pid)
    kernel = server.kernel()
    kernel.run("%load_ext xagent_jupyter")
    reply = say(
        "", raw=[chunk({"reasoning_content": "word " * 40_000}), chunk({"content": "."}, "stop")]
    )
    model.respond = lambda request: reply
    for done in range(1, 151):
        kernel.run(f"%xagent Task {done}.")
        if done % 50 == 0:
            print(f"    after {done}: {process.memory_info().rss / 2**20:.0f} MiB")
    kernel.close()
    model.reset()


def main():
    model = ScriptedModel()
    with tempfile.TemporaryDirectory() as folder, Server(folder, model.environment) as s:
        print("  the server's memory, as one kernel finishes tasks with replies of 200 kB")
        memory(s, model)
        for total, more in (200, 50), (TASKS, TASKS - 200):  # There are 150 by now.
            store(s, 1, more)
            print(f"  {total:,} tasks")
            start_and_list(s, model)
        print(f"  saving a notebook of {RUNS} runs, of 10 calls each")
        save(s, store(s, 10, RUNS))
        for calls in LONG:
            print(f"  reopening a task of {calls:,} calls")
            (long,) = store(s, calls)
            reopen(s, long, calls)
        size = (s.data / "events.sqlite").stat().st_size / 2**20
        with probing(s) as timings:
            spent = milliseconds(lambda: s.json("DELETE", long.path), 1)
        print(f"  deleting it from a log of {size:.0f} MiB: {spent}; {timings}")


if __name__ == "__main__":
    main()
