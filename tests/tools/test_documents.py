import sys
from datetime import datetime
from pathlib import Path, PurePosixPath
from uuid import uuid4

import docx
import nbformat
import openpyxl
import pandas
import pytest
from support.scripted import call, python, say
from support.server import printed

from xagent_jupyter.kernel.execution.displays import convert
from xagent_jupyter.protocol.outputs import Table
from xagent_jupyter.tools import ToolError
from xagent_jupyter.tools.documents import tables
from xagent_jupyter.tools.documents.create import _check_format
from xagent_jupyter.tools.documents.project import plant
from xagent_jupyter.tools.documents.values import typed

SHOW = """# Show the sales
import matplotlib.pyplot as plt, pandas as pd
sales = pd.DataFrame({
    "shop_id": ["007", "120"], "note": ["=1+1", "<b>a|b</b> *c*"], "total": [1.5, -20.25]
})
display(sales)
sales.plot.bar(y="total")
plt.show()
"""
ROWS = [["shop_id", "note", "total"], ["007", "=1+1", "1.50"], ["120", "<b>a|b</b> *c*", "-20.25"]]
REPORT = """# Sales

Up **a lot**, see [the site](https://example.org/a). <script>alert(1)</script> and $a<b$.
![By shop](table:1)
![Totals](plot:last)

1. One
   - Inner

```python
print("<b>", "![no](plot:9)")
```

1. Again
"""


@pytest.fixture
def folder(server):
    return server.root / uuid4().hex


@pytest.fixture
def start(server, kernel, model):
    def start(*replies, approve="auto"):
        model.script(*replies, say("Done."))
        return server.task(kernel_id=kernel.id, approve=approve)

    return start


@pytest.fixture
def make(start, folder):
    """The file, or else the error."""

    def make(name, content, code=None):
        path = folder / name
        before = [python(code)] if code else []
        task = start(*before, call("create_document", path=str(path), content=content))
        task.wait("completed")
        made = task.calls()[-1]
        assert path.exists() == (made["status"] == "done")
        return path if path.exists() else printed(made)

    return make


def approval(task):
    return task.until(lambda detail: detail["approvals"])["approvals"][0]


def listed(task):
    files = task.server.json("GET", f"api/chat/workspace/{task.id}/output")["files"]
    return [task.server.http.get(file["url"]).text for file in files]


def test_markdown_keeps_its_source_and_holds_the_plot(make):
    text = make("a.md", REPORT, SHOW).read_text()
    assert "**By shop**\n\n| shop_id | note | total |\n" in text
    assert "![Totals](data:image/png;base64,iVBOR" in text
    assert r"\<script>alert(1)\</script> and $a<b$." in text
    assert text.endswith(REPORT[REPORT.index("1. One") :])


def test_html_is_one_page_in_which_text_stays_text(make):
    page = make("a.html", REPORT, SHOW).read_text()
    assert "<title>Sales</title>" in page
    assert '<img src="data:image/png;base64,' in page
    assert "<td>&lt;b&gt;a|b&lt;/b&gt; *c*</td>" in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_word_has_real_styles_tables_links_and_pictures(make):
    word = docx.Document(make("a.docx", REPORT, SHOW))
    assert [[cell.text for cell in row.cells] for row in word.tables[0].rows] == ROWS
    assert len(word.inline_shapes) == 1
    assert word.paragraphs[1].hyperlinks[0].url == "https://example.org/a"
    assert [(p.style.name, p.text[:8]) for p in word.paragraphs if p.text] == [
        ("Heading 1", "Sales"),
        ("Normal", "Up a lot"),
        ("Caption", "By shop"),
        ("Caption", "Totals"),
        ("List Number", "One"),
        ("List Bullet 2", "Inner"),
        ("Code", 'print("<'),
        ("List Number", "Again"),
    ]
    numbered = [p._p.pPr.numPr.numId.val for p in word.paragraphs if p.style.name == "List Number"]
    assert len(set(numbered)) == 2


def test_word_gets_the_xml_that_python_docx_has_no_method_for(make):
    text = "| a |\n|-|\n| [1](https://c.example) |\n\n![By shop](table:1)\n\n![Totals](plot:1)"
    body = docx.Document(make("a.docx", text, SHOW)).element.body
    assert len(body.xpath("w:tbl/w:tr[1]/w:trPr/w:tblHeader")) == 2
    assert body.xpath("w:tbl/w:tblPr/w:tblLook/@w:firstColumn") == ["0", "0"]
    assert body.xpath("w:tbl//w:p/w:hyperlink/w:r/w:t/text()") == ["1"]
    assert body.xpath(".//wp:docPr/@descr") == ["Totals"]


