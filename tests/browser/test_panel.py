"""The agent panel, its dots and notifications, the commands, and the model's settings."""

import re

import pytest
from playwright.sync_api import expect
from support.scripted import Gate, call, plan, python, say
from support.server import until

from .lab import Card


class Panel:
    def __init__(self, lab):
        lab.command("xagent:show-tasks")
        self.root = lab.page.get_by_role("region", name="Agent Tasks")
        self.search = self.root.get_by_role("searchbox")
        self.rows = self.root.locator(".xa-task")
        self.card = Card(self.root.locator(".xa-card"))

    def row(self, prompt):
        return self.rows.filter(has_text=prompt)

    def go_to(self, prompt):
        self.row(prompt).get_by_role("button", name=prompt).click()


@pytest.fixture
def panel(lab):
    panel = Panel(lab)
    yield panel
    Panel(lab).search.fill("")
    lab.page.evaluate("jupyterapp.shell.activateById('filebrowser')")


def notice(lab, words):
    return lab.page.locator(".Toastify__toast").filter(has_text=words)


def tab(lab, name):
    return lab.page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab").filter(has_text=name)


def activate(lab, cell):
    lab.notebook(f"content.activeCellIndex = {cell}")


def enabled(lab, command):
    return lab.page.evaluate("(name) => jupyterapp.commands.isEnabled(name)", command)


def test_work_stays_with_its_kernel_and_cell_when_another_notebook_is_focused_and_it_is_renamed(
    lab, model, panel
):
    gate = Gate()
    half, whole = (
        call(
            "update_checklist", items=[{"title": "Look", "done": True}, {"title": "Set", "done": d}]
        )
        for d in (False, True)
    )
    model.script(half, python("x = 18", gate), whole, say("Set."))
    card = lab.run("%xagent Set x in A.", "print(x)")
    gate.wait()
    expect(panel.row("Set x in A.")).to_contain_text("Running · 1 of 2")
    expect(tab(lab, lab.path.name)).to_have_attribute("data-xagent", "working")

    first = lab.path.name
    lab.saved()
    lab.page.wait_for_function("!window.saving && (window.first = panel, true)")
    lab.create("'B'")
    lab.page.evaluate(
        "(name) => jupyterapp.serviceManager.contents.rename(name, 'renamed.ipynb')", first
    )
    group = panel.root.locator("details").filter(has_text="Set x in A.")
    expect(group.locator("summary")).to_have_text("renamed.ipynb")
    gate.open()
    expect(tab(lab, "renamed.ipynb")).to_have_attribute("data-xagent", "waiting")
    expect(tab(lab, lab.path.name)).not_to_have_attribute("data-xagent", re.compile("."))

    notice(lab, "needs you: “Set x in A.”").get_by_role("button", name="Show").click()
    expect(card.approvals).to_be_in_viewport()
    card.press("Allow")
    expect(lab.output(2)).to_have_text("18")
    expect(tab(lab, "renamed.ipynb")).to_have_attribute("data-xagent", "")
    assert lab.notebook("model.sharedModel.cells[0].outputs") == []
    lab.path = lab.path.with_name("renamed.ipynb")
    lab.saved("completed")
    lab.page.wait_for_function("!window.saving && (first.dispose(), true)")


def test_a_cell_deleted_while_its_task_is_live_is_found_in_the_panel_and_approved_there(
    lab, model, panel
):
    model.script(python("y = 7"), say("It is set."))
    card = lab.run("%xagent Set y unseen.", "print(y)")
    expect(card.approvals).to_be_visible()
    lab.notebook("model.sharedModel.deleteCell(1)")
    expect(notice(lab, "needs you: “Set y unseen.”")).to_be_visible()

    panel.go_to("Set y unseen.")
    expect(notice(lab, "Set y unseen.")).to_have_count(0)
    panel.card.press("Allow")
    panel.card.shows("It is set.")
    expect(lab.output(1)).to_have_text("7")
    panel.card.press("What was sent")
    panel.card.shows("Sent to")
    assert panel.card.root.evaluate("card => card.scrollWidth === card.clientWidth")
    panel.root.get_by_role("button", name="All tasks").click()
    expect(panel.row("Set y unseen.")).to_contain_text("Completed")
    expect(panel.search).to_be_focused()


def test_a_notification_goes_by_whether_the_approval_is_in_sight_and_names_the_notebook(lab, model):
    later = [f"later{number}:asks" for number in range(12)]
    model.script(plan("asks", *later))
    model.script_step("asks", python("x = 1"))
    size, filler = lab.page.viewport_size, "# filler\n" * 60
    card = lab.run(filler, "%xagent Wait for me.", filler)
    expect(card.approvals).to_have_count(1)
    told = notice(lab, f"needs you: “Wait for me.” in {lab.path.name}")

    def scroll(part, edge, pixels):
        """Scroll until just so many pixels of the part show, at that edge of the notebook."""
        part.evaluate(
            """(part, [edge, pixels]) => {
                const outer = part.closest(".jp-WindowedPanel-outer");
                const [box, frame] = [part, outer].map((one) => one.getBoundingClientRect());
                outer.scrollTop += edge === "top"
                    ? box.bottom - frame.top - pixels : box.top - frame.bottom + pixels;
            }""",
            [edge, pixels],
        )

    lab.page.set_viewport_size(size | {"height": 500})
    try:
        for sliver in (
            (card.root, "bottom", 4),
            (card.approvals, "bottom", 30),
            (card.root, "top", 200),
        ):
            lab.page.keyboard.press("Shift")  # A key ends the scrolling that Show keeps up.
            scroll(*sliver)
            expect(told).to_be_visible()
            told.get_by_role("button", name="Show").click()
            expect(card.button("Allow")).to_be_in_viewport(ratio=1)
            expect(told).to_have_count(0)
    finally:
        lab.page.set_viewport_size(size)


