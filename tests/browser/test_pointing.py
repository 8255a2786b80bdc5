"""`@` completes in the cell and in the card's message box."""

from playwright.sync_api import expect
from support.scripted import say
from support.server import until

from .lab import HELD
from .test_card_access import AXE, THEMES

FRAME = "import pandas as pd\ndf = pd.DataFrame({'price': [1, 2], 'unit cost': [3, 4], 'units': 1})"
SKILLS = {"skills": [{"name": "weekly-report", "description": "Writes the report for Monday."}]}


def test_tab_completes_a_mention_in_the_cell(lab):
    lab.run(FRAME, "print('ready')", "")
    expect(lab.output(2)).to_contain_text("ready")
    lab.type_in(3, "%%xagent\nSum @df.pr")
    lab.page.keyboard.press("Tab")
    items = lab.page.locator(".jp-Completer-item")
    expect(items).to_contain_text(["@df.price"])
    lab.page.keyboard.press("Enter")
    until(lambda: lab.sources()[3] == "%%xagent\nSum @df.price")
    lab.page.keyboard.type(" by @df.un")
    lab.page.keyboard.press("Tab")
    expect(items).to_have_count(2)
    items.filter(has_text="unit cost").click()
    until(lambda: lab.sources()[3] == '%%xagent\nSum @df.price by @df."unit cost"')


def test_the_message_box_completes_by_keyboard_while_a_cell_runs(lab, model):
    model.script(say("Hello."), say("It is 7."))
    (lab.server.root / "weeks.csv").write_text("week\n1\n")
    card, keys = lab.run(FRAME, "%xagent Hi.", HELD), lab.page.keyboard
    expect(lab.output(3)).to_contain_text("holding")
    options = card.root.get_by_role("listbox", name="Suggestions").get_by_role("option")

    card.message.press_sequentially("Tell ana@df")
    expect(options).to_have_count(0)
    keys.type(" of @df.un")
    expect(options).to_have_text(["df.unit cost int64 column", "df.units int64 column"])
    expect(card.find("[aria-live]")).to_contain_text("2 suggestions")
    keys.press("ArrowUp")
    expect(options.last).to_have_attribute("aria-selected", "true")
    expect(card.message).to_have_attribute(
        "aria-activedescendant", options.last.get_attribute("id")
    )
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(card.message).to_have_value('Tell ana@df of @df."unit cost"')

    lab.page.route("**/api/chat/skills?*", lambda route: route.fulfill(json=SKILLS), times=1)
    keys.type(" in @wee")
    expect(options).to_contain_text(["weeks.csv", "weekly-report"])
    lab.page.evaluate(AXE.read_text())
    for theme in THEMES:
        lab.command("apputils:change-theme", theme=theme)
        expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        expect(lab.page.locator("#jupyterlab-splash")).to_have_count(0)
        expect(options).to_have_count(2)
        assert lab.page.evaluate("axe.run('.jp-Notebook .xa-composer')")["violations"] == []
    options.first.click()
    keys.type(" and @d")
    expect(options.first).to_contain_text("df")
    keys.press("Escape")
    expect(options).to_have_count(0)
    expect(card.message).to_be_focused()

    lab.release()
    keys.type("f")
    expect(options).to_have_count(1)
    keys.press("Enter")  # The name is whole, so this sends.
    card.shows("It is 7.")
    assert model.requests[1].last == 'Tell ana@df of @df."unit cost" in @weeks.csv and @df'
    assert "The file weeks.csv has 7 bytes" in model.requests[1].text
