"""The notebook tools with no browser: on the file, and against a page played by the test."""

import json
from contextlib import closing
from uuid import uuid4

import nbformat
import pytest
import websocket
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from support.scripted import Gate, call, plan, say
from support.server import printed, until


def edit(operation, cell=None, source=None, **more):
    return call("edit_notebook", operation=operation, cell=cell, source=source, **more)


class Notebook:
    """A notebook that has a kernel, and that nothing has open."""

    def __init__(self, server, model):
        self.server, self.model = server, model
        self.name = f"{uuid4().hex}.ipynb"
        session = {"path": self.name, "type": "notebook", "kernel": {}}
        self.session = server.json("POST", "api/sessions", json=session)
        self.kernel = f"api/kernels/{self.session['kernel']['id']}"

    def write(self, *cells):
        cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
        nbformat.write(new_notebook(cells=cells), self.server.root / self.name)

    def cells(self):
        text = (self.server.root / self.name).read_text()
        nbformat.validate(json.loads(text))
        return nbformat.reads(text, 4).cells

    def sources(self):
        return [cell.source for cell in self.cells()]

    def task(self, *replies, **options):
        self.model.script(*replies, say("Done."))
        return self.server.task(kernel_id=self.session["kernel"]["id"], **options)

    def results(self, *replies):
        task = self.task(*replies, approve="auto")
        task.until(lambda detail: detail["outcome"])
        return [printed(call) for call in task.calls()]

    def page(self, saved=1, dirty=False):
        socket = self.server.socket("api/chat/page")
        notebooks = {self.name: {"saved": saved, "dirty": dirty}}
        socket.send(json.dumps({"type": "open", "notebooks": notebooks}))
        socket.ping()  # The pong shows that the server has read what came before.
        socket.recv_data(control_frame=True)
        return closing(socket)


@pytest.fixture(scope="module")
def shared_notebook(shared_server, model_server):
    notebook = Notebook(shared_server, model_server)
    yield notebook
    shared_server.http.delete(f"api/sessions/{notebook.session['id']}")


@pytest.fixture
def notebook(shared_notebook, server):
    shared_notebook.write("a = 1", "b = 2")
    return shared_notebook


def answer(page, **fields):
    request = json.loads(page.recv())
    page.send(json.dumps({"type": "answer", "id": request["id"], **fields}))
    return request


def test_reading_never_asks_and_goes_page_by_page(notebook):
    shown = new_output("display_data", {"text/plain": "<Figure>", "image/png": "AAAA"})
    notebook.write(new_code_cell("plot()", outputs=[shown]), new_markdown_cell("x" * 30_000 + "!"))
    task = notebook.task(call("read_notebook"), call("read_notebook", offset=30_000))
    task.wait("completed")

    first, last = notebook.model.requests[-1].results
    assert "Cell 1 (code)\nplot()\nOutput:\n[plot:1.1]\n## Cell 2 (markdown)" in first
    assert "Continues at offset" in first
    assert last.endswith("x!")


def test_the_edits_of_one_reply_follow_from_each_other_and_are_allowed_together(notebook):
    task = notebook.task(
        edit("insert", 1, "# Title", cell_type="markdown")
        + edit("insert", 2, "import os")
        + edit("replace", 3, "a = 10")
        + edit("delete", 4)
        + edit("insert", source="a")
    )
    approvals = task.wait("waiting_for_user")["approvals"]
    assert approvals[2]["title"] == "Replace code cell 3"
    assert approvals[2]["shown"][0]["text"].endswith("\n-a = 1\n+a = 10")
    assert notebook.sources() == ["a = 1", "b = 2"]

    task.decide()
    task.wait("completed")
    assert notebook.sources() == ["# Title", "import os", "a = 10", "a"]
    assert notebook.cells()[0].cell_type == "markdown"


# What the user makes of the cells a, b and c, and then what replacing b leaves.
MEANWHILE = {
    "added above": (lambda a, b, c: [new_code_cell("new"), a, b, c], ["new", "a", "B", "c"]),
    "deleted above": (lambda a, b, c: [b, c], ["B", "c"]),
    "moved": (lambda a, b, c: [c, a, b], ["c", "a", "B"]),
    "copied": (lambda a, b, c: [a, new_code_cell("b"), b, c], ["a", "b", "B", "c"]),
    "typed in": (lambda a, b, c: [a, new_code_cell("b2", id=b.id), c], "has changed"),
    "deleted": (lambda a, b, c: [a, new_code_cell("b"), c], "is not in the notebook"),
}


