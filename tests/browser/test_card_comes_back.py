"""Whatever happens to the page, the kernel or the server, the task keeps its card."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.scripted import Gate, fail, python, say
from support.server import Server, until

from .lab import ARGUMENTS, HELD, RECORD, Lab

COLLABORATION = "jupyter-collaboration==5.0.4"


@pytest.fixture
def collaboration():
    """Return variables that switch collaboration on for one server, and not for every test."""
    folder = Path(sys.prefix, "extras", COLLABORATION)
    if not (folder / "ready").exists():
        install = ["pip", "install", "-qq", "--no-compile", "--prefix", folder, COLLABORATION]
        subprocess.run([sys.executable, "-m", *install], check=True)
        (folder / "ready").touch()
    return {
        "PYTHONPATH": sysconfig.get_path("purelib", vars={"base": folder}),
        "JUPYTER_PATH": str(folder / "share/jupyter"),
        "JUPYTER_CONFIG_PATH": str(folder / "etc/jupyter"),
    }


def test_a_renamed_notebook_that_was_never_saved_is_reloaded_mid_stream(lab, model):
    gate = Gate()
    model.script(say("Half way", gate=gate))
    lab.create("%load_ext xagent_jupyter", "%xagent Work.")
    lab.notebook("context.save = async () => {}")
    card = lab.run_all()
    card.shows("Half way")
    lab.path = lab.path.with_stem(f"renamed {lab.path.stem}")
    lab.notebook(f"context.rename('{lab.path.name}')")
    assert RECORD not in lab.path.read_text()

    lab.reload()
    card.shows("Half way")
    card.becomes("Running")
    gate.open()
    card.becomes("Completed")
    lab.saved("completed")


def outputs(lab, cell):
    """List the kinds of a cell's outputs in the file."""
    return [output.get("evalue", output.output_type) for output in lab.file().cells[cell].outputs]


def test_cells_that_were_queued_at_a_reload_get_their_cards_outputs_and_errors(lab, model):
    model.script(python("x = 6"), say("One."), python("y = 7"), say("Two."), python("z = 1"))
    first = lab.run("%xagent First.", "print('before')\n%xagent Second.", "x * y", "%xagent Third.")
    expect(first.approvals).to_have_count(1)
    lab.saved()

    lab.reload()
    until(lambda: lab.notebook("sessionContext.session?.kernel?.connectionStatus") == "connected")
    first.press("Allow")
    second, third = lab.card_at(1), lab.card_at(2)
    expect(second.approvals).to_contain_text("y = 7")
    second.press("Allow")
    second.shows("Two.")
    expect(lab.output(2)).to_contain_text("before")
    expect(lab.output(3)).to_contain_text("42")
    expect(third.approvals).to_have_count(1)
    third.press("Stop")
    expect(lab.output(4)).to_contain_text("AgentError: Stopped.")

    until(lambda: outputs(lab, 4) == ["display_data", "Stopped."])
    assert outputs(lab, 2) == ["stream", "display_data"]
    assert "Two." in lab.file().cells[2].outputs[1].data["text/plain"]


def test_a_queued_agent_cell_gets_its_card_and_error_in_another_browser(lab, model):
    model.script(python("x = 6"), say("One."), python("y = 7"))
    expect(lab.run("%xagent First.", "%xagent Second.").approvals).to_have_count(1)
    lab.saved()
    lab.close()

    with lab.second_page() as other:
        until(lambda: lab.server.json("GET", "api/kernels")[0]["connections"])
        other.card.press("Allow")
        second = other.card_at(1)
        expect(second.approvals).to_contain_text("y = 7")
        second.press("Stop")
        expect(other.output(2)).to_contain_text("AgentError: Stopped.")
        expect(other.page.locator(".xa-card")).to_have_count(2)


@pytest.mark.parametrize("ending", ["Stopped", "Failed"])
def test_the_error_of_a_run_goes_from_the_page_and_the_file_when_it_is_resumed(lab, model, ending):
    gate = Gate()
    model.script(python("1") if ending == "Stopped" else fail(400), say("Finished.", gate=gate))
    card = lab.run("print('before')\n%xagent Work.")
    if ending == "Stopped":
        expect(card.approvals).to_have_count(1)
        card.press("Stop")
    expect(lab.output(1)).to_contain_text(f"AgentError: {ending}")
    until(lambda: len(outputs(lab, 1)) == 3)
    if ending == "Failed":  # No kernel is then left to update the output.
        lab.notebook("sessionContext.restartKernel()")

    card.press("Resume")
    card.becomes("Running")
    expect(lab.output(1)).not_to_contain_text("AgentError")
    gate.open()
    card.becomes("Completed")
    lab.saved("completed")
    assert outputs(lab, 1) == ["stream", "display_data"]
    assert lab.notebook("model.toJSON().cells[1].outputs.length") == 2


