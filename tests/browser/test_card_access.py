"""The card is for everyone, and stays out of the way."""

from pathlib import Path

from playwright.sync_api import expect
from support.scripted import Gate, call, chunk, plan, python, say

AXE = Path(__file__).parents[2] / "labextension/node_modules/axe-core/axe.min.js"
THEMES = ["JupyterLab Dark", "JupyterLab Dark High Contrast", "JupyterLab Light"]
CODE = """# Sum it up
def total(rows):
    return sum(row.sales for row in rows) * 1.2 or "none\""""
TABLE = "| Region | Sales |\n|---|--:|\n| West | $1,200 |\n| East | $900 |"
FORMULAS = [r"$a_1 * b_2 * c$", "$2x$", r"\(\pi r^2\)", "$$\n\\sum_i x_i\n- 1\n$$", r"\[e = mc^2\]"]
PLAIN = [
    "$5 and $10",
    "It costs $3.50, or $4",
    "$5-$10, $5 or 6$",
    "$HOME/$USER",
    "From 5~10 to 20~30",
    r"$\href{https://example.org}{x}$",
    r"$\def\sin{x}$",
]


def serious_findings(page):
    # axe passes over text that it takes to be clipped, which in a notebook is nearly all.
    style = page.add_style_tag(content=":has(.xa-card) { overflow: visible !important }")
    results = page.evaluate("axe.run('.jp-Notebook .xa-card')")
    style.evaluate("style => style.remove()")
    rules = results["passes"] + results["violations"]
    assert sum(len(rule["nodes"]) for rule in rules if rule["id"] == "color-contrast") > 50
    return [
        (finding["id"], node["html"], node["failureSummary"])
        for finding in results["violations"]
        if finding["impact"] in ("serious", "critical")
        for node in finding["nodes"]
    ]


def test_maths_is_typeset_but_not_money_and_axe_passes_every_theme(lab, model, request):
    answer = "\n\n".join([*(f"So\n{formula}" for formula in FORMULAS), *PLAIN, TABLE])
    model.script(say(answer), plan("load", "sum:load", "ask:load"))
    model.script_step("load", say("Loaded."))
    model.script_step("sum", python(CODE))
    model.script_step("ask", call("ask_user", question="Which year?", options=["2023", "2024"]))
    size = lab.page.viewport_size
    request.addfinalizer(lambda: lab.page.set_viewport_size(size))
    lab.page.set_viewport_size(size | {"height": 2000})
    card = lab.run("%xagent Explain.")
    card.becomes("Completed")
    expect(card.find("mjx-container")).to_have_count(len(FORMULAS))
    for text in PLAIN:
        card.shows(text)
    expect(card.find("a")).to_have_count(0)

    card.say("Do it.")
    expect(card.find(".xa-asks")).to_have_count(2)
    card.press("Options")
    card.message.fill("A draft")
    lab.page.evaluate(AXE.read_text())
    findings = []
    for theme in THEMES:
        lab.command("apputils:change-theme", theme=theme)
        expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        expect(lab.page.locator("#jupyterlab-splash")).to_have_count(0)
        findings += [(theme, *finding) for finding in serious_findings(lab.page)]
    assert not findings, "\n".join(map(str, findings))


def test_a_whole_run_needs_only_the_keyboard(lab, model):
    model.script(
        python("x = 1"),
        call("ask_user", question="Which year?", options=["2023", "2024"]),
        say("Finished."),
        say("Again."),
    )
    card, keyboard = lab.run("%xagent Work."), lab.page.keyboard

    def tab_to(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(20):
            if target.evaluate("target => target === document.activeElement"):
                return
            keyboard.press(key)
        raise AssertionError(f"{key} never reaches {target}")

    expect(card.approvals).to_have_count(1)
    lab.notebook("content.widgets[1].node.focus()")
    tab_to(card.button("Allow"))
    keyboard.press("Enter")
    tab_to(card.button("2024"))
    keyboard.press("Space")
    lab.saved("completed")
    tab_to(card.message)
    keyboard.type("More.\n")
    card.shows("Again.")
    tab_to(card.step(1).get_by_role("button"), "Shift+Tab")
    keyboard.press("Enter")
    expect(card.step(1).locator("pre").first).to_have_text("x = 1")
    keyboard.press("Escape")
    expect(lab.page.locator(".jp-Notebook .jp-Cell").nth(1)).to_be_focused()
    assert "2024" in model.requests[2].results[1]


def test_streaming_leaves_the_selection_and_the_scroll_positions_alone(lab, model):
    first, second = Gate(), Gate()

    def stream():
        yield chunk({"content": "Line.\n\n" * 80 + "Chosen line"})
        model.hold(first)
        yield chunk({"content": " and more." + "\n\nLine." * 20})
        model.hold(second)
        yield chunk({}, "stop")

    model.script(python("print('line\\n' * 60)"), say("", raw=stream()))
    card = lab.run("%%xagent --approve auto\nWork.")
    card.shows("Chosen line")
    card.step(1).get_by_role("button").click()
    output, words = card.find(".xa-output"), card.root.get_by_text("Chosen line")
    output.evaluate("box => box.scrollTop = 100")
    words.dblclick(position={"x": 5, "y": 5})

    def place():
        page = lab.page.evaluate("[String(getSelection()), document.activeElement.className]")
        return page, words.bounding_box()["y"], output.evaluate("box => box.scrollTop")

    before = place()
    assert before[0][0] == "Chosen" and lab.notebook("content.outerNode.scrollTop")
    first.open()
    card.shows("and more.")
    assert place() == before
    second.open()
    lab.saved("completed")  # By now the kernel has replaced the output.
    assert place() == before