@pytest.mark.parametrize("change", MEANWHILE)
@pytest.mark.parametrize("when", ["before Allow", "before Allow for this task", "after the read"])
def test_an_edit_lands_on_the_cell_that_was_read_or_says_what_changed(notebook, change, when):
    rearrange, expected = MEANWHILE[change]
    notebook.write("a", "b", "c")
    if when == "after the read":
        gate = Gate()
        task = notebook.task(
            call("read_notebook"), edit("replace", 2, "B", gate=gate), approve="auto"
        )
        gate.wait()
    else:
        task = notebook.task(edit("replace", 2, "B"))
        task.wait("waiting_for_user")
    notebook.write(*rearrange(*notebook.cells()))
    theirs = notebook.sources()
    gate.open() if when == "after the read" else task.decide(for_task="task" in when)

    task.wait("completed")
    if isinstance(expected, str):
        assert expected in printed(task.calls()[-1])
        assert (task.statuses()[-1], notebook.sources()) == ("error", theirs)
    else:
        assert notebook.sources() == expected
        assert task.calls()[-1]["title"] == f"Replace code cell {expected.index('B') + 1}"


def test_the_other_edits_of_a_reply_keep_their_cells_when_its_insert_is_denied(notebook):
    task = notebook.task(
        edit("insert", 1, "no")
        + edit("insert", 2, "first")
        + edit("replace", 3, "a = 10")
        + edit("replace", 1, "still no")
    )
    task.wait("waiting_for_user")
    task.send("decide", ids=["c1"], allow=False)
    task.decide(for_task=True)
    task.wait("completed")
    assert notebook.sources() == ["first", "a = 10", "b = 2"]
    assert task.statuses() == ["denied", "done", "done", "error"]


def test_numbers_follow_the_models_own_edits_and_not_the_users(notebook):
    gate = Gate()
    task = notebook.task(
        call("read_notebook"),
        edit("insert", 2, "between", gate=gate),
        edit("replace", 3, "b = 20"),
        edit("replace", 3, "b = 200"),
        edit("delete", 1),
        approve="auto",
    )
    gate.wait()
    notebook.write("theirs", *notebook.cells())
    gate.open()
    task.wait("completed")
    assert notebook.sources() == ["theirs", "between", "b = 200"]


def test_a_later_page_does_not_vouch_for_a_cell_on_an_earlier_one(notebook):
    notebook.write("a = 1", "x" * 30_000)
    gate = Gate()
    reads = call("read_notebook"), call("read_notebook", gate, offset=20_000)
    task = notebook.task(*reads, edit("replace", 1, "a = 10"), approve="auto")
    gate.wait()
    first, long = notebook.cells()
    notebook.write(new_code_cell("a = 2", id=first.id), long)
    gate.open()
    task.wait("completed")
    assert (task.statuses()[-1], notebook.sources()[0]) == ("error", "a = 2")


@pytest.mark.parametrize("moved", [False, True])
def test_a_number_from_an_earlier_turn_counts_only_if_no_cell_has_moved(notebook, moved):
    task = notebook.task(call("read_notebook"), approve="auto")
    task.wait("completed")
    notebook.write(*["theirs"] * moved, *notebook.cells(), "last")
    notebook.model.script(edit("replace", 3, "new"), say("Done."))
    task.say("Change cell 3.")
    task.until(lambda detail: detail["turn"] == 2 and detail["outcome"])
    assert notebook.sources()[2] == ("b = 2" if moved else "new")
    assert ("Read the notebook" in printed(task.calls()[-1])) == moved


def test_a_step_does_not_use_the_planners_number_after_another_step_has_moved_the_cell(notebook):
    notebook.model.script_step("one", edit("insert", 1, "import os"), say("Inserted."))
    notebook.model.script_step("two", edit("replace", 2, "b = 20"), say("Tried."))
    notebook.results(call("read_notebook"), plan("one", "two:one"))
    assert notebook.sources() == ["import os", "a = 1", "b = 2"]


def test_a_step_does_not_use_another_steps_number_after_a_third_has_moved_the_cell(notebook):
    notebook.model.script_step("one", call("read_notebook"), say("It is cell 2."))
    notebook.model.script_step("two", edit("insert", 1, "import os"), say("Inserted."))
    notebook.model.script_step("three", edit("replace", 2, "b = 20"), say("Tried."))
    notebook.results(plan("one", "two:one", "three:two"))
    assert notebook.sources() == ["import os", "a = 1", "b = 2"]


@pytest.mark.parametrize(("source", "after"), [("read_file", "b = 2"), ("its own edit", "b = 20")])
def test_a_number_from_elsewhere_does_not_hit_the_cell_that_has_taken_it(notebook, source, after):
    gate = Gate()
    first = (
        call("read_file", path=notebook.name) if source == "read_file" else edit("replace", 2, "b")
    )
    task = notebook.task(first, edit("replace", 2, "b = 20", gate=gate), approve="auto")
    gate.wait()
    notebook.write("theirs", *notebook.cells())
    gate.open()
    task.wait("completed")
    assert notebook.sources() == ["theirs", "a = 1", after]


