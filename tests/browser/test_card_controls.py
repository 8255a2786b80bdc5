"""Pausing, stopping and talking to a run, while its cell keeps the kernel busy."""

from playwright.sync_api import expect
from support.scripted import Gate, python, say

from .lab import HELD

AUTO = "%%xagent --approve auto\nWork."


def test_pause_lets_the_step_finish_and_resume_goes_on(lab, model):
    model.script(python(HELD), say("Finished."))
    card = lab.run(AUTO)

    expect(card.find(".xa-output")).to_have_text("holding")
    card.press("Pause")
    card.becomes("Pausing…")
    lab.release()
    card.becomes("Paused")
    assert len(model.requests) == 1

    card.press("Resume")
    card.shows("Finished.")


def test_stop_waits_for_the_step_and_stop_now_does_not(lab, model):
    model.script(python(HELD + "done = True"))
    card = lab.run(AUTO)

    expect(card.find(".xa-output")).to_have_text("holding")
    card.press("Stop")
    card.becomes("Stopping…")
    card.press("Stop now")

    card.becomes("Stopped")
    expect(card.step(1)).to_have_attribute("data-status", "stopped")
    expect(card.button("Resume")).to_be_enabled()


def test_the_background_button_frees_the_kernel(lab, model):
    gate = Gate()
    model.script(say("Working on it", gate=gate))
    card = lab.run(AUTO, "print('next')")

    card.shows("Working on it")
    card.press("Run in background")
    expect(lab.output(2)).to_have_text("next")
    card.becomes("Running")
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
    card.press("Remove")
    expect(card.find(".xa-kept")).to_have_count(0)
    card.say("Later.", "Alt+Enter")
    card.press("Edit")
    card.box("Edit message").fill("Much later.")
    card.press("Save")
    card.say("Next.")
    lab.release()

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
    card.message.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})  # As Safari does.
    keyboard.press("Enter")

    card.shows("Two.")
    assert [request.last for request in model.requests[1:]] == ["dd\n日本"]
    assert lab.notebook("model.cells.length") == 2


def test_the_end_of_a_run_leaves_what_the_user_opened_and_typed(lab, model):
    gate = Gate()
    model.script(python("x = 1"), say("Nearly", reasoning="Let me see.", gate=gate))
    card = lab.run(AUTO)

    card.shows("Nearly")
    card.step(1).get_by_role("button").click()
    card.find("summary").click()
    card.message.press_sequentially("half a ")
    gate.open()
    lab.saved("completed")  # So the kernel has replaced the output.

    expect(card.message).to_be_focused()
    lab.page.keyboard.type("thought")
    expect(card.message).to_have_value("half a thought")
    expect(card.step(1).locator("pre").first).to_have_text("x = 1")
    expect(card.root.get_by_text("Let me see.")).to_be_visible()


def test_files_are_attached_by_the_button_and_by_a_drop(lab, model):
    model.script(python(HELD), say("Got them."))
    card = lab.run(AUTO)
    expect(card.find(".xa-output")).to_have_text("holding")

    with lab.page.expect_file_chooser() as chooser:
        card.press("Attach files")
    chooser.value.set_files({"name": "q1 #2.csv", "mimeType": "text/csv", "buffer": b"a,b\n"})
    card.shows("Attached q1 #2.csv")
    files = lab.page.evaluate_handle(
        "() => { const d = new DataTransfer(); d.items.add(new File(['hi'], 'b.txt')); return d }"
    )
    card.root.dispatch_event("drop", {"dataTransfer": files})
    card.shows("Attached b.txt")
    lab.release()

    card.becomes("Completed")
    assert "b.txt" in model.requests[-1].text
    assert next(lab.server.data.rglob("q1 #2.csv")).read_bytes() == b"a,b\n"


def test_options_change_the_task_and_a_refusal_keeps_the_text(lab, model):
    model.script(say("One."), python("x = 1"), say("Two."))
    card = lab.run("%%xagent --approve bypass\nHi.")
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


def test_reasoning_stays_open_when_its_reply_becomes_a_step(lab, model):
    gate = Gate()
    reply = python("x = 1", gate)
    reply.reasoning = "Let me see."
    model.script(reply, say("Done."))
    card = lab.run(AUTO)

    card.find("summary").click()
    gate.open()
    card.becomes("Completed")
    expect(card.step(1).get_by_text("Let me see.")).to_be_visible()