def test_a_plan_is_listed_as_waiting_while_another_of_its_steps_works(lab, model, panel):
    model.script(plan("asks", "works"))
    model.script_step("asks", python("1"))
    model.script_step("works", say("Half way", gate=Gate()))
    task = lab.server.task("Do two things.")

    expect(panel.row("Do two things.")).to_contain_text("Waiting for you · 0 of 2")
    assert task.get()["state"] == "running"


def test_a_task_that_ends_with_its_notebook_closed_is_announced_and_leads_far_down_it(
    lab, model, panel
):
    gate = Gate()
    model.script(say("Found at last.", gate=gate))
    lab.create("%load_ext xagent_jupyter", *["# filler\n" * 5] * 40, "%xagent Look far down.")
    until(lambda: lab.notebook("sessionContext.session?.kernel?.status") == "idle")
    for cell in 0, 41:
        activate(lab, cell)
        lab.command("notebook:run-cell")
    gate.wait()
    lab.saved()
    lab.close()
    gate.open()

    notice(lab, "has finished: “Look far down.”").get_by_role("button", name="Show").click()
    expect(lab.page.locator(".jp-Notebook")).to_be_visible()
    lab.open()  # It is open already. This gives the test its handle on it.
    expect(lab.page.locator(".jp-Notebook").get_by_text("Found at last.")).to_be_in_viewport()
    assert lab.notebook("content.activeCellIndex") == 41
    lab.saved("completed")


def test_tasks_are_paged_searched_and_deleted_and_a_live_one_is_stopped_first(lab, model, panel):
    model.script(*[say("Done.")] * 52, python("1"))
    for number in range(52):
        lab.server.task(f"Chore {number}.", mode="flash").wait("completed")
    live = lab.server.task(f"A Live chore.{' ' * 200}In Örebro.")
    live.wait("waiting_for_user")
    lab.load()
    panel = Panel(lab)

    panel.search.fill("chore")
    expect(panel.rows).to_have_count(50)
    panel.root.get_by_role("button", name="Show older tasks").click()
    expect(panel.rows).to_have_count(53)
    for search, button in ("chore 0.", "Delete"), ("öREBRO", "Stop and Delete"):
        panel.search.fill(search)
        panel.rows.get_by_role("button", name="Delete task").click()
        lab.page.locator(".jp-Dialog").get_by_role("button", name=button, exact=True).click()
        expect(panel.root).to_contain_text("No task matches.")
    assert lab.server.http.get(live.path).status_code == 404
    expect(notice(lab, "A Live chore.")).to_have_count(0)


def test_commands_add_a_cell_about_an_error_and_pause_and_stop_its_task(lab, model):
    gate = Gate()
    model.script(python("1", gate))
    lab.create("1 / 0")
    assert not any(enabled(lab, f"xagent:{name}") for name in ("fix-error", "pause", "stop"))
    lab.run_all()
    until(lambda: enabled(lab, "xagent:fix-error"))
    lab.command("xagent:fix-error")
    prompt = "%%xagent\nFix the error in the cell above:\nZeroDivisionError: division by zero"
    until(lambda: lab.sources() == ["%load_ext xagent_jupyter", "1 / 0", prompt])
    expect(lab.page.locator(".jp-Cell").nth(2).locator(".cm-content")).to_be_focused()
    lab.page.keyboard.press("ControlOrMeta+Enter")

    gate.wait()
    activate(lab, 0)
    until(lambda: enabled(lab, "xagent:pause"))
    lab.command("xagent:pause")
    expect(lab.card.status).to_contain_text("Paus")
    gate.open()
    lab.card.becomes("Paused")
    lab.command("xagent:stop")
    lab.card.becomes("Stopped")


def test_a_new_agent_cell_loads_the_magic_completes_its_options_and_is_not_coloured(lab):
    lab.create("%load_ext xagent_jupyter", "x = 1 if True else 2\n%xagent is x in range?")
    activate(lab, 1)
    lab.command("xagent:new-cell")
    editor = lab.page.locator(".jp-Cell").nth(2).locator(".cm-content")
    expect(editor).to_be_focused()
    lab.page.keyboard.type("Plot it for 12 months")
    lab.page.keyboard.press("ControlOrMeta+Home")
    lab.page.keyboard.press("End")
    lab.page.keyboard.type(" --backg")
    # Completion is the kernel's, so the extension has to be loaded there by now.
    lab.notebook("sessionContext.ready")
    lab.notebook("sessionContext.session.kernel.requestExecute({code: '', silent: true}).done")
    lab.page.keyboard.press("Tab")
    lab.page.locator(".jp-Completer-item").filter(has_text="--background").click()
    expect(editor).to_contain_text("%%xagent --background")
    assert lab.sources()[2:] == ["%%xagent --background\nPlot it for 12 months"]

    def colour(word):
        found = lab.page.locator(".jp-Notebook .cm-line").get_by_text(word, exact=True)
        return found.evaluate("(element) => getComputedStyle(element).color")

    assert colour("for") == colour("12") == colour("in") != colour("if")