def test_a_cell_that_is_run_again_stops_its_task_and_shows_the_new_one(lab, model):
    model.script(python("old = 1"), python("new = 1"), say("Finished."))
    card = lab.run("%xagent Work.")
    expect(card.approvals).to_contain_text("old = 1")
    old = lab.server.tasks()[0]
    card.press("Run in background")
    lab.run_all()

    expect(card.approvals).to_contain_text("new = 1")
    assert old.until(lambda detail: detail["outcome"])["outcome"] == "stopped"
    card.press("Allow")
    card.shows("Finished.")
    expect(lab.page.locator(".jp-Notebook .xa-card")).to_have_count(1)


def test_a_run_that_ends_out_of_a_windowed_notebook_is_saved_and_shown(lab, model):
    gate = Gate()
    model.script(say("Half way", gate=gate), say("Again."))
    lab.create("%load_ext xagent_jupyter", "%xagent Work.", *["\n" * 9] * 60)
    lab.notebook(
        "content.notebookConfig = {...panel.content.notebookConfig, windowingMode: 'full'}"
    )
    card = lab.run_all()
    lab.notebook("content.scrollToItem(1)")
    card.message.fill("A draft")
    lab.notebook("content.activeCellIndex = 61")
    lab.notebook("content.scrollToItem(61)")
    expect(card.root).to_be_hidden()
    gate.open()

    lab.saved("completed")
    lab.notebook("content.scrollToItem(1)")
    card.becomes("Completed")
    expect(card.message).to_have_value("A draft")
    card.message.press("Enter")
    card.shows("Again.")


def test_a_task_goes_on_after_a_restart_of_the_kernel_and_of_the_server(lab, model):
    model.script(python(HELD), python("x = 1"), say("Finished."))
    card = lab.run("%xagent Work.")
    card.press("Allow")
    expect(card.find(".xa-output")).to_have_text("holding")

    lab.notebook("sessionContext.restartKernel()")
    card.press("Resume")
    expect(card.approvals).to_contain_text("x = 1")
    lab.page.wait_for_function("!window.saving")

    lab.server.stop(kill=True)
    card.shows("connection to the server is lost")
    lab.server.start()
    expect(card.find(".xa-lost")).to_have_count(0)
    lab.reload()
    until(lambda: lab.notebook("sessionContext.session?.kernel?.status") == "idle")
    card.press("Allow")
    card.shows("Finished.")


def settle(*pages, turn):
    """Wait until each page has one card, whose record has that turn's end."""
    for page in pages:
        page.page.wait_for_function(
            """([kind, turn]) => {
                const { outputs } = panel.model.cells.get(1);
                const head = outputs.length === 1 && outputs.get(0).data[kind]?.view.head;
                return head?.turn === turn && head.outcome === "completed";
            }""",
            arg=[RECORD, turn],
        )


def test_with_collaboration_two_pages_share_a_card(browser, model, tmp_path, collaboration):
    model.script(python("x = 6 * 7"), say("Finished."), say("Again."))
    environment = model.environment | collaboration
    with Server(tmp_path, environment, ARGUMENTS, app="jupyterlab") as server:
        lab = Lab(browser, server)
        card = lab.run("%xagent Work.", "print(x)")
        assert lab.notebook("model.collaborative")
        expect(card.approvals).to_have_count(1)
        with lab.second_page() as other:
            other.notebook("context.saveState.connect(() => (window.saved = true))")
            other.card.press("Allow")
            expect(other.output(2)).to_have_text("42")
            card.becomes("Completed")
            settle(lab, other, turn=1)
            other.card.say("More.")
            card.shows("Again.")
            settle(lab, other, turn=2)
            until(lambda: "Again." in lab.saved("completed")["text/html"])
            assert not other.page.evaluate("window.saved")  # It would race the other page's save.
        assert not lab.errors
        lab.page.close()
