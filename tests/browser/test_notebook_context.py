import nbformat
from support.scripted import call, say

PLOT = "import pandas as pd\ndf = pd.DataFrame({'x': [1.5, 4]})\ndf.plot()\ndf"


def test_the_model_gets_unsaved_edits_tracebacks_and_an_ordinary_cells_chart(lab, model):
    opening = nbformat.v4.new_markdown_cell("Revenue means paid orders.")
    lab.run(opening, PLOT, "def ratio(): return 1 / 0\nratio()", "%xagent --approve auto Write up.")
    lab.output(3).get_by_text("ZeroDivisionError").first.wait_for()
    lab.type_in(2, "  # Not saved.")
    content = "![Chart](plot:3.1)\n\n![Rows](table:3.1)"
    model.script(call("create_document", path="up.html", content=content), say("Written."))
    lab.type_in(4, " Now.")
    lab.command("notebook:run-cell")
    lab.card.becomes("Completed")
    told = model.requests[0].text
    for part in "paid orders", "# Not saved.", "(code, run as [2])", "in ratio", "is in cell 5 of":
        assert part in told
    page = (lab.server.root / "up.html").read_text()
    assert ("data:image/png" in page, "1.5" in page) == (True, True)
