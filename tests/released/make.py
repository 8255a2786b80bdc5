"""Writes the snapshot. Run it with the Python of an installed release, never with newer code:

    RELEASE/.venv/bin/python tests/released/make.py RELEASE

`RELEASE` is a checkout, whose own test servers are used. `format1` is from commit d0883e0.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(sys.argv[1], "tests")))

from snapshot import DATA, PLACEHOLDER, ROOT, SNAPSHOT, digest, files_in, move
from support.notebook import Notebook
from support.scripted import NAME, Gate, ScriptedModel, call, plan, python, say
from support.server import Server

from xagent_jupyter.protocol.record import script

TOTAL = "# Add up\ntotal = int(df.sales.sum())\ntotal"
PLOT = "# Plot\nimport matplotlib.pyplot as plt\n\nplt.figure(figsize=(1, 1))\nplt.plot(df.sales);"


def new_notebook(server, folder, *sources):
    notebook = Notebook.create(server, folder, *sources)
    notebook.csv.write_text("month,sales\n1,3\n2,4\n")  # Every pandas gives these the same types.
    return notebook.restart()


def saved_notebook(server, model):
    notebook = new_notebook(
        server,
        "saved",
        "%%xagent --approve auto --attach notes.txt\nWhat is the total? Plot the sales.",
        "%%xagent --approve auto --mode think\nFind the least and the most.",
        "%%xagent --approve auto\nUpdate the report.",
    )
    (notebook.path.parent / "notes.txt").write_text("Sales are in tonnes.\n")
    (notebook.path.parent / "report.md").write_text("The total is unknown.\n")

    model.script(say("Adding.", reasoning="A sum.") + python(TOTAL), python(PLOT), say("It is 7."))
    cell, plotted = notebook.run(1)
    model.script(python("doubled = total * 2\ndoubled"), say("Then 14."))
    plotted.say("And doubled?")
    plotted.until(lambda detail: detail["answer"] == "Then 14." and detail["outcome"])
    notebook.save({1: cell})

    model.script(plan("least", "most:least"), say("From 3 to 4."))
    model.script_step("least", python("least = int(df.sales.min())\nleast"), say("It is 3."))
    model.script_step("most", python("most = int(df.sales.max())\nmost"), say("It is 4."))
    planned = notebook.run(2)[1]

    model.script(
        call("edit_file", path="report.md", old="unknown", new="7"),
        call("write_file", path="tables/total.csv", content="total\n7\n"),
        say("The report is up to date."),
    )
    return {"plotted": plotted, "planned": planned, "wrote": notebook.run(3)[1]}


def cleared_notebook(server, model):
    """Its file has no outputs, so only `records/` knows its runs. The first is always allowed."""
    notebook = new_notebook(
        server, "cleared", "%xagent Count the rows.", "%xagent --approve auto Count the columns."
    )
    model.script(python("rows = len(df)\nrows"), say("Two rows."))
    cell, allowed = notebook.submit(1)
    allowed.decide()
    cell.wait()
    cell, trusted = notebook.restart().submit(1)
    trusted.decide(for_task=True)
    cell.wait()
    model.script(python("columns = df.shape[1]\ncolumns"), say("Two columns."))
    dropped = notebook.run(2)[1]
    notebook.save({2: None})
    return {"allowed": allowed, "trusted": trusted, "dropped": dropped}


def unfinished(server, model):
    tasks = {}
    for name, command in ("paused", "pause"), ("stopped", "cancel"):
        gate = Gate()
        items = [{"title": "Load", "done": True}, {"title": "Summarise", "done": False}]
        model.script(call("update_checklist", items=items), call("list_files", gate, path="saved"))
        task = tasks[name] = server.task(f"Summarise the sales, until {name}.")
        gate.wait()
        task.send(command)
        gate.open()
        task.wait("paused")
    tasks["paused"].say("Mention the unit.", "hold")

    notebook = Notebook.create(server, "waiting", "a = 1", "b = 2")
    session = {"path": notebook.name, "type": "notebook", "kernel": {}}
    kernel_id = server.json("POST", "api/sessions", json=session)["kernel"]["id"]
    for name, reply in {
        "run_python": python("print(6 * 7)"),
        "write_file": call("write_file", path="sales.csv", content="month,sales\n1,5\n"),
        "edit_notebook": call("edit_notebook", operation="replace", cell=2, source="a = 10"),
        "ask_user": call("ask_user", question="Which month?", options=["First", "Second"]),
    }.items():
        model.script(reply)
        tasks[name] = server.task(f"Use {name}.", kernel_id=kernel_id)
        tasks[name].wait("waiting_for_user")
    return tasks


def shown(server, tasks):
    """What the release answers, once it has started again on the folder."""
    paths = ["api/chat/settings", "api/chat/tasks", f"{tasks['wrote'].path}/undo"]
    for task in tasks.values():
        paths += [task.path, f"api/chat/workspace/{task.id}/files"]
    return {
        "tasks": {name: task.id for name, task in tasks.items()},
        "answers": {path: server.json("GET", path) for path in paths},
        "views": {name: task.view() for name, task in tasks.items()},
    }


def digested(server, trusted):
    """The texts whose digests name backups and records, and remember an allowed replay."""
    texts = [str(file) for file in files_in(server.root)]
    texts += [f"{file}\0cell{n}" for file in texts if file.endswith(".ipynb") for n in range(4)]
    run = script.read(server.json("GET", f"{trusted.path}/record"))
    actions = json.dumps([[made.tool, made.arguments, made.status] for made in run.calls])
    texts.append(f"{server.root}\0cleared/analysis.ipynb\0{run.head.key}\0{actions}")
    stored = (server.data / "preferences.json").read_text() + str(files_in(server.data))
    return [text for text in texts if digest(text)[:32] in stored]


def main(folder):
    os.umask(0o022)
    model = ScriptedModel()
    with Server(folder, model.environment | {"XAGENT_MODEL": ""}) as server:
        chosen = {"model": NAME, "low_risk": True, "scratch_folders": ["drafts"]}
        server.json("PATCH", "api/chat/settings", json=chosen | {"bypassed_tools": ["run_command"]})
        tasks = saved_notebook(server, model) | cleared_notebook(server, model)
        tasks |= unfinished(server, model)
        server.restart(kill=False)
        notes = {"shown": shown(server, tasks), "digested": digested(server, tasks["trusted"])}

    shutil.rmtree(SNAPSHOT, ignore_errors=True)
    passing = shutil.ignore_patterns(".ipynb_checkpoints", "*.lock", "*-quiet")
    for part in DATA, ROOT:
        shutil.copytree(folder / part, SNAPSHOT / part, ignore=passing)
    for name, value in notes.items():
        (SNAPSHOT / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")
    move(SNAPSHOT, str(folder), PLACEHOLDER)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary).resolve())
