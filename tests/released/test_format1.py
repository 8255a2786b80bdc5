"""What the first release wrote still works. `make.py` says what each task is."""

import sqlite3
import subprocess
from contextlib import closing

import nbformat
import pytest
from support.forked import ForkedServer
from support.notebook import Notebook
from support.scripted import NAME, call, say
from support.server import Task, clean_environment, printed

from .snapshot import DATA, ROOT, SNAPSHOT, unpack


class Upgraded(ForkedServer):
    """Today's server, started on what the release left."""

    def __init__(self, folder, environment):
        self.shown = unpack(folder)
        with closing(sqlite3.connect(folder / DATA / "events.sqlite")) as log:
            assert log.execute("PRAGMA user_version").fetchone() == (1,)
        super().__init__(folder, environment | {"XAGENT_MODEL": ""})  # The preferences name it.

    def named(self, name):
        return Task(self, self.shown["tasks"][name])


@pytest.fixture(scope="module")
def shared_upgraded(model_server, tmp_path_factory):
    with Upgraded(tmp_path_factory.mktemp("upgraded") / "s", model_server.environment) as server:
        yield server


@pytest.fixture
def upgraded(shared_upgraded, model):
    """Tests share it, so each keeps to tasks of its own."""
    return shared_upgraded


@pytest.fixture
def untouched(model, tmp_path):
    with Upgraded(tmp_path / "server", model.environment) as server:
        yield server


