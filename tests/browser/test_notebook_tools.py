"""The agent reads and edits the notebook that is open."""

from playwright.sync_api import expect
from support.scripted import Gate, call, python, say


def edit(operation, cell, source=None, **more):
    return call("edit_notebook", operation=operation, cell=cell, source=source, **more)


def test_an_unsaved_edit_is_read_and_survives_the_agents_edits_which_can_be_undone(lab, model):
    reading, ending = Gate(), Gate()
    model.script(
        call("read_notebook", gate=reading),
        edit("delete", 2),
        edit("replace", 4, "b = 20") + edit("insert", 1, "# Title", cell_type="markdown"),
        say("Done.", gate=ending),
    )
    card = lab.run("%xagent Tidy up.", "a = 1", "b = 2")
    lab.saved()
    lab.type_in(2, "1")
    reading.open()

    expect(card.approvals).to_have_count(2)
    read, refused = model.requests[-1].results
    assert "a = 11" in read
    assert "holds this conversation" in refused
    expect(card.find('[data-kind="removed"] .xa-diff-text')).to_have_text("b = 2")
    # The edit is allowed from elsewhere, while the user goes on typing.
    lab.server.tasks()[0].decide()
    card.shows("Done.")
    lab.page.keyboard.type("1")
    assert "a = 111" not in lab.path.read_text()
    edited = ["# Title", "%load_ext xagent_jupyter", "%xagent Tidy up.", "a = 111", "b = 20"]
    assert lab.sources() == edited

    ending.open()
    lab.saved("completed")
    assert [cell.source for cell in lab.file().cells] == edited
    expect(lab.page.locator(".jp-Dialog")).to_have_count(0)

    lab.type_in(4, "")
    lab.page.keyboard.press("ControlOrMeta+z")
    lab.page.evaluate("jupyterapp.commands.execute('notebook:undo-cell-action')")
    assert lab.sources() == [*edited[1:4], "b = 2"]


def test_an_edit_follows_its_cell_when_the_user_adds_one_above(lab, model):
    model.script(edit("replace", 3, "a = 10"), say("Done."))
    card = lab.run("%xagent Tidy up.", "a = 1", "b = 2")
    expect(card.approvals).to_contain_text("a = 10")
    lab.notebook("model.sharedModel.insertCell(2, {cell_type: 'code', source: 'mine'}).id")
    card.press("Allow for this task")
    card.becomes("Completed")
    assert lab.sources()[2:] == ["mine", "a = 10", "b = 2"]
    card.shows("Replace code cell 4")


def test_a_model_that_takes_a_replay_over_has_todays_cells(lab, model):
    model.script(call("read_notebook"), python("import random; random.random()"), say("One."))
    model.script(edit("delete", 4), say("Two."))
    card = lab.run("%xagent --approve auto Look.", "mine = 1")
    lab.saved("completed")
    lab.notebook("model.sharedModel.insertCell(2, {cell_type: 'code', source: 'new = 2'}).id")
    lab.restart_and_run_all()
    card.shows("Two.")
    assert "## Cell 4 (code)\nmine = 1" in model.requests[-1].results[0]
    assert lab.sources()[2:] == ["new = 2"]


def test_a_cell_typed_in_is_spared_and_a_closed_notebook_is_edited_in_its_file(lab, model):
    model.script(edit("delete", 3), edit("insert", 3, "c = 3"), say("Done."))
    card = lab.run("%xagent Tidy up.", "a = 1")
    expect(card.approvals).to_contain_text("a = 1")
    lab.saved()
    lab.type_in(2, " + 1")
    card.press("Allow")

    expect(card.approvals).to_contain_text("c = 3")
    assert "The text of cell 3 has changed" in model.requests[-1].last
    lab.notebook("context.save()")
    lab.close()
    lab.unconnected()
    task = lab.server.tasks()[0]
    task.decide()
    task.wait("completed")
    assert [cell.source for cell in lab.file().cells[2:]] == ["c = 3", "a = 1 + 1"]


def test_two_pages_that_allow_together_run_the_call_once_and_in_one_of_them(lab, model):
    gate = Gate()
    model.script(edit("insert", 3, "once = True"), say("Done.", gate=gate))
    lab.run("%xagent Add a cell.")
    lab.saved()

    with lab.second_page() as other:
        # Each click is held back, so that neither page hears of the other's before its own.
        for page in lab, other:
            expect(page.card.approvals).to_be_visible()
            page.page.evaluate(HOLD_DECISION)
            page.card.press("Allow")
        for page in lab, other:
            page.page.evaluate("sendDecision()")
        for page in lab, other:
            page.card.shows("Done.")
        expect(other.card.root.get_by_role("alert")).to_contain_text("no longer waiting")
        assert (lab.sources() + other.sources()).count("once = True") == 1
    assert lab.server.tasks()[0].statuses() == ["done"]


HOLD_DECISION = """() => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (data) {
        if (!String(data).includes('"decide"')) return send.call(this, data);
        WebSocket.prototype.send = send;
        window.sendDecision = () => this.send(data);
    };
}"""