def test_a_bad_edit_changes_nothing_and_says_why(notebook):
    notebook.write("a = 1", new_code_cell("b", metadata={"editable": False, "deletable": False}))
    bad = {
        "from 1 to 2": edit("delete", 3),
        "from 1 to 3": edit("insert", 0, "x"),
        "`source`": edit("replace", 1),
        "already has": edit("replace", 1, "a = 1"),
        "type": edit("replace", 1, "x", cell_type="markdown"),
        "locked": edit("replace", 2, "x"),
        "locked cell": edit("delete", 2),
    }
    for words, result in zip(bad, notebook.results(sum(bad.values(), say(""))), strict=True):
        assert words in result
    assert notebook.sources() == ["a = 1", "b"]


def test_a_cell_that_holds_a_secret_is_edited_around_it(notebook):
    secret = f"pw-{uuid4().hex[:12]}"
    notebook.write(f'con = connect(password="{secret}")', f'token = "{secret[::-1]}"')
    masked = 'con = connect(password="[masked secret]", timeout=5)'
    edits = edit("replace", 1, masked), edit("insert", source=masked), edit("delete", 2)
    task = notebook.task(call("read_notebook"), *edits, approve="auto")
    task.wait("completed")
    assert task.statuses() == ["done", "done", "error", "done"]
    assert notebook.sources() == [f'con = connect(password="{secret}", timeout=5)']
    seen = f"{notebook.model.requests} {task.view()} {notebook.server.stored()}"
    assert secret not in seen and secret[::-1] not in seen


def test_a_notebook_without_cell_ids_stays_valid(notebook):
    cell = {"cell_type": "markdown", "metadata": {}, "source": "Old"}
    old = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]}
    (notebook.server.root / notebook.name).write_text(json.dumps(old))
    notebook.results(edit("insert", source="x") + edit("replace", 1, "New"))
    assert notebook.sources() == ["New", "x"]


def test_a_rename_is_followed(notebook, server):
    task = notebook.task(edit("delete", 1))
    task.wait("waiting_for_user")
    old, notebook.name = notebook.name, f"{uuid4().hex}.ipynb"
    server.json("PATCH", f"api/contents/{old}", json={"path": notebook.name})
    server.json("PATCH", f"api/sessions/{notebook.session['id']}", json={"path": notebook.name})
    task.decide()
    assert notebook.name in task.wait("waiting_for_user")["approvals"][0]["shown"][0]["text"]
    task.decide()
    task.wait("completed")
    assert notebook.sources() == ["b = 2"]


def test_a_task_with_no_notebook_is_told_so(server, model):
    model.script(call("read_notebook"), say("Done."))
    server.task().until(lambda detail: detail["outcome"])
    assert "has no notebook" in model.requests[-1].results[0]


def test_a_notebook_that_is_open_out_of_reach_is_read_but_not_edited(notebook, server):
    with closing(server.socket(f"{notebook.kernel}/channels")):
        until(lambda: server.json("GET", notebook.kernel)["connections"])
        read, edited = notebook.results(call("read_notebook") + edit("delete", 1))
    until(lambda: not server.json("GET", notebook.kernel)["connections"])

    assert "a = 1" in read
    assert "could lose unsaved work" in edited
    assert notebook.sources() == ["a = 1", "b = 2"]


def test_of_several_pages_the_newest_copy_with_unsaved_work_gets_the_edit(notebook):
    cells = [new_code_cell("unsaved", id="one")]
    with notebook.page(1, True), notebook.page(2, True) as page, notebook.page(2):
        task = notebook.task(edit("delete", 1), approve="auto")
        while "edit" not in (request := answer(page, cells=cells)):
            pass
        task.wait("completed")

    assert request["edit"]["expected"] == ["one", "unsaved"]
    assert notebook.sources() == ["a = 1", "b = 2"]


def test_a_page_that_does_not_answer_gives_way_to_the_file_and_the_model_is_told(notebook):
    with notebook.page():
        task = notebook.task(call("read_notebook"))
        task.until(lambda detail: detail["outcome"])
    assert printed(task.calls()[0]).startswith("[As it was last saved.]\n## Cell 1")


def test_the_socket_needs_credentials_and_hangs_up_on_nonsense(server):
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        server.socket("api/chat/page", header={}, cookie="")
    with closing(server.socket("api/chat/page")) as page:
        page.send("nonsense")
        assert page.recv() == ""
