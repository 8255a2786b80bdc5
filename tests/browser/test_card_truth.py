"""A click or a draft keeps the meaning that it had, and each label is true."""

import shutil
from pathlib import Path

from playwright.sync_api import expect
from support.scripted import NAME, Gate, call, fail, plan, python, say

# This clicks at the very moment that the approvals change, like a hand already on its way.
CLICK_AS_IT_CHANGES = """() => void new MutationObserver((_, observer) => {
    if (document.querySelectorAll(".xa-asks").length < 2) return;
    observer.disconnect();
    const button = document.querySelector(".xa-asks .xa-primary");
    button.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
}).observe(document.querySelector(".xa-card"), { childList: true, subtree: true })"""


def nodes(card, run=0):
    return card.find(".xa-run").nth(run).get_by_role("group", name="Plan").get_by_role("img")


def expect_nodes(card, run, *words):
    for index, word in enumerate(words):
        expect(nodes(card, run).nth(index)).to_have_accessible_name(word)


def test_a_click_on_an_approval_that_has_just_appeared_or_moved_does_not_count(lab, model):
    gate = Gate()
    model.script(plan("a", "b"), say("Done."))
    model.script_step("a", call("write_file", gate, path="unread.txt", content="x"), say("Ok."))
    model.script_step("b", call("write_file", path="read.txt", content="x"), say("Ok."))
    card = lab.show(task := lab.server.task())
    expect(card.button("Allow")).to_be_enabled()
    lab.page.evaluate(CLICK_AS_IT_CHANGES)
    gate.open()

    expect(card.step(1)).to_contain_text("the click did not count")
    expect(card.button("Allow").first).to_be_enabled()
    assert task.statuses() == ["pending_approval"] * 2
    card.step(2).get_by_role("button", name="Allow", exact=True).click()
    expect(card.approvals).to_have_count(1)
    card.press("Deny")
    card.becomes("Completed")
    assert task.statuses() == ["denied", "done"]


def test_an_approval_that_keeps_moving_takes_a_click_once_the_pointer_has_stayed_on_it(lab, model):
    model.script(call("write_file", path="restless.txt", content="x"), say("Done."))
    card = lab.show(lab.server.task())
    expect(card.approvals).to_have_count(1)
    card.approvals.evaluate(
        "(box) => { let n = 0; setInterval(() => box.style.marginLeft = `${n++ % 9}px`, 20) }"
    )
    expect(card.button("Allow")).to_be_disabled()
    place = card.button("Allow").bounding_box()
    lab.page.mouse.move(place["x"] + place["width"] / 2, place["y"] + place["height"] / 2)
    expect(card.button("Allow")).to_be_enabled()
    lab.page.mouse.down()
    lab.page.mouse.up()
    card.becomes("Completed")


def test_an_answer_that_is_being_typed_is_kept_when_its_question_goes(lab, model):
    model.script(call("ask_user", question="Which?"))
    card = lab.show(task := lab.server.task())
    card.box("Answer").fill("The second, because")
    task.send("cancel")
    expect(card.message).to_have_value("The second, because")


def test_a_follow_up_in_a_copy_of_the_notebook_works_in_the_copy(lab, model):
    model.script(say("One."), python("x = 42"), say("Two."))
    card = lab.run("%xagent --model openai-chat:private Hi.", "print(x)")
    lab.saved("completed")
    original = lab.server.tasks()[0]
    lab.close()
    lab.path = Path(shutil.copy(lab.path, lab.path.with_stem(f"{lab.path.stem}-copy")))
    lab.open()

    card.shows("This run belongs to")
    expect(card.find(".xa-model")).to_have_text(NAME)
    card.say("More.")
    card.press("Allow")
    card.shows("Two.")
    lab.notebook("content.activeCellIndex = 2")
    lab.command("notebook:run-cell")
    expect(lab.output(2)).to_have_text("42")
    assert (original.get()["turn"], model.requests[-1]["model"]) == (1, "scripted")


def test_a_folded_step_shows_each_call_with_its_own_end(lab, model):
    writes = call("write_file", path="denied.txt", content="x")
    model.script(writes + call("read_file", path="missing") + call("list_files"), say("Done."))
    card = lab.show(lab.server.task())
    card.press("Deny")
    card.becomes("Completed")

    expect(card.step(1).get_by_role("button")).to_have_accessible_name(
        "Not all done 1 A batch of 3 calls"
    )
    lines = card.step(1).locator(".xa-call-line")
    expect(lines).to_have_text(["Create denied.txtDenied", "Read missingFailed", "List ."])
    expect(lines.last.get_by_role("img")).to_have_accessible_name("Done")


def test_an_edit_is_what_is_shown_and_what_runs_however_its_call_is_allowed(lab, model):
    model.script(python("a = 1") + python("b = 2") + python("c = 3"), python("d = 4"), say("Set."))
    card = lab.run("%xagent Set them.", "print(a, b, c, d)")

    card.press("Edit", -1)
    card.box("Edit code").fill("c = 30")
    card.press("Allow as edited")
    expect(card.approvals).to_have_count(2)
    expect(card.find("pre").last).to_have_text("c = 30")
    card.press("Edit", -1)
    card.box("Edit code").fill("b = 20")
    card.press("Allow for this task")
    expect(lab.output(2)).to_have_text("1 20 30 4")


