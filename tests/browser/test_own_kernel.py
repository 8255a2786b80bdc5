"""When a notebook has lost its kernel, the agent and the page get the same new one."""

from playwright.sync_api import expect
from support.scripted import Gate, python, say


def shares_one_kernel(lab):
    lab.notebook("content.activeCellIndex = 2")
    lab.command("notebook:run-cell")
    expect(lab.output(2)).to_have_text("42")
    (kernel,) = lab.server.json("GET", "api/kernels")
    assert lab.notebook("sessionContext.session.kernel.id") == kernel["id"]


def test_after_a_restart_of_the_server_the_page_has_the_agents_variables(lab, model):
    model.script(python("x = 42"), say("Finished."))
    card = lab.run("%xagent Work.", "print(x)")
    expect(card.approvals).to_have_count(1)
    lab.saved()
    lab.page.wait_for_function("!window.saving")

    lab.server.stop(kill=True)
    card.shows("connection to the server is lost")
    lab.server.start()
    expect(card.find(".xa-lost")).to_have_count(0)
    # JupyterLab may have told of the lost connection too.
    lab.page.add_locator_handler(
        dialog := lab.page.locator(".jp-Dialog"),
        lambda: dialog.get_by_role("button").last.click(),
    )
    card.press("Allow")
    card.shows("Finished.")
    card.shows("The kernel is a new one")
    lab.page.remove_locator_handler(dialog)
    shares_one_kernel(lab)
    lab.reload()  # The next test needs a page that has not lost its server.


def test_after_a_shutdown_in_a_background_run_the_page_has_the_agents_variables(lab, model):
    gate = Gate()
    model.script(python("x = 42", gate), say("Finished."))
    card = lab.run("%xagent --background --approve auto Work.", "print(x)")
    expect(lab.output(2)).to_contain_text("NameError")
    gate.wait()
    lab.notebook("sessionContext.shutdown()")
    gate.open()
    card.shows("Finished.")
    shares_one_kernel(lab)
