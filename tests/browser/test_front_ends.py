"""The main story, away from JupyterLab with our extension."""

from playwright.sync_api import expect
from support.scripted import python, say
from support.server import TOKEN

from .lab import Card

CELLS = "%load_ext xagent_jupyter", "%xagent Work.", "print(x)"


def test_in_notebook_7_a_card_asks_and_survives_a_reload(lab, model):
    model.script(python("x = 6 * 7"), say("Finished: $x^2$."))
    lab.create(*CELLS, kernel=False)
    lab.close()
    with lab.browser.new_page() as page:
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{lab.server.url}notebooks/{lab.path.name}?token={TOKEN}")
        expect(page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]")).to_be_visible()
        for source in CELLS:
            page.locator(".jp-Cell .cm-content", has_text=source).click()
            page.keyboard.press("ControlOrMeta+Enter")
        card = Card(page.locator(".xa-card"))
        card.press("Allow")
        expect(page.locator(".jp-OutputArea").last).to_have_text("42")
        lab.saved("completed")

        page.reload()
        card.becomes("Completed")
        expect(card.find("mjx-container")).to_have_count(1)
        expect(card.message).to_be_visible()


def test_without_the_extension_the_widget_alone_does_the_job(lab, model):
    model.script(python("x = 6 * 7"), say("Finished: $x^2$."), say("Again."))
    lab.create(*CELLS)
    with lab.without_extension():
        card = lab.run_all()
        card.press("Allow")
        expect(lab.output(2)).to_have_text("42")
        card.shows("Finished: $x^2$.")
        card.say("More.")
        card.shows("Again.")


def test_a_cell_named_as_vs_code_names_them_asks_at_the_input_prompt(lab, model):
    model.script(python("x = 6 * 7"), say("Finished."))
    lab.create(*CELLS[:1])
    cell = {"cell_type": "code", "id": "vscode-notebook-cell", "source": CELLS[1]}
    lab.notebook(f"model.sharedModel.addCell({cell})")
    card = lab.run_all()

    expect(card.approvals).to_contain_text("Answer at the kernel’s input prompt.")
    lab.page.locator(".jp-Stdin-input").fill("y")
    lab.page.keyboard.press("Enter")
    card.shows("Finished.")