def test_auto_approve_runs_the_edit_that_is_being_typed(lab, model):
    model.script(call("write_file", path="edited.txt", content="theirs"), say("Done."))
    card = lab.show(lab.server.task())
    card.press("Edit")
    card.box("Edit content").fill("mine")
    card.press("Options")
    card.root.get_by_role("checkbox", name="Auto-approve").click()
    card.becomes("Completed")
    assert (lab.server.root / "edited.txt").read_text() == "mine"


def test_a_message_sent_while_pausing_says_that_it_starts_a_turn(lab, model):
    gate = Gate()
    model.script(call("list_files", gate), say("Done."))
    card = lab.show(lab.server.task())
    card.press("Pause")
    card.becomes("Pausing…")
    card.message.fill("Something else.")
    expect(card.button("Steer")).to_have_count(0)
    card.press("Send as a new turn")
    expect(card.find(".xa-kept")).to_contain_text("Something else.")
    gate.open()
    card.becomes("Completed")
    expect(card.find(".xa-ending strong")).to_have_text(["Paused", "Completed"])
    expect(card.find(".xa-ending").first).to_contain_text("the next message took over")


def test_a_draft_stays_a_message_and_each_question_has_a_box_and_keeps_its_answer(lab, model):
    gate = Gate()
    model.script(plan("a", "b"), say("One."), say("Two."))
    model.script_step("a", call("ask_user", gate, question="Which year?"), say("Ok."))
    model.script_step("b", call("ask_user", question="Which region?"), say("Ok."))
    card = lab.show(lab.server.task())
    questions = card.root.get_by_role("group", name="Question")
    expect(questions).to_contain_text("Step 2 asks: Do b.")
    card.message.fill("Then plot")
    gate.open()
    card.becomes("Waiting for you")

    card.box("Answer").first.fill("West")
    card.box("Answer").first.press("Enter")
    expect(questions).to_contain_text(["Step 1 asks: Do a."])
    expect(card.step(2)).to_have_attribute("data-status", "done")
    card.say("Then plot it.")
    expect(card.find(".xa-kept")).to_contain_text("Then plot it.")
    card.say("2024")

    card.shows("Two.")
    assert model.requests[-1].last == "Then plot it."
    expect(card.step(1).get_by_role("group", name="Answered")).to_contain_text("Which year?")
    expect(card.find(".xa-step .xa-said")).to_have_text(["You answered2024", "You answeredWest"])


def test_drafts_and_edits_survive_a_reload(lab, model):
    model.script(call("write_file", path="kept.txt", content="theirs"), say("Done."))
    card = lab.show(lab.server.task())
    card.press("Edit")
    card.box("Edit content").fill("mine")
    card.say("Later.", "Alt+Enter")
    card.find(".xa-kept").get_by_role("button", name="Edit").click()
    card.box("Edit message").fill("Much later.")
    card.message.fill("half a thought")
    lab.reload()
    expect(card.box("Edit message")).to_have_value("Much later.")
    expect(card.message).to_have_value("half a thought")
    expect(card.box("Edit content")).to_have_value("mine")


def test_a_stopped_run_keeps_its_graph_and_a_failed_step_is_counted(lab, model):
    gate = Gate()
    model.script(plan("a", "b:a"), plan("c:a"), say("Done."))
    model.script_step("a", fail(429, Retry_After=200), say("Half", gate=gate), say("Ok."))
    model.script_step("b", *[say("FAILED: no data")] * 3)
    model.script_step("c", say("Ok."))
    card = lab.show(task := lab.server.task())
    card.shows("Try 2 of")
    card.press("Pause")
    card.becomes("Paused")
    expect_nodes(card, 0, "Paused", "Not started")
    card.press("Resume")
    gate.wait()
    task.send("stop")
    card.becomes("Stopped")
    card.press("Resume")

    card.becomes("Completed")
    expect_nodes(card, 0, "Stopped", "Skipped")
    expect_nodes(card, 1, "Done", "Failed", "Done")
    card.shows("2 of 3 done · 1 failed")


def test_a_file_attached_between_turns_waits_by_the_box_and_can_be_removed(lab, model):
    model.script(say("One."), say("Two."))
    card = lab.show(lab.server.task())
    card.becomes("Completed")
    files = [{"name": name, "mimeType": "text/csv", "buffer": b"a\n"} for name in ("q#1", "q#2")]
    card.find("input[type=file]").set_input_files(files)
    waiting = card.root.get_by_role("group", name="Attachment")
    expect(waiting).to_have_count(2)
    card.press("Remove q#1")
    expect(waiting).to_have_count(1)

    card.say("Look.")
    card.shows("Two.")
    expect(card.find(".xa-run").last).to_contain_text("Attached q#2")
    expect(card.root).not_to_contain_text("q#1")
    expect(waiting).to_have_count(0)
