"""Pausing, stopping and talking to a run, while its cell keeps the kernel busy."""

import re

import pytest
from playwright.sync_api import expect
from support.scripted import Gate, call, python, say

from .lab import HELD

AUTO = "%%xagent --approve auto\nWork."


@pytest.fixture
def wrong_clock(lab):
    lab.page.evaluate("() => { window.now = Date.now; Date.now = () => now() + 5 * 3600e3 }")
    yield
    lab.page.evaluate("() => { Date.now = now }")


def test_pause_and_stop_wait_for_the_step_and_stop_now_does_not(lab, model):
    model.script(python(HELD), python("print('stuck')\ntime.sleep(600)"))
    card = lab.run(AUTO)

    expect(card.find(".xa-output")).to_have_text("holding")
    card.press("Pause")
    card.becomes("Pausing…")
    lab.release()
    card.becomes("Paused")
    assert len(model.requests) == 1

    card.press("Resume")
    expect(card.step(2).locator(".xa-output")).to_have_text("stuck")
    card.press("Stop")
    card.becomes("Stopping…")
    card.press("Stop now")
    card.becomes("Stopped")
    expect(card.step(2)).to_have_attribute("data-status", "stopped")
    expect(card.button("Resume")).to_be_enabled()


def test_the_background_button_frees_the_kernel_and_the_time_is_the_servers(
    lab, model, wrong_clock
):
    gate = Gate()
    model.script(say("Working on it", gate=gate))
    card = lab.run(AUTO, "print('next')")

    card.shows("Working on it")
    card.press("Run in background")
    expect(lab.output(2)).to_have_text("next")
    card.becomes("Running")
    expect(card.find(".xa-facts")).to_have_text(re.compile(r"·\s[1-9]\d?\ss"))
    gate.open()
    card.becomes("Completed")


def test_messages_steer_queue_and_wait_to_be_sent(lab, model):
    model.script(python(HELD), say("One."), say("Two."), say("Three."))
    card = lab.run(AUTO)
    expect(card.find(".xa-output")).to_have_text("holding")

    card.message.fill("Use euros.")
    card.press("Steer")
    expect(card.find(".xa-said").last).to_contain_text("Use euros.")
    card.say("Never mind.", "Alt+Enter")
    card.say("Later.", "Alt+Enter")
    expect(card.find(".xa-kept")).to_have_count(2)
    card.button("Remove").first.dblclick(delay=150)  # Its second half lands on the next message.
    expect(card.find(".xa-kept-text")).to_have_text(["Later."])
    card.press("Edit")
    card.box("Edit message").fill("Much later.")
    card.press("Save")
    expect(card.message).to_be_focused()
    card.say("Next.")
    card.root.get_by_role("group", name="Queued").get_by_role("button", name="Edit").click()
    card.box("Edit message").fill("Next, with care.")
    lab.release()

    # The queued message has gone as it was, but what was being typed is not lost.
    expect(card.message).to_have_value("Next, with care.")
    card.message.clear()
    card.shows("Two.")
    card.becomes("Completed")
    expect(card.find(".xa-kept-text")).to_have_text(["Much later."])
    card.press("Send")
    card.shows("Three.")
    assert [request.last for request in model.requests[1:]] == [
        "Use euros.",
        "Next.",
        "Much later.",
    ]


def test_keys_stay_in_the_composer_and_only_a_plain_enter_sends(lab, model):
    model.script(say("One."), say("Two."))
    card, keyboard = lab.run("%xagent Hi."), lab.page.keyboard
    card.becomes("Completed")

    card.button("Options").focus()
    keyboard.type("abddx")  # In command mode these add, delete and cut cells.
    card.message.click()
    keyboard.type("dd")
    keyboard.press("Shift+Enter")
    ime = lab.page.context.new_cdp_session(lab.page)
    ime.send("Input.imeSetComposition", {"text": "に", "selectionStart": 1, "selectionEnd": 1})
    ime.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    ime.send("Input.insertText", {"text": "日本"})
    card.message.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})  # Safari sends this.
    keyboard.press("Enter")

    card.shows("Two.")
    assert [request.last for request in model.requests[1:]] == ["dd\n日本"]
    assert lab.notebook("model.cells.length") == 2


def test_the_end_of_a_reply_and_of_a_run_leave_what_the_user_opened_and_typed(lab, model):
    early, gate = Gate(), Gate()
    first = python("w = 0", early)
    first.reasoning = "To begin with."
    model.script(first, python("x = 1"), say("Nearly", reasoning="Let me see.", gate=gate))
    card = lab.run(AUTO)

    card.find("summary").click()
    early.open()  # The reply becomes a step.
    card.shows("Nearly")
    card.step(2).get_by_role("button").click()
    card.find("summary").last.click()
    card.message.press_sequentially("half a ")
    gate.open()
    lab.saved("completed")  # By now the kernel has replaced the output.

    expect(card.message).to_be_focused()
    lab.page.keyboard.type("thought")
    expect(card.message).to_have_value("half a thought")
    expect(card.step(1).get_by_text("To begin with.")).to_be_visible()
    expect(card.step(2).locator("pre").first).to_have_text("x = 1")
    expect(card.root.get_by_text("Let me see.")).to_be_visible()


def test_files_are_attached_by_the_button_and_by_a_drop(lab, model):
    gate = Gate()
    model.script(call("list_files", gate), say("Got them."))
    card = lab.show(lab.server.task())
    expect(card.message).to_be_visible()

    with lab.page.expect_file_chooser() as chooser:
        card.press("Attach files")
    chooser.value.set_files({"name": "q1 #2.csv", "mimeType": "text/csv", "buffer": b"a,b\n"})
    card.shows("Attached q1 #2.csv")
    files = lab.page.evaluate_handle(
        "() => { const d = new DataTransfer(); d.items.add(new File(['hi'], 'b.txt')); return d }"
    )
    card.root.dispatch_event("drop", {"dataTransfer": files})
    card.shows("Attached b.txt")
    gate.open()

    card.becomes("Completed")
    assert "b.txt" in model.requests[-1].text
    assert next(lab.server.data.rglob("q1 #2.csv")).read_bytes() == b"a,b\n"


def test_options_change_the_task_and_a_refusal_keeps_the_text(lab, model):
    model.script(say("One."), call("run_command", command="touch asked"), say("Two."))
    card = lab.show(lab.server.task(approve="bypass"))
    card.becomes("Completed")
    expect(card.find(".xa-badge")).to_have_text("Bypass")

    card.press("Options")
    card.box("Model").fill("nonsense")
    card.press("Switch")
    expect(card.root.get_by_role("alert")).to_contain_text("Unknown model")
    expect(card.box("Model")).to_have_value("nonsense")

    card.root.get_by_label("Mode", exact=True).select_option("balanced")
    card.root.get_by_role("checkbox", name="Bypass").click()
    expect(card.find(".xa-badge")).to_have_count(0)
    card.say("Again.")
    expect(card.approvals).to_have_count(1)
    card.root.get_by_role("checkbox", name="Auto-approve").click()
    card.shows("Two.")
    assert lab.server.tasks()[0].get()["options"]["mode"] == "balanced"