def cut_to(now, then):
    """`now` without the fields that have been added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: cut_to(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(cut_to, now, then))
    return now


def as_released(shown):
    """A task that was only replayed names no model to go on with. Its runs name the recorded."""
    head = shown.get("head", shown)
    if shown.get("runs") and all(run["replayed"] for run in shown["runs"]):
        assert head["model"] is None
        head["model"] = shown["runs"][-1]["models"][-1]
    return shown


def test_tasks_files_and_preferences_show_as_they_did(untouched):
    for path, then in untouched.shown["answers"].items():
        assert cut_to(as_released(untouched.json("GET", path)), then) == then, path
    for name, then in untouched.shown["views"].items():
        assert cut_to(as_released(untouched.named(name).view()), then) == then, name
    attached = f"api/chat/workspace/{untouched.named('plotted').id}/files/uploads/notes.txt"
    assert untouched.http.get(attached).text == "Sales are in tonnes.\n"


def test_a_finished_task_is_followed_up_with_its_whole_history(upgraded, model):
    model.script(say("Then 28."))
    task = upgraded.named("plotted")
    task.say("And again?")
    task.until(lambda detail: detail["answer"] == "Then 28.")
    (request,) = model.requests
    assert (request.results[0], request.results[-1]) == ("7", "14")
    assert all(text in request.text for text in ("What is the total?", "It is 7.", "And doubled?"))
    assert task.get()["model"] == NAME


@pytest.mark.parametrize("name", ["paused", "stopped"])
def test_resume_takes_the_open_checklist_up(upgraded, model, name):
    items = [{"title": title, "done": True} for title in ("Load", "Summarise")]
    model.script(say("Too soon."), call("update_checklist", items=items), say("Summarised."))
    task = upgraded.named(name)
    task.send("resume")
    detail = task.until(lambda detail: detail["outcome"] == "completed")
    assert (detail["answer"], detail["runs"][-1]["checklist"]) == ("Summarised.", items)
    assert f"until {name}" in model.requests[0].text

    if name == "paused":
        model.script(say("In tonnes."))
        task.send("send_message", id=detail["inbox"][0]["id"])
        task.until(lambda detail: detail["answer"] == "In tonnes.")
        assert "Mention the unit." in model.requests[-1].text


def allow(server, model, name):
    """One approval has to do: the call must not be shown a second time."""
    model.script(say("Done."))
    task = server.named(name)
    task.decide()
    detail = task.until(lambda detail: detail["outcome"] or detail["approvals"])
    assert (detail["outcome"], task.statuses()) == ("completed", ["done"])
    return task.calls()[0]


def test_waiting_code_runs_in_the_notebooks_new_kernel(upgraded, model):
    with closing(upgraded.kernel("waiting/analysis.ipynb")) as kernel:
        kernel.run("print = lambda value: __import__('builtins').print('Here', value)")
        assert printed(allow(upgraded, model, "run_python")) == "Here 42"


def test_a_waiting_write_is_allowed(upgraded, model):
    allow(upgraded, model, "write_file")
    assert (upgraded.root / "waiting/sales.csv").read_text() == "month,sales\n1,5\n"


def test_a_waiting_edit_of_the_notebook_is_allowed(upgraded, model):
    notebook, task = Notebook(upgraded, "waiting/analysis.ipynb"), upgraded.named("edit_notebook")
    model.script(say("Done."))
    task.decide()
    detail = task.until(lambda detail: detail["outcome"] or detail["approvals"])
    # An approval covers only what it showed, so one whose heading is now worded otherwise may ask
    # once more.
    for again in detail["approvals"]:
        assert again["shown"][0]["text"].endswith("\n-a = 1\n+a = 10")
        assert notebook.read().cells[1].source == "a = 1"
        task.decide()
    assert (task.wait("completed")["answer"], task.statuses()) == ("Done.", ["done"])
    assert [cell.source for cell in notebook.read().cells[1:]] == ["a = 10", "b = 2"]


def test_a_waiting_question_is_answered(upgraded, model):
    model.script(say("The second, then."))
    task = upgraded.named("ask_user")
    task.send("answer", id=task.get()["questions"][0]["id"], text="Second")
    assert task.wait("completed")["answer"] == "The second, then."
    assert "Second" in model.requests[0].results[0]


def test_undo_restores_a_changed_file_and_removes_a_new_one(upgraded):
    undone = upgraded.json("POST", f"{upgraded.named('wrote').path}/undo", json={})
    assert (len(undone["restored"]), undone["skipped"]) == (2, [])
    assert (upgraded.root / "saved/report.md").read_text() == "The total is unknown.\n"
    assert not (upgraded.root / "saved/tables").exists()


def test_cleared_cells_replay_from_the_data_folder_and_an_allowed_one_does_not_ask(upgraded, model):
    with closing(Notebook(upgraded, "cleared/analysis.ipynb").restart()) as notebook:
        for number, answer in (1, "Two rows."), (2, "Two columns."):
            cell, task = notebook.submit(number)
            (run,) = task.until(lambda detail: detail["outcome"] or detail["approvals"])["runs"]
            assert (run["replayed"], run["answer"]) == (True, answer)
            cell.wait()
        assert (notebook.kernel.value("[rows, columns]"), model.requests) == ([2, 2], [])


@pytest.fixture
def xagent(tmp_path):
    """Runs a command on the saved notebook, with no model and an empty data folder."""
    unpack(tmp_path / "copy")
    folder, environment = tmp_path / "copy" / ROOT / "saved", clean_environment(tmp_path / "home")

    def xagent(command, *options):
        line = ["jupyter-xagent", command, "analysis.ipynb", *options]
        done = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    xagent.folder = folder
    return xagent


def test_the_saved_notebook_replays_with_no_model(xagent):
    (xagent.folder / "report.md").write_text("The total is unknown.\n")
    (xagent.folder / "tables/total.csv").unlink()
    said = xagent("replay", "--approve", "auto")
    assert (said.count(": replayed"), said.splitlines()[-1]) == (3, "No differences.")
    for name in "report.md", "tables/total.csv":
        assert (xagent.folder / name).read_text() == (SNAPSHOT / ROOT / "saved" / name).read_text()


def test_the_saved_notebook_exports_as_code_and_as_html(xagent):
    xagent("export")
    cells = nbformat.read(xagent.folder / "analysis-code.ipynb", 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    steps = ["total = int(", "plt.plot(", "doubled = ", "least = ", "most = ", "tables/total.csv"]
    assert [step for step in steps if step in code] == steps
    assert "xagent" not in code

    xagent("export", "--to", "html")
    page = (xagent.folder / "analysis.html").read_text()
    assert all(text in page for text in ("Then 14.", "From 3 to 4.", 'src="data:image/png'))
