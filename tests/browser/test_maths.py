"""Money is text and maths is maths, wherever a run is read."""

import subprocess

import nbformat
from playwright.sync_api import expect
from support.scripted import say

from xagent_jupyter.sharing import export

TEXTS = [
    "Sales ($) and Cost ($)",
    "Sales [$], Cost [$]",
    "Revenue ($M) + Cost (k$)",
    "Price ($/kg) and fee ($)",
    "売上($)と費用($)",
    "It rose from $3,400 to $1,500.",
    "$5-$10 or $1,200 (US$)",
    "5$/6$",
    "US$ and CA$",
    "In $bn or in k$",
    'Strip "$" and "$," first',
    "$5/m^2 and $6/m^2",
    "Rated $$ or $$$",
    "df$price + df$tax",
    "${HOME}/${USER}",
    r"$\href{elsewhere}{x}$",
    r"$\def\sin{x}$",
]
FORMULAS = [
    "$$x$$",
    "So $a_1 * b_2 * c$ holds",
    "The $n$th row",
    "In m$^2$",
    "In $[0, 1)$",
    "It is $O(n log n)$",
    "面積は$r^2$です",
    r"So $ \frac{1}{2} $ is left",
    r"So \(\{a, b\}\) is a set",
    r"\[e = mc^2\]",
    r"$$\text{Cost <b>in</b> all} = \$5$$",
    "So\n$$\n\\sum_i x_i\n- 1\n$$",
    "> $$\n> \\begin{aligned} a &= b \\\\\n> c &< d \\end{aligned}\n> $$",
    "\\begin{align*}\na &= 1 \\\\\nb &= 2\n\\end{align*}",
    "It costs $5 when $x<y$, or else $6",
]
REQUEST = "Is $3,400 more than $1,500?"


def test_money_is_text_and_maths_is_typeset_wherever_a_run_is_read(lab, model, tmp_path):
    model.script(say("\n\n".join([*TEXTS, *FORMULAS])))
    task = lab.server.task(REQUEST)
    task.wait("completed")
    data = lab.server.json("GET", f"{task.path}/record")
    output = nbformat.v4.new_output("display_data", data)
    kept = "\n\n".join(cell["source"] for cell in export.cells(data))
    cells = nbformat.v4.new_code_cell("", outputs=[output]), nbformat.v4.new_markdown_cell(kept)

    def check(place, formula):
        expect(place.locator(formula)).to_have_count(len(FORMULAS))
        for text in REQUEST, *TEXTS, "It costs $5 when", "or else $6":
            expect(place).to_contain_text(text)
        expect(place.locator("a, b, li, mjx-merror, [data-mjx-error]")).to_have_count(0)

    lab.create(*cells, kernel=False)
    check(lab.card.root, "mjx-container")
    check(lab.page.locator(".jp-MarkdownOutput"), "mjx-container")
    with lab.without_extension():
        check(lab.output(0), "mjx-container")

    exported = tmp_path / "run.html"
    subprocess.run(["jupyter-xagent", "export", lab.path, "--output", exported], check=True)
    with lab.browser.new_page() as page:
        page.set_content(exported.read_text())
        check(page.locator(".jp-RenderedHTML"), "math")
        check(page.locator(".jp-RenderedMarkdown"), "math")
