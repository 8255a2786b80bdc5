import nbformat
import pytest
from bs4 import BeautifulSoup
from nbconvert import HTMLExporter, MarkdownExporter
from support.scripted import python, say

CODE = """# Draw it
import matplotlib.pyplot as plt, pandas as pd

display(pd.DataFrame({"<i>": [1234]}))
plt.plot([1]);"""


def save(server, data, *others):
    cell = nbformat.v4.new_code_cell("%xagent Go.")
    cell.outputs = [nbformat.v4.new_output("display_data", data), *others]
    content = nbformat.v4.new_notebook(cells=[cell])
    server.json("PUT", "api/contents/saved.ipynb", json={"type": "notebook", "content": content})
    return nbformat.read(server.root / "saved.ipynb", 4)


def test_a_saved_notebook_holds_the_finished_run_and_no_widget(model, server, kernel):
    model.script(python(CODE), say("The **answer**.\n\n- one\n- two"))
    cell, task = kernel.agent("%xagent Go.")
    as_first_shown = cell.displays[0]["data"]
    task.decide()
    cell.wait()

    notebook = save(server, as_first_shown)
    assert "widget-view" not in str(notebook)
    for exporter in HTMLExporter, MarkdownExporter:
        page = BeautifulSoup(exporter().from_notebook_node(notebook)[0], "html.parser")
        assert page.summary.text == "1. Draw it · Done"
        assert page.details.pre.text == CODE
        assert "allowed by the user" in page.details.text
        assert [cell.text for cell in page.table.find_all(["th", "td"])] == ["", "<i>", "0", "1234"]
        assert page.img["src"].startswith("data:image/png;base64,")
        assert "answer" in [strong.text for strong in page.find_all("strong")]


def test_a_saved_cell_keeps_the_error_of_its_run_only_until_the_task_goes_on(model, server, kernel):
    model.script(python("1"), python("2"), say("Done."))  # Each takes 1,100 tokens.
    cell, task = kernel.agent("%xagent --approve auto --max-tokens 2000 Go.")
    name, _, raised = cell.wait().error.partition(": ")
    assert raised.startswith("Incomplete")

    def kept(message):
        error = nbformat.v4.new_output("error", ename=name, evalue=message, traceback=[])
        return error in save(server, cell.displays[0]["data"], error).cells[0].outputs

    assert kept(raised)
    task.send("resume")
    task.wait("completed")
    assert not kept(raised)
    assert kept("There is no earlier task to continue.")


@pytest.mark.parametrize(
    "record",
    [{"format": 1, "view": {"head": {"task_id": "elsewhere", "first_turn": 1}}}, {"view": []}, "x"],
)
def test_a_record_that_this_server_does_not_know_is_saved_as_it_came(server, record):
    data = {"application/vnd.xagent.task+json": record, "text/html": "<p>Theirs</p>"}
    assert save(server, data).cells[0].outputs[0].data == data


def test_nothing_in_a_saved_run_is_active_content(model, server):
    hostile = (
        '<img src=x onerror="alert(1)"> <script>1</script> [a](javascript:alert(1)) '
        "![b](https://example.invalid/b.png) <a href='data:text/html,x'>c</a>"
    )
    model.script(say(hostile) + python(f"# {hostile}"), say(hostile))
    task = server.task(hostile)
    task.decide(allow=False, reason=hostile)
    task.wait("completed")
    page = BeautifulSoup(server.json("GET", f"{task.path}/record")["text/html"], "html.parser")
    assert page.find_all(["img", "script"]) == []
    assert {link["href"] for link in page.find_all("a")} == {"https://example.invalid/b.png"}
