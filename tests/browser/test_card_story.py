"""From a request to its answer."""

from playwright.sync_api import expect
from support.scripted import Gate, call, fail, plan, python, say

from .lab import HELD

SALES = """import pandas as pd
df = pd.DataFrame({"region": ["East", "West", "West"], "sales": [900, 400, 800]})"""
TOTALS = """# Total the sales by region
totals = df.groupby("region").sum()
totals.plot.bar(figsize=(4, 2))
totals"""


def test_an_allowed_step_shows_its_results_and_the_next_cell_waits_to_use_them(lab, model):
    model.script(python(TOTALS), say("**West** sold most: $1,200 against $900."))
    card = lab.run(SALES, "%%xagent\nWho sold most?", "print(totals.sales.max())")

    expect(card.approvals.locator("pre")).to_have_text(TOTALS)
    card.becomes("Waiting for you")
    expect(lab.output(3)).to_be_empty()
    card.press("Allow")

    card.becomes("Completed")
    expect(card.find(".xa-markdown strong")).to_have_text("West")
    card.shows("Auto → Balanced")
    expect(card.find(".xa-changed")).to_contain_text("totals")
    expect(lab.output(3)).to_have_text("1200")
    # The step has folded, but not over its results.
    expect(card.step(1).locator("pre")).to_have_count(0)
    expect(card.step(1).get_by_role("cell", name="1200")).to_be_visible()
    expect(card.step(1).locator("img")).to_be_visible()
    card.step(1).get_by_role("button").click()
    expect(card.step(1).locator("pre").first).to_have_text(TOTALS)


def test_calls_are_denied_singly_with_a_reason_or_decided_together(lab, model):
    model.script(
        python("a = 1 # \u202e\u200b") + python("b = 2") + python("c = 3") + python("d = 4"),
        say("Done."),
    )
    card = lab.run("%xagent Set them.", "print([name for name in 'abcd' if name in globals()])")

    expect(card.approvals).to_have_count(4)
    expect(card.find(".xa-invisible")).to_have_text(["U+202E", "U+200B"])
    expect(card.button("Deny all")).to_have_count(1)
    card.press("Deny", 0)
    expect(card.approvals).to_have_count(3)
    card.press("Deny with a reason…", 0)
    lab.page.keyboard.type("b is taken\n")
    expect(card.approvals).to_have_count(2)
    card.press("Edit", -1)
    expect(card.button("Allow all")).to_be_hidden()
    card.press("Cancel")
    card.press("Allow all")

    expect(lab.output(2)).to_have_text("['c', 'd']")
    assert "b is taken" in model.requests[-1].results[1]


def test_a_flood_of_output_is_cut_to_its_head_its_tail_and_a_count(lab, model):
    flood = "for n in range(200_000): print('line', n)\n"
    plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\n"
    model.script(python(flood + plot + HELD), say("Done."))
    card = lab.run("%%xagent --approve auto\nPrint.")

    card.shows("line 199999")
    card.shows("line 0")
    expect(card.find(".xa-gap")).to_contain_text("lines left out")
    expect(card.find("img")).to_be_visible()
    assert len(card.root.inner_text()) < 10_000
    card.say("The page still answers.", "Alt+Enter")
    lab.release()
    card.becomes("Completed")


def test_questions_are_answered_by_a_choice_or_in_words(lab, model):
    model.script(
        call("ask_user", question="Which year?", options=["2023", "2024"]),
        call("ask_user", question="Which region?"),
        call("ask_user", question="Which product?"),
        say("Thanks."),
    )
    card = lab.show(lab.server.task())

    card.press("2024")
    expect(card.root.get_by_role("group", name="Question")).to_contain_text("Which region?")
    card.box("Answer").fill("West")
    card.press("Answer")
    card.shows("Which product?")
    expect(card.message).to_be_focused()
    card.press("Pause")
    card.becomes("Paused")
    expect(card.message).to_have_attribute("placeholder", "Reply…")
    card.say("Tea")

    card.becomes("Completed")
    year, region, product = model.requests[-1].results
    assert "2024" in year and "West" in region and "Tea" in product


def test_a_plan_is_a_graph_whose_nodes_are_live_and_open_their_steps(lab, model):
    gate = Gate()
    model.script(plan("load", "left:load", "right:load", "join:left,right"), say("All done."))
    model.script_step("load", say("Loaded 3 rows."))
    model.script_step("left", say("Left is done.", gate=gate))
    model.script_step("right", say("Right is done."))
    model.script_step("join", say("Joined."))
    card = lab.show(lab.server.task())

    nodes = card.root.get_by_role("group", name="Plan").get_by_role("button")
    for index, status in enumerate(["Done", "Running", "Done", "Not started"]):
        expect(nodes.nth(index).get_by_role("img")).to_have_accessible_name(status)
    card.shows("Auto → Think · 2 of 4 done")
    load, left, right, join = (node.bounding_box()["x"] for node in nodes.all())
    assert load < left == right < join

    expect(card.step(1)).not_to_contain_text("Loaded 3 rows.")
    nodes.first.click()
    gate.open()
    card.becomes("Completed")
    expect(card.step(1)).to_contain_text("Loaded 3 rows.")


def test_a_failure_a_token_cap_and_a_retry_each_say_why_and_can_be_resumed(lab, model):
    gate = Gate()
    look = call("list_files")
    model.script(fail(400, "No such deployment."), look, call("list_files", gate, path="."))
    model.script(fail(429, "Slow down.", Retry_After=50), say("Recovered."))
    card = lab.run("%xagent --max-tokens 2000 Hi.")

    card.becomes("Failed")
    expect(card.find(".xa-ending")).to_contain_text("No such deployment.")
    card.press("Resume")
    expect(card.find(".xa-facts")).to_contain_text("55% of the token cap")
    gate.open()
    card.becomes("Incomplete")
    card.shows("The cap of 2,000 tokens is reached.")

    card.press("Resume")
    card.shows("Slow down. Try 2 of")
    expect(card.find(".xa-facts")).to_contain_text("2.2K tokens · 0% of the token cap")
    card.press("Stop")
    card.press("Resume")
    card.shows("Recovered.")
    expect(card.root).not_to_contain_text("Slow down.")


def test_a_new_run_closes_the_undo_preview_and_shows_its_share_of_the_budget(lab, model):
    model.script(call("write_file", path="draft.txt", content="x"), say("Written."))
    model.script(call("list_files"), say("Half way", gate=Gate()))
    task = lab.server.task(approve="auto", model="openai-chat:gpt-4o", budget=0.02)
    card = lab.show(task)
    card.press("Undo…")
    card.shows("Remove the file draft.txt")

    card.say("More.")
    expect(card.find(".xa-facts")).to_contain_text("17% of the budget")  # One request: $0.0035.
    expect(card.root.get_by_role("group", name="Undo")).to_have_count(0)


def test_a_cell_that_continues_a_task_takes_the_conversation_over(lab, model):
    model.script(say("First answer."), say("Second answer."))
    first, second = lab.run("%xagent One.", "%%xagent --continue\nTwo."), lab.card_at(1)

    second.shows("Second answer.")
    first.shows("goes on under a later cell")
    expect(first.find(".xa-markdown")).to_have_text(["First answer."])
    expect(second.find(".xa-markdown")).to_have_text(["Second answer."])
    expect(first.message).to_have_count(0)
