"""A replay that finds no difference leaves the notebook's file as it was."""

import json
from contextlib import closing
from uuid import uuid4

import pytest
from support.forked import ForkedServer
from support.notebook import Notebook
from support.scripted import python, say
from support.server import until

from xagent_jupyter.protocol.record.mime import RECORD

ASK = "%xagent --approve auto Add up."
TOTAL = "total = int(df.sales.sum())\ntotal"


@pytest.fixture
def notebook(model, server):
    model.script(python(TOTAL), say("It is 7."), python("df.plot();"), say("Drawn."))
    sources = ASK, "%xagent --continue Draw it."
    with closing(Notebook.create(server, uuid4().hex[:8], *sources)) as notebook:
        run_all(notebook)
        yield notebook


def run_all(notebook, numbers=(1, 2)):
    """Restart, and save at each moment at which a page might. Returns the last cell's task."""
    notebook.restart()
    cells = {}
    for number in numbers:
        notebook.save(cells | {number: None})
        cells[number], task = notebook.submit(number)
        notebook.save(cells)
        cells[number].wait()
        notebook.save(cells)
    notebook.cells = cells
    return task


def saved_runs(notebook, number):
    return notebook.read().cells[number].outputs[0].data[RECORD]["view"]["runs"]


def test_every_replay_saves_the_same_bytes(model, notebook):
    before = notebook.path.read_bytes()
    model.requests.clear()
    for _ in range(2):
        task = run_all(notebook)
        assert [run["replayed"] for run in task.get()["runs"]] == [True, True]
        assert notebook.path.read_bytes() == before
    notebook.restart().submit()[0].wait()  # This replay is never saved.
    run_all(notebook)
    assert (notebook.path.read_bytes(), model.requests) == (before, [])


def test_a_record_keeps_the_form_that_it_has_in_the_file(notebook):
    def as_another_release_wrote_it(record):
        del record["view"]["head"]["out"]
        record["view"]["runs"][0]["started"] = 1.0

    notebook.change(as_another_release_wrote_it)
    before = notebook.path.read_bytes()
    as_a_browser_sends_it = json.loads(json.dumps(notebook.read()).replace(": 1.0,", ": 1,"))
    body = {"type": "notebook", "content": as_a_browser_sends_it}
    notebook.server.json("PUT", f"api/contents/{notebook.name}", json=body)
    run_all(notebook)
    assert notebook.path.read_bytes() == before


def test_a_record_that_the_log_contradicts_is_put_right(notebook):
    notebook.change(lambda record: record["view"]["runs"][0].update(answer="It is 8."))
    run_all(notebook)
    assert saved_runs(notebook, 1)[0]["answer"] == "It is 7."


def test_another_machines_records_stay_and_do_not_become_trusted(notebook, tmp_path):
    with ForkedServer(tmp_path) as other, closing(notebook.copy_to(other)) as copy:
        other.json("PATCH", "api/chat/settings", json={"approval_mode": "bypass"})
        before = copy.path.read_bytes()
        run_all(copy)
        assert copy.path.read_bytes() == before

        content = copy.read()
        for number, cell in copy.cells.items():
            content.cells[number].outputs[0].data = cell.displays[0]["data"]
        for cell in content.cells:
            cell.metadata.trusted = True
        other.json(
            "PUT", f"api/contents/{copy.name}", json={"type": "notebook", "content": content}
        )
        opened = other.json("GET", f"api/contents/{copy.name}")["content"]
        assert not opened["cells"][1]["metadata"]["trusted"]

        # A difference is saved, and the record comes back as it was once the data does.
        data = copy.csv.read_text()
        copy.csv.write_text("region,sales\nN,3\nS,5\n")
        run_all(copy, [1])
        assert saved_runs(copy, 1)[0]["outcome"] == "incomplete"
        copy.csv.write_text(data)
        run_all(copy)
        assert copy.path.read_bytes() == before


def test_a_replay_is_saved_once_it_is_followed_up_or_undone(model, notebook):
    first = saved_runs(notebook, 1)
    task = run_all(notebook)
    model.script(say("More."))
    task.say("And?")
    until(lambda: task.get()["answer"] == "More.")
    notebook.save(notebook.cells)
    assert [run["replayed"] for run in saved_runs(notebook, 2)] == [True, False]
    assert saved_runs(notebook, 1) == first

    task = run_all(notebook, [1])
    task.server.json("POST", f"{task.path}/undo", json={"turn": 1})
    notebook.save(notebook.cells)
    assert [(run["replayed"], run["undone"]) for run in saved_runs(notebook, 1)] == [(True, True)]
