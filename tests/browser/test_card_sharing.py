"""Replay, another machine's record, and what the footer offers."""

import nbformat
from playwright.sync_api import expect
from support.scripted import call, python, say
from support.server import until

from .lab import RECORD

AUTO = "%xagent --approve auto "
PLOT = "# Draw it\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);"


def records(lab):
    outputs = [output.get("data", {}) for cell in lab.file().cells for output in cell["outputs"]]
    return [data[RECORD]["view"] for data in outputs if RECORD in data]


def receive(lab):
    """Opens a copy of the notebook, as if its run had been made on another machine."""
    task = lab.saved("completed")[RECORD]["view"]["head"]["task_id"]
    lab.close()
    lab.create(*nbformat.reads(lab.path.read_text().replace(task, "theirs"), 4).cells)


def test_restart_and_run_all_replays_every_cell_until_something_differs(lab, model):
    (data := lab.server.root / "number").write_text("7")
    read = "# Read it\nprint(open('number').read())"
    model.script(python("a = 1"), say("One."), python(read), say("It is 7."))
    first, second = lab.run(AUTO + "First.", AUTO + "Second."), lab.card_at(1)
    until(lambda: [view["head"]["outcome"] for view in records(lab)] == ["completed"] * 2)
    model.requests.clear()

    lab.restart_and_run_all()
    for card, answer in (first, "One."), (second, "It is 7."):
        card.becomes("Replayed")
        card.shows(answer)
        card.shows("No model was called")
        expect(card.button("What was sent")).to_have_count(0)
    assert model.requests == []

    data.write_text("8")
    model.script(say("It is 8."))
    lab.restart_and_run_all()
    difference = second.root.get_by_role("group", name="Difference")
    expect(difference.locator(".xa-diff-text")).to_have_text(["7", "8"])
    second.shows("It is 8.")
    second.becomes("Completed")
    expect(second.root).not_to_contain_text("It is 7.")

    # The button also works in a kernel that has yet to run the cell, and would replay it.
    lab.notebook("sessionContext.restartKernel()")
    load = "{code: '%load_ext xagent_jupyter'}"
    lab.notebook(f"sessionContext.session.kernel.requestExecute({load}).done")
    model.script(say("Anew."))
    first.press("Ask the model anew")
    first.shows("Anew.")


def test_another_machines_record_can_be_followed_up_and_asks_once_to_replay(lab, model):
    model.script(python("x = 1"), python(PLOT), say("Drawn."))
    card = lab.run(AUTO + "Plot.")
    receive(lab)
    cells = lab.file().cells

    lab.page.route("**/adoption", lambda route: route.abort(), times=1)
    card.message.fill("And then?")
    card.message.press("Enter")
    expect(card.root.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(card.message).to_have_value("And then?")
    model.script(say("That is all."))
    card.message.press("Enter")
    card.shows("That is all.")
    expect(card.message).to_have_value("")
    expect(card.message).to_be_focused()
    expect(card.find(".xa-ending strong")).to_have_text(["From the record", "Completed"])
    expect(card.find("img")).to_be_visible()
    assert "Drawn." in model.requests[-1].text
    until(lambda: "That is all." in lab.saved()["text/plain"])

    lab.close()
    lab.create(*cells)
    model.requests.clear()
    card.press("Keep the code")
    card.shows("Added 2 cells below.")
    lab.command("notebook:undo-cell-action")
    lab.run_all()
    expect(card.approvals).to_contain_text("Replay 2 recorded actions")
    expect(card.approvals.locator("pre")).to_have_count(2)
    card.press("Always allow for this cell")
    card.becomes("Replayed")
    expect(card.find("img")).to_be_visible()
    assert model.requests == []


def test_the_footer_keeps_the_code_shows_what_was_sent_and_undoes(lab, model):
    code = "x, y = 2, 2\nz = 3"
    write = call("write_file", path="made.txt", content="new")
    model.script(python(code), python("oops"), write, say("Changed."))
    card = lab.run("x = y = 1", AUTO + "Change <b>them</b>.", "y = 5\nprint('mine')")
    expect(lab.output(3)).to_have_text("mine")

    card.press("What was sent")
    sent = card.root.get_by_role("group", name="What was sent")
    expect(sent).to_contain_text("Change <b>them</b>.")
    expect(sent).to_contain_text("write_file(")
    card.press("What was sent")
    card.step(1).locator(".xa-fold").click()
    card.step(1).get_by_role("button", name="What was sent").click()
    expect(sent).to_contain_text("Change <b>them</b>.")
    expect(sent).not_to_contain_text("write_file(")

    before = lab.sources()
    card.press("Keep the code")
    card.shows("Added 2 cells below.")
    assert (lab.sources()[3], "made.txt" in lab.sources()[4]) == (code, True)
    assert lab.notebook("model.cells.get(3).executionCount") is None
    lab.command("notebook:undo-cell-action")
    until(lambda: lab.sources() == before)

    expect(card.root.get_by_role("link")).to_have_text("made.txt")
    card.press("Undo…")
    undo = card.root.get_by_role("group", name="Undo")
    for line in "Restore the variable x", "Remove the variable z", "Remove the file made.txt":
        expect(undo).to_contain_text(line)
    expect(undo.get_by_role("checkbox")).not_to_be_checked()
    busy = {"status": 409, "json": {"message": "The kernel is busy."}}
    lab.page.route("**/undo", lambda route: route.fulfill(**busy), times=1)
    card.press("Undo")
    expect(card.root.get_by_role("alert")).to_have_text("The kernel is busy.")
    card.press("Undo")
    card.becomes("Partly undone")
    expect(card.find(".xa-news")).to_have_text("Restored: x. Removed: z, made.txt. Left alone: y.")
    assert not (lab.server.root / "made.txt").exists()
    expect(card.root.get_by_role("link")).to_have_count(0)
    expect(card.message).to_be_focused()

    card.press("Undo…")
    undo.get_by_label("changed since; overwrite").check()
    card.press("Undo")
    expect(card.find(".xa-news")).to_have_text("Restored: y.")
    expect(card.button("Undo…")).to_have_count(0)
