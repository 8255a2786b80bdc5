import json

from playwright.sync_api import expect
from support.scripted import python, say

DATA = "import pandas as pd\ndf = pd.DataFrame({'x': range(100), 'k': list('ab') * 50})"
STEPS = python("# Drop the first rows\ndf = df[df.x > 9]"), python("# Add up\nint(df.x.sum())")


def test_a_run_goes_out_of_date_and_two_clicks_bring_it_up_to_date(lab, model):
    model.script(*STEPS, say("The sum is 4905."))
    card = lab.run(DATA, "%xagent --approve auto Add x up.", "df.loc[df.x > 20, 'x'] = 1")
    card.shows("df: 100 → 90 rows")
    notice = card.root.get_by_role("group", name="Out of date")
    expect(notice).to_contain_text("Changed since this run: df: 79 values in x.")
    card.becomes("Out of date")

    model.requests.clear()
    card.press("Run the code on the new data")
    expect(notice).to_contain_text("The answer is still the old one")
    card.shows("df: 90 → 11 rows")
    assert model.requests == []

    model.script(say("The sum is 165."))
    card.press("Update the answer")
    card.shows("The sum is 165.")
    card.becomes("Completed")
    expect(notice).to_have_count(0)
    assert len(model.requests) == 1


def test_a_difference_offers_the_code_and_the_answer_in_one_click(lab, model):
    (data := lab.server.root / "monthly.csv").write_text("x\n10\n20\n")
    model.script(python("# Add up\nint(pd.read_csv('monthly.csv').x.sum())"), say("It is 30."))
    card = lab.run("import pandas as pd", "%xagent --approve auto Add x up.")
    lab.saved("completed")
    data.write_text("x\n10\n25\n")
    model.script(say("It is 35."))
    lab.restart_and_run_all()
    expect(card.root.get_by_role("group", name="Difference")).to_contain_text(
        "monthly.csv has changed"
    )
    card.shows("It is 35.")

    code = json.dumps("open('monthly.csv', 'a').write('5')")
    lab.notebook(
        f"sessionContext.session.kernel.requestExecute({{code: {code}}}).done.then(() => 0)"
    )
    expect(card.root.get_by_role("group", name="Out of date")).to_be_visible()
    model.requests.clear()
    model.script(say("It is 40."))
    card.press("Update the answer")
    card.shows("It is 40.")
    assert [request.results for request in model.requests] == [["40"]]
