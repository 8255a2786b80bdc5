"""What an approval offers besides Allow and Deny, what a run leaves behind, and the settings."""

import pytest
from playwright.sync_api import expect
from support.scripted import call, python, say
from support.server import until

from .lab import SERVER_SETTINGS


@pytest.fixture
def settings(lab):
    yield lambda: lab.server.json("GET", SERVER_SETTINGS)
    names = "approval_mode", "low_risk", "scratch_folders", "bypassed_tools"
    lab.server.json("PATCH", SERVER_SETTINGS, json=dict.fromkeys(names))


def open_settings(lab):
    lab.page.get_by_role("menuitem", name="Settings").click()
    lab.page.get_by_role("menuitem", name="Agent Settings").click()
    return lab.page.locator(".jp-Dialog")


def test_code_is_edited_before_it_runs_and_a_tool_is_allowed_for_the_task_and_taken_back(
    lab, model
):
    model.script(python("a = 1"), python("b = 2"), python("c = 3"), say("Set."), python("d = 4"))
    card = lab.run("%xagent Set them.", "print(a, b, c)")

    card.press("Edit")
    card.press("Cancel")
    expect(card.step(1).locator(".xa-fold")).to_be_focused()
    card.press("Edit")
    expect(card.box("Edit code")).to_have_value("a = 1")
    card.box("Edit code").fill("a = 10")
    card.press("Allow as edited")
    expect(card.approvals).to_contain_text("b = 2")
    card.press("Allow for this task")
    expect(lab.output(2)).to_have_text("10 2 3")

    for step, words in (1, "edited · allowed by the user"), (3, "by the user, for this task"):
        card.step(step).get_by_role("button").click()
        expect(card.step(step)).to_contain_text(words)
    expect(card.step(1).locator("pre")).to_have_text("a = 10")
    card.press("Options")
    card.press("Ask again for run_python")
    expect(card.button("Ask again for run_python")).to_have_count(0)
    card.say("One more.")
    expect(card.approvals).to_contain_text("d = 4")


def test_a_diff_has_line_numbers_a_guarded_path_says_why_and_changed_files_open(lab, model):
    (lab.server.root / "my notes.txt").write_text("".join(f"line {n}\n" for n in range(1, 21)))
    model.script(
        call("edit_file", path="my notes.txt", old="line 10\n", new="-- ten\n"),
        call("write_file", path=".hidden", content="x\n"),
        say("Done."),
    )
    card = lab.show(lab.server.task())

    expect(card.find('[data-kind="removed"] > *')).to_have_text(["10", "", "\u2212", "line 10"])
    expect(card.find('[data-kind="added"] > *')).to_have_text(["", "10", "+", "-- ten"])
    expect(card.button("Allow for this task")).to_be_visible()
    card.press("Allow")
    expect(card.approvals).to_contain_text("hidden, outside the server’s root, or holds settings")
    expect(card.button("Allow for this task")).to_have_count(0)
    card.press("Allow")

    lab.saved("completed")
    expect(card.find(".xa-changed code")).to_have_text(["my notes.txt", ".hidden"])
    card.root.get_by_role("link").click()
    expect(lab.page.locator(".jp-FileEditor")).to_contain_text("-- ten")
    lab.page.evaluate("jupyterapp.shell.currentWidget.dispose()")


def test_a_background_process_shows_its_output_and_is_stopped_after_the_run(lab, model):
    model.script(
        call("start_process", command="echo serving $((8000 + 80)); sleep 600"), say("Up.")
    )
    card = lab.show(lab.server.task(approve="auto"))

    card.becomes("Completed")
    processes = card.root.get_by_role("group", name="Background processes")
    expect(processes).to_contain_text("serving 8080")
    card.press("Stop process")
    expect(processes).to_contain_text("Stopped")
    expect(card.button("Stop process")).to_have_count(0)


def test_the_dialog_sets_bypass_which_shows_in_red_and_spares_only_ticked_tools(
    lab, model, settings
):
    dialog = open_settings(lab)
    expect(dialog.get_by_role("textbox", name="Model")).not_to_be_editable()  # The server sets it.
    dialog.get_by_role("radio", name="Bypass").check()
    dialog.get_by_role("checkbox", name="In Ask").check()
    dialog.get_by_label("Scratch folders", exact=True).press_sequentially("tmp\nbuild\n")
    expect(dialog.get_by_role("checkbox", name="ssh_command")).not_to_be_checked()
    dialog.get_by_role("button", name="Save").click()
    until(lambda: settings()["approval_mode"] == "bypass")
    assert (settings()["low_risk"], settings()["scratch_folders"]) == (True, ["tmp", "build"])

    model.script(
        call("run_command", command="touch bypassed"),
        call("ssh_command", host="nowhere", command="true"),
    )
    card = lab.show(lab.server.task())
    expect(card.approvals).to_contain_text("This tool always asks")
    expect(card.button("Allow for this task")).to_have_count(0)
    expect(card.find(".xa-badge")).to_have_text("Bypass")
    expect(card.find(".xa-badge")).to_have_css("background-color", "rgb(198, 40, 40)")
    lab.server.tidy()

    open_settings(lab).get_by_role("checkbox", name="ssh_command").check()
    dialog.get_by_role("button", name="Save").click()
    until(lambda: settings()["bypassed_tools"] == ["ssh_command"])
