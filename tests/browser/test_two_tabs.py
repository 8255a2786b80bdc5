"""A notebook that is open in one tab is not made stale, or asked about, because of another."""

import nbformat
from playwright.sync_api import expect
from support.scripted import python, say
from support.server import TOKEN, until

from .lab import Card


def test_in_notebook_7_show_opens_no_second_copy_of_a_notebook(lab, model):
    model.script(python("x = 6 * 7"), say("Finished."))
    card = lab.run("%xagent Work here.", "# Mine")
    expect(card.approvals).to_have_count(1)
    lab.saved()
    lab.type_in(2, ", unsaved")
    nbformat.write(nbformat.v4.new_notebook(), lab.server.root / "other.ipynb")

    with lab.browser.new_page() as page:
        page.goto(f"{lab.server.url}notebooks/other.ipynb?token={TOKEN}&kernel=none")
        told = page.locator(".Toastify__toast", has_text=f"“Work here.” in {lab.path.name}")
        told.get_by_role("button", name="Show").click()
        panel = page.get_by_role("region", name="Agent Tasks")
        expect(panel).to_contain_text("open in another tab")
        expect(panel.get_by_role("group", name="Approval")).to_be_visible()
        Card(panel.locator(".xa-card")).press("Allow")
        card.becomes("Completed")
        assert page.context.pages == [page]

    lab.saved("completed")
    assert lab.file().cells[2].source == "# Mine, unsaved"
    expect(lab.page.locator(".jp-Dialog")).to_have_count(0)


def test_of_two_copies_only_the_one_that_is_worked_in_is_saved(lab, model):
    model.script(python("x = 1"), say("One."), say("Two."))
    expect(lab.run("%xagent Work.", "# Mine").approvals).to_have_count(1)
    lab.saved()
    with lab.second_page() as other:
        expect(other.card.approvals).to_have_count(1)
        other.type_in(2, ", unsaved")
        lab.notebook("context.saveState.connect(() => (window.saved = true))")

        lab.card.press("Allow")
        lab.saved("completed")
        assert lab.file().cells[2].source == "# Mine, unsaved"
        until(lambda: lab.notebook("model.cells.get(1).executionCount"))
        lab.notebook("model.dirty = false")  # The cell's own end has changed it.
        lab.card.say("More.")
        until(lambda: "Two." in lab.saved("completed")["text/plain"])
        assert not lab.page.evaluate("window.saved")
        # If the notebook were dirty, JupyterLab's own timer would try to save it.
        assert not lab.notebook("model.dirty")
        for page in lab.page, other.page:
            expect(page.locator(".jp-Dialog")).to_have_count(0)


def test_a_run_that_ends_does_not_save_over_a_file_that_has_changed(lab, model):
    model.script(python("x = 1"), say("Finished."))
    card = lab.run("%xagent Work.")
    expect(card.approvals).to_have_count(1)
    lab.saved()
    lab.page.wait_for_function("!window.saving")
    theirs = lab.file()
    theirs.cells.append(nbformat.v4.new_code_cell("# Theirs"))
    nbformat.write(theirs, lab.path)

    lab.notebook("context.saveState.connect(() => (window.tried = true))")
    with lab.page.expect_request_finished(lambda request: "hash=1" in request.url):
        card.press("Allow")
    card.becomes("Completed")
    lab.notebook("context.listCheckpoints()")  # A save would begin within this round trip.
    assert not lab.page.evaluate("window.tried")
    assert lab.file() == theirs


def test_saves_that_overlap_take_turns(lab):
    lab.create("1", kernel=False)
    lab.page.evaluate(
        """async () => {
            // The second save starts when the first has written the file, and has yet to note that.
            const { contents } = jupyterapp.serviceManager;
            const get = contents.get;
            contents.get = async (...given) => {
                if (window.written && !window.second) {
                    window.second = panel.context.save();
                    await get.apply(contents, given);
                    await get.apply(contents, given);
                }
                return get.apply(contents, given);
            };
            contents.fileChanged.connect(() => (window.written = true));
            panel.model.sharedModel.cells[0].source = "2";
            await panel.context.save();
            delete contents.get;
            window.second.then(() => (window.second = "saved"));
        }"""
    )
    lab.page.wait_for_function("window.second === 'saved'")
    expect(lab.page.locator(".jp-Dialog")).to_have_count(0)