def test_excel_has_numbers_but_no_formulas(make):
    book = openpyxl.load_workbook(make("a.xlsx", REPORT + "\n=SUM(A1)", SHOW))
    assert book.sheetnames == ["Notes", "By shop"]
    assert list(book["By shop"].values) == [
        ("shop_id", "note", "total"),
        ("007", "=1+1", 1.5),
        ("120", "<b>a|b</b> *c*", -20.25),
    ]
    assert len(book["Notes"]._images) == 1
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]


def test_sheets_get_names_that_excel_accepts(make):
    table = f"## Q1/Q2: {'x' * 40}\n\n| a |\n|---|\n| 1 |\n\n"
    names = openpyxl.load_workbook(make("a.xlsx", table * 2)).sheetnames
    assert names == ["Notes", "Q1 Q2 " + "x" * 25, "Q1 Q2 " + "x" * 23 + " 2"]


def test_a_workbook_keeps_long_captions_links_and_the_numbers_of_a_list(make):
    caption, table = (
        "Revenue by region in thousands of euros",
        "| a |\n|-|\n| [b](https://c.example) |",
    )
    book = openpyxl.load_workbook(make("a.xlsx", f"**{caption}**\n\n{table}"))
    assert [sheet["A1"].value for sheet in book] == [caption, "a"]
    assert book.worksheets[1]["A2"].value == "b (https://c.example)"
    assert openpyxl.load_workbook(make("b.xlsx", f"# Sales\n{table}")).sheetnames == ["Sales"]
    notes = openpyxl.load_workbook(make("c.xlsx", "1. a\n1. b&#12;c")).active
    assert list(notes.values) == [("1. a",), ("2. b c",)]


def test_a_caption_in_word_keeps_its_link(make):
    word = docx.Document(make("a.docx", "**From [here](https://c.example)**\n\n| a |\n|-|\n| 1 |"))
    caption = word.paragraphs[0]
    assert (caption.style.name, caption.hyperlinks[0].url) == ("Caption", "https://c.example")


def test_an_image_that_word_cannot_take_is_named(make, folder):
    folder.mkdir()
    (folder / "a.jpg").write_bytes(b"\xff\xd8\xff\xdb" + bytes(40))
    assert '"Map" cannot go into' in make("a.docx", f"![Map]({folder.name}/a.jpg)")


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (["1,200", "-3", "1.5e-03", "50%", "$2.50", "NaN"], [1200, -3, 0.0015, 0.5, 2.5, None]),
        (["2024-02-29", "2023-02-29"], [datetime(2024, 2, 29), "2023-02-29"]),
        (["12", "007"], None),
        (["12", "4111111111111111"], None),
        (["12", "12,345,678,901,234,567"], None),
        (["12", "01.10"], None),
        (["None", "Some", "3"], ["None", "Some", 3]),
        (["None", "None"], None),
        (["+15550100", "12E3", "1,23", "1_000", "inf", "None", "@a"], None),
    ],
)
def test_only_what_is_plainly_a_number_or_a_date_becomes_one(column, values):
    assert [value for value, _ in typed(column)] == (values or column)


def test_a_notebook_has_code_cells_and_attachments(make):
    notebook = nbformat.read(make("a.ipynb", REPORT, SHOW), 4)
    nbformat.validate(notebook)
    text, code, rest = notebook.cells
    assert (code.cell_type, code.source) == ("code", 'print("<b>", "![no](plot:9)")')
    assert "![Totals](attachment:picture-1.png)" in text.source
    assert (list(text.attachments), rest.source) == (["picture-1.png"], "1. Again")


def test_text_reads_the_same_when_a_code_cell_has_split_it(make):
    content = (
        "1.  Load\n\n    ```py\n    x\n    ```\n\n    [See][r]\n2.  Run\n```py\ny\n```\n[r]: a.csv"
    )
    cells = nbformat.read(make("a.ipynb", content), 4).cells
    sources = ["1.  Load", "x", "[See][r]\n\n2.  Run\n\n[r]: <a.csv>", "y", "[r]: a.csv"]
    assert [cell.source for cell in cells] == sources


def test_merged_headings_are_spelled_out_even_inside_a_list(make):
    code = (
        "import pandas as pd\n"
        "pd.DataFrame({'k': ['a', 'a'], 'j': ['x', 'y'], 'v': [1, 2]})"
        ".groupby(['k', 'j']).agg(['min', 'max'])"
    )
    book = openpyxl.load_workbook(make("a.xlsx", "- See ![](table:1) here.", code))
    rows = [("k", "j", "v min", "v max"), ("a", "x", 1, 1), ("a", "y", 2, 2)]
    assert list(book["Table 1"].values) == rows


