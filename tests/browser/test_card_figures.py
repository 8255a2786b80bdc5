"""An answer's figures lead to their sources, wherever a run is read."""

import subprocess

import nbformat
from playwright.sync_api import expect
from support.scripted import python, say

SUMS = """# Sum the sales
for n in range(2000):
    print("median 41.875" if n == 1000 else "working")
print("total", 1234567.891, "\\nshare", 0.4829)"""
TABLE = """# Compare the cities
import pandas as pd
pd.DataFrame({"mean": [12.3456, 98.7654]}, ["Oslo", "Lima"]).head(25)"""
ANSWER = (
    "😀 Sales were **$1.23 million**, and 48.3% were above 750. The median is `41.9`.\n\n"
    "1. Lima averages 98.8, in a head of 25.\n"
    "2. Growth was 17.5%, as [17.5% here](https://example.org/5) and $g = 17.5$ say."
)
TEXT = "😀 Sales were $1.23 million, and 48.3% were above 750. The median is 41.9."
LINKED = ["1.23 million", "48.3%", "41.9", "98.8", "25"]
COPIED = "p => (getSelection().selectAllChildren(p), getSelection().toString().trim())"


def test_a_figure_leads_to_its_source_on_the_card_in_the_saved_run_and_in_the_export(
    lab, model, tmp_path
):
    model.script(python(SUMS), python(TABLE), say(ANSWER))
    card = lab.run("%%xagent --approve bypass\nHow many sales are above 750?")
    card.becomes("Completed")
    links, cited = card.find(".xa-figure"), card.find(".xa-cited")
    expect(links).to_have_text(LINKED)
    expect(links.nth(1)).to_have_attribute("title", "Output of step 1: share 0.4829")
    expect(card.find(".xa-unsourced")).to_have_text("17.5%")
    assert "17.5% (not computed)" in card.find(".xa-markdown").aria_snapshot()
    expect(card.root.get_by_role("link", name="17.5% here")).to_have_count(1)
    assert card.find(".xa-markdown p").first.evaluate(COPIED) == TEXT
    assert "computed" not in card.find(".xa-markdown").evaluate(COPIED)
    lab.page.evaluate("getSelection().empty()")

    lines = ["total 1234567.891", "share 0.4829", "median 41.875", "Lima", TABLE.splitlines()[-1]]
    for at, line in enumerate(lines):
        links.nth(at).press("Enter") if at % 2 else links.nth(at).click()
        expect(cited).to_have_text(line)
        expect(cited).to_be_focused()
        expect(cited).to_be_in_viewport()

    lab.saved("completed")
    lab.restart_and_run_all()
    card.becomes("Replayed")
    expect(links).to_have_text(LINKED)
    # A notebook that this server has not signed goes through JupyterLab's sanitizer.
    output = nbformat.v4.new_output("display_data", lab.saved("completed"))
    lab.close()
    lab.create(nbformat.v4.new_code_cell("", outputs=[output]), kernel=False)

    def check(place):
        expect(place.locator('a[href^="#"]')).to_have_text(LINKED)
        expect(place.locator("abbr[title^='Not computed']")).to_have_text("17.5%")
        expect(place.locator("abbr")).to_have_css("border-bottom-style", "dotted")
        expect(place).to_contain_text(TEXT)
        place.get_by_role("link", name="48.3%").click()
        expect(place.locator("pre > span", has_text="share 0.4829")).to_be_in_viewport()

    with lab.without_extension():
        check(lab.output(0))
        expect(lab.output(0).locator("[data-jupyter-id^=xagent-source]")).to_have_count(5)
    exported = tmp_path / "run.html"
    subprocess.run(["jupyter-xagent", "export", lab.path, "--output", exported], check=True)
    with lab.browser.new_page() as page:
        page.goto(exported.as_uri())
        check(page.locator(".jp-RenderedHTML"))
        expect(page.locator(":target")).to_have_text("share 0.4829")