def test_a_total_takes_no_label_from_its_neighbour():
    labels = pandas.MultiIndex.from_tuples([("a", "x", "p"), ("a", "x", "q"), ("All", "", "")])
    html = pandas.DataFrame(0, labels, labels).to_html()
    names, *body = tables.cells(convert({"text/html": html}))
    assert names[3:] == ["a x p", "a x q", "All"]
    assert [tuple(row[:3]) for row in body] == list(labels)


def test_a_table_that_polars_cut_is_known_too():
    assert tables.is_cut(Table("", [["a"]], [["1"], ["…"], ["99"]]))


def test_an_image_file_is_copied_in(make, folder):
    code = f"import PIL.Image\nPIL.Image.new('RGB', (9, 9)).save('{folder.name} a.jpg')"
    page = make("a.html", f"![](<{folder.name} a.jpg>)", code).read_text()
    assert "data:image/jpeg;base64," in page


@pytest.mark.parametrize("shape", [(100, 2), (2, 100)])
def test_a_table_that_pandas_cut_is_refused(make, shape):
    code = f"import numpy as np, pandas as pd\npd.DataFrame(np.zeros({shape}))"
    assert make("a.md", "![](table:1)", code).startswith("table:1 is not whole")


def test_an_unknown_reference_lists_those_there_are(make):
    error = make("a.md", "![](plot:2)", SHOW)
    assert 'table:1 from "Show the sales"; plot:1 from "Show the sales"' in error


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.pdf", "Hi", "must end in one of"),
        ("a.html", "![](https://example.invalid/a.png)", "An image must be"),
        ("a.md", "![a][b]\n\n[b]: https://example.invalid/a.png", "Write the image"),
        ("a.md", "[a](JaVa&#115;cript:alert(1))", "A link must be"),
        ("a.docx", "[a][b]\n\n[b]: file:///a", "A link must be"),
        ("a.docx", "[a](//host/share)", "A link must be"),
        ("a.xlsx", "> | a | b |\n> |-|-|\n> | `x|y` | 1 |", "more cells than"),
        ("a.md", "> " * 20 + "<img src=x>", "nested too deeply"),
        ("a.md", "# ![](plot:1)", "on a line of its own"),
    ],
)
def test_what_cannot_be_made_safely_is_refused(make, name, content, words):
    assert words in make(name, content)


def test_a_missing_library_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(ToolError, match=r"pip install 'xagent-jupyter\[documents\]'"):
        _check_format(Path("a.docx"))


def test_the_approval_shows_a_replacement_and_can_be_edited(start, folder):
    folder.mkdir()
    (folder / "a.md").write_text("Old")
    task = start(call("create_document", path=f"{folder.name}/a.md", content="New"), approve="ask")
    (shown,) = approval(task)["shown"]
    assert (shown["label"], shown["text"]) == (f"{folder.name}/a.md (replaces the file)", "New")
    task.decide(edited="Mine")
    task.wait("completed")
    assert listed(task) == ["Mine\n"]


def project(folder, *names):
    files = [{"path": name, "content": f"In {name}"} for name in names]
    return call("create_project", path=folder.name, files=files)


def test_a_project_is_one_approval_that_shows_every_file(start, folder):
    task = start(project(folder, "README.md", "src/a.py"), approve="ask")
    assert [shown["text"] for shown in approval(task)["shown"]] == ["In README.md", "In src/a.py"]
    assert not folder.exists()
    task.decide()
    task.wait("completed")
    assert listed(task) == ["In README.md", "In src/a.py"]


@pytest.mark.parametrize("name", ["../b", "c/../../b", "..\\b", "{root}/b", "C:b", "", "a", "a/b"])
def test_a_project_with_a_bad_entry_is_not_begun(start, folder, name):
    task = start(project(folder, "a", name.format(root=folder.parent)))
    task.wait("completed")
    assert task.statuses() == ["error"]
    assert not (folder.exists() or (folder.parent / "b").exists())


def test_a_folder_that_appears_during_the_approval_is_left_alone(start, folder):
    task = start(project(folder, "a"), approve="ask")
    approval(task)
    folder.mkdir()
    task.decide()
    task.wait("completed")
    assert "already exists" in printed(task.calls()[0])
    assert not list(folder.iterdir())


def test_a_project_that_fails_at_the_last_moment_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/a").write_text("Theirs")
    with pytest.raises(ToolError, match="already exists"):
        plant(tmp_path / "taken", {PurePosixPath("a"): "Ours", PurePosixPath("b"): ""})
    with pytest.raises(OSError, match="too long"):
        plant(tmp_path / "deep/new", {PurePosixPath("a"): "", PurePosixPath("b" * 999): ""})
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "taken"]
    assert (tmp_path / "taken/a").read_text() == "Theirs"
