"""A replay goes by what the recorded run read and changed."""

import re
from datetime import date

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_output
from support.notebook import ASK, SALES, command, runs
from support.scripted import call, python, say
from support.server import until

from xagent_jupyter.protocol.record.compare import digest
from xagent_jupyter.protocol.record.loose import wiped
from xagent_jupyter.protocol.record.mime import RECORD

REPLAYED = [(True, "completed", "It is 7.")]
OTHER = SALES.replace("4", "5")
PIXEL = b"\x89PNG\r\n\x1a\n" + bytes(20)
FIT = """
import numpy as np, statsmodels.api as sm
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
x = np.arange(40.0).reshape(20, 2) ** [1, 0.5]; y = x[:, 0] + np.sin(x[:, 1])
search = GridSearchCV(Ridge(), {'alpha': [0.1, 1.0, 10.0]}, cv=2).fit(x, y)
"""


def again(notebook, model):
    """Reset the kernel and run the cell. A model takes over at a difference."""
    model.script(say("Anew."))
    cell, task = notebook.restart().run()
    model.reset()
    remarks = [remark for remark in cell.record["remarks"] if remark["kind"] == "difference"]
    again.cell, again.task, again.diff = cell, task, "".join(r["diff"] for r in remarks)
    return " ".join(remark["text"] for remark in remarks)


def with_setup(setup):
    return [f"{setup}\n%xagent --approve auto What is the total?"]


@pytest.mark.parametrize(
    "code",
    [
        "print(f'Mean runtime: {df.sales.mean() * 30}')",
        "import logging; logging.warning('%d are large', (df.sales > 4).sum())",
        "pd.concat([df.head(1)] * 50 + [df] + [df.head(1)] * 50)",
        "total = df.sales.sum()",
        "def get(): return df\ntotal = get().sales.sum()",
        "%time total = df.sales.sum()",
    ],
)
def test_changed_data_is_a_difference_whatever_the_step_shows(model, record, code):
    notebook = record(python(code))
    notebook.csv.write_text(OTHER)
    assert again(notebook, model) == "`df`: values in `sales`."
    assert runs(again.cell) == [(False, "completed", "Anew.")]


@pytest.mark.parametrize(
    ("code", "name", "old", "new"),
    [
        ("t = open('a.txt').read()", "a.txt", "1", "2"),
        (
            "import helpers; t = helpers.rate()",
            "helpers.py",
            "rate = lambda: 1",
            "rate = lambda: 22",
        ),
        ("import polars as pl; t = pl.read_csv('a' + '.csv')", "a.csv", "a\n1\n", "a\n2\n"),
    ],
)
def test_a_file_or_module_that_python_read_is_named(model, record, code, name, old, new):
    setup = f"import os\nif not os.path.exists({name!r}): open({name!r}, 'w').write({old!r})"
    notebook = record(python(code), sources=with_setup(setup))
    assert again(notebook, model) == ""
    notebook.path.with_name(name).write_text(new)
    assert again(notebook, model) == f"`{name}` has changed."


HELPERS = "D = open('sales.csv').read()\ndef text(): return D\ndef size(): return len(text())"


@pytest.mark.parametrize(
    ("setup", "code", "name"),
    [
        ("pick = min if df.sales[1] == 4 else max", "t = pick(1, 2)", "pick"),
        ("import polars as pl", "%%time\nt = pl.read_csv('sales.csv')", "sales.csv"),
        ("from pyarrow import csv", "t = csv.read_csv(input_file='sales.csv')", "sales.csv"),
        (f"open('h.py', 'w').write({HELPERS!r}); import h", "t = h.size()", "h.D"),
        (
            "import statsmodels.formula.api as smf; w = df.sales.values",
            "t = smf.ols('y ~ w', pd.DataFrame({'y': [1.0, 2]})).fit()",
            "w",
        ),
    ],
)
def test_what_code_reads_indirectly_is_an_input(model, record, setup, code, name):
    notebook = record(python(code), sources=with_setup(setup))
    assert again(notebook, model) == ""
    notebook.csv.write_text(OTHER)
    assert again(notebook, model) == f"`{name}` has changed."


def test_a_file_that_a_pattern_now_finds_is_a_difference_and_another_file_is_not(model, record):
    notebook = record(python("import glob\nall = [pd.read_csv(f) for f in glob.glob('*.csv')]"))
    notebook.path.with_name("README.md").touch()
    assert again(notebook, model) == ""
    notebook.path.with_name("more.csv").write_text(SALES)
    assert again(notebook, model) == "`more.csv` is new."


def test_an_attachment_is_read_anew_and_kept_once(model, record, server):
    def respond(request):
        upload = re.search(r"attached the file (\S+)", request.text)[1]
        return say("It is 7.") if request.results else python(f"t = open({upload!r}).read()")

    model.respond = respond
    notebook = record(sources=["%xagent --approve auto --attach sales.csv Go."])
    model.reset()
    assert again(notebook, model) == ""
    assert [p.name for p in server.data.glob(f"workspaces/{again.task.id}/uploads/*")] == [
        "sales.csv"
    ]
    notebook.csv.write_text(OTHER)
    assert again(notebook, model) == "`uploads/sales.csv` has changed."


def test_an_image_that_was_read_is_an_input(model, record):
    setup = f"import os\nif not os.path.exists('a.png'): open('a.png', 'wb').write({PIXEL!r})"
    notebook = record(call("read_file", path="a.png"), sources=with_setup(setup))
    notebook.path.with_name("a.png").write_bytes(PIXEL + b"1")
    assert again(notebook, model) == "`a.png` has changed."


@pytest.mark.parametrize(
    "reading", [call("read_notebook"), call("read_file", path="analysis.ipynb")]
)
def test_the_cells_that_were_read_are_inputs_and_the_record_is_not(model, record, reading):
    def rewrite(source, output):
        book = notebook.read()
        book.cells[2].source, book.cells[2].outputs = source, [new_output("stream", text=output)]
        nbformat.write(book, notebook.path)

    notebook = record(sources=[ASK, "print(1)"])
    rewrite("print(1)", "Mean runtime: 1.0")
    model.script(reading, say("It is 7."))
    notebook.run()
    book = notebook.read()
    book.cells.append(new_code_cell("later = 1"))
    nbformat.write(book, notebook.path)
    assert again(notebook, model) == ""
    rewrite("print(1)", "Mean runtime: 2.0")
    assert again(notebook, model) == "The output of cell 3 has changed."

    model.script(reading, say("It is 7."))
    notebook.run()
    rewrite("print(22)", "Mean runtime: 2.0")
    model.script(say("Anew."))
    notebook.restart().run()
    assert "print(22)" in model.requests[-1].results[0]  # The model gets today's cells.


@pytest.mark.parametrize(
    "replies",
    [
        [
            call("read_file", path="notes.txt"),
            call("edit_file", path="notes.txt", old="one", new="two"),
            call("edit_file", path="notes.txt", old="two", new="three"),
        ],
        [call("list_files"), call("write_file", path="out/new.txt", content="x")],
        [python("import os; print(os.listdir())"), python("df.to_csv('all.txt')")],
        [call("search_files", text="sales"), call("write_file", path="new.txt", content="sales")],
        [python("t = open('notes.txt').read(); print(t); open('notes.txt', 'w').write(t * 2)")],
        [python("import os; os.rename('notes.txt', 'moved.txt')")],
        [python("open('log.txt', 'a').write('x'); open('log.txt').read()")],
        [
            call("edit_file", path="notes.txt", old="one", new="two"),
            python("open('notes.txt').read()"),
            call("edit_file", path="notes.txt", old="two", new="three"),
        ],
        [python("df.to_excel('a.xlsx')"), python("pd.read_excel('a.xlsx')")],
    ],
    ids=["edit", "list", "listdir", "search", "rewrite", "move", "append", "between", "workbook"],
)
def test_a_runs_own_work_is_no_change_and_undo_works_after_its_replay(model, record, replies):
    def files():
        found = (path for path in notebook.path.parent.rglob("*.txt") if path.is_file())
        return {path.name: path.read_text() for path in found}

    notebook = record(sources=[ASK])
    notebook.path.with_name("notes.txt").write_text("one")
    model.script(*replies, say("It is 7."))
    notebook.run()
    left = files()
    for _ in range(2):
        assert (again(notebook, model), runs(again.cell), files()) == ("", REPLAYED, left)
    undone = again.task.server.json("POST", f"{again.task.path}/undo", json={})
    assert (undone["skipped"], undone["cannot"], files()) == ([], [], {"notes.txt": "one"})


@pytest.mark.parametrize(
    ("setup", "code"),
    [
        ("", FIT + "import time; time.sleep(1); print(sm.OLS(y, x).fit().summary())"),
        ("", FIT + "pd.DataFrame(search.cv_results_)"),
        (FIT, "print(search.cv_results_['mean_fit_time'], search.best_score_)"),
        ("", "import polars as pl\npl.DataFrame({'k': list('abcdefgh')}).group_by('k').len()"),
    ],
    ids=["ols", "search", "own search", "polars"],
)
def test_clocks_timings_and_order_are_overlooked_and_the_card_says_so(model, record, setup, code):
    notebook = record(python(code), sources=with_setup(setup))
    assert (again(notebook, model), runs(again.cell)) == ("", REPLAYED)
    assert "overlooked" in again.cell.record["remarks"][0]["text"]


def test_a_timing_with_fewer_digits_is_overlooked_too():
    texts = [wiped(str(np.array(t)), date.today(), t) for t in ([0.125, 0.25], [0.125, 0.375])]
    assert texts[0] == texts[1]


def test_nothing_is_overlooked_beside_an_input_that_was_not_checked(model, record):
    setup = "import sqlite3, time; con = sqlite3.connect(':memory:')"
    notebook = record(python("con.execute('select 1').fetchall()"), sources=with_setup(setup))
    assert (again(notebook, model), runs(again.cell)) == ("", REPLAYED)
    assert again.cell.record["runs"][0]["caveats"][0].startswith("Not checked: `con`")

    model.script(python("con.execute('select 1'); print('Elapsed:', time.time())"), say("It is 7."))
    notebook.run()
    assert "gave a result that differs" in again(notebook, model)


def test_unseeded_numbers_are_a_difference(model, record):
    notebook = record(python("import random; print(random.random())"))
    assert "gave a result that differs" in again(notebook, model)


@pytest.mark.parametrize("later", ["5", "df.head(1)"])
def test_a_word_of_the_answer_is_not_a_variable(model, record, later):
    notebook = record()
    notebook.kernel.run(f"result = total = {later}")
    model.script(python("total = df.sales.sum(); total"), say("The result is 7."))
    notebook.run()
    assert again(notebook, model) == ""


def test_a_changed_row_deep_in_the_output_is_shown(model, record):
    code = "for n in range(3000): print(n, df.sales[1] if n == 1499 else 0)"
    notebook = record(python(code))
    notebook.csv.write_text(OTHER)
    assert "first differs in line 1,500" in again(notebook, model)
    assert again.diff == "@@ -1500 +1500 @@\n+1499 5"


@pytest.mark.parametrize(
    "writing", [call("write_file", path="notes.md", content="x"), python("df.to_csv('notes.md')")]
)
def test_a_replay_never_overwrites_a_later_edit_unasked(model, record, server, writing):
    notebook = record(writing)
    (notes := notebook.path.with_name("notes.md")).write_text("mine")
    cell, task = notebook.restart().submit()
    assert "later edits of notes.md" in task.wait("waiting_for_user")["approvals"][0]["title"]
    task.decide(allow=False)
    cell.wait()
    done = command("replay", notebook.path, "--approve", "bypass")
    assert (done.returncode, "edited since: notes.md" in done.stdout) == (1, True)
    assert notes.read_text() == "mine"


def test_an_edit_between_two_turns_is_not_overwritten_unasked(model, record):
    notebook = record(call("write_file", path="notes.md", content="one"))
    (notes := notebook.path.with_name("notes.md")).write_text("one, and mine")
    model.script(call("edit_file", path="notes.md", old="one", new="two"), say("Done."))
    record.task.say("Change it.")
    record.task.until(lambda detail: detail["answer"] == "Done.")
    cell, task = notebook.restart().submit()
    approvals = task.wait("waiting_for_user", "completed", "failed")["approvals"]
    assert notes.read_text() == "two, and mine"
    assert "later edits of notes.md" in approvals[0]["title"]
    task.decide(allow=False)
    cell.wait()


def test_a_folder_that_the_run_moved_is_moved_to_the_same_place_again(model, record):
    notebook = record(sources=[ASK])
    (folder := notebook.path.parent / "raw").mkdir()
    (folder / "a.txt").write_text("one")
    model.script(python("import shutil; shutil.move('raw', 'done');"), say("It is 7."))
    notebook.run()
    for _ in range(2):
        assert (again(notebook, model), runs(again.cell)) == ("", REPLAYED)
        assert list(folder.parent.rglob("*.txt")) == [folder.parent / "done/a.txt"]
    again.task.server.json("POST", f"{again.task.path}/undo", json={})
    assert list(folder.parent.rglob("*.txt")) == [folder / "a.txt"]


@pytest.mark.parametrize(
    "make",
    [
        "os.mkdir('out')",
        "os.makedirs('out/a/b')",
        "pathlib.Path('out/a').mkdir(parents=True)",
        "os.makedirs('raw', exist_ok=True); shutil.copytree('raw', 'out')",
    ],
)
def test_code_that_needs_a_new_folder_replays_and_loses_nothing(model, record, make):
    notebook = record(python(f"import os, pathlib, shutil; {make}; df.to_csv('out/all.csv')"))
    table = (file := notebook.path.parent / "out/all.csv").read_text()
    for _ in range(2):
        assert (again(notebook, model), runs(again.cell)) == ("", REPLAYED)
        assert file.read_text() == table
    notebook.csv.write_text(OTHER)
    assert "`df`" in again(notebook, model)
    assert file.read_text() == table


def test_a_moved_folder_with_no_backup_is_not_removed_for_a_replay(model, record):
    notebook = record(sources=[ASK])
    (folder := notebook.path.parent / "raw").mkdir()
    (folder / "a.txt").write_text("one")
    notebook.kernel.run("from xagent_jupyter.protocol import limits; limits.BACKUP_BYTES = 1")
    model.script(python("import shutil; shutil.move('raw', 'done');"), say("It is 7."))
    notebook.run()
    again(notebook, model)
    assert [path.read_text() for path in folder.parent.rglob("a.txt")] == ["one"]


def test_a_replay_that_removes_a_file_of_the_users_says_so(model, record):
    code = (
        "import os, shutil, uuid; shutil.rmtree('out', ignore_errors=True); os.mkdir('out')\n"
        "df.to_csv(f'out/{uuid.uuid4()}.csv')"
    )
    notebook = record(python(code))
    for _ in range(2):
        assert (again(notebook, model), runs(again.cell)) == ("", REPLAYED)
    (mine := notebook.path.parent / "out/mine.txt").write_text("mine")
    assert "`out/mine.txt`, which the recorded run left alone" in again(notebook, model)
    again.task.server.json("POST", f"{again.task.path}/undo", json={})
    assert mine.read_text() == "mine"


def test_a_file_that_the_next_cell_changed_is_not_the_users_edit(model, record):
    sources = [ASK, "%xagent --approve auto Shorter."]
    notebook = record(call("write_file", path="notes.md", content="one"), sources=sources)
    model.script(call("edit_file", path="notes.md", old="one", new="1"), say("Done."))
    notebook.run(2)
    assert (again(notebook, model), notebook.run(2)[0].record["runs"][0]["replayed"]) == ("", True)
    assert notebook.path.with_name("notes.md").read_text() == "1"


def test_a_change_in_place_is_never_made_twice_on_another_machine(record, elsewhere):
    code = "t = pd.read_csv('sales.csv'); t['sales'] *= 2; t.to_csv('sales.csv', index=False)"
    notebook = record(python(code)).copy_to(elsewhere)
    doubled = notebook.csv.read_text()
    assert "no copy here of what it read" in notebook.restart().submit()[0].wait().error
    assert notebook.csv.read_text() == doubled


@pytest.mark.parametrize("together", [True, False])
def test_a_change_that_a_cell_above_loads_again_is_not_made_twice(model, record, together):
    steps = "df['sales'] *= 2", "df.to_csv('sales.csv', index=False)"
    notebook = record(python("\n".join(steps)) if together else python(steps[0]) + python(steps[1]))
    doubled = notebook.csv.read_text()
    assert (again(notebook, model), notebook.csv.read_text()) == (
        "`df`: values in `sales`.",
        doubled,
    )


def test_a_rerun_marks_the_old_answer_and_one_request_updates_it(model, record, server):
    steps = python("df['sales'] *= 2"), say("It was 14.") + python("int(df.sales.sum())")
    notebook = record(*steps)
    notebook.csv.write_text(OTHER)
    cell, task = notebook.restart().submit(source=ASK.replace("auto", "auto --rerun"))
    notebook.save({1: cell.wait()})
    (run,) = cell.record["runs"]
    assert (run["replayed"], run["superseded"]) == (False, ["`df`: values in `sales`"])
    assert (task.calls()[1]["outputs"][0]["text"], model.requests) == ("16", [])
    assert "It was 14" not in str(cell.record)
    assert "Out of date" in notebook.read().cells[1].outputs[0].data["text/html"]

    model.script(say("It is 16."))
    task.send("update_answer")
    task.until(lambda detail: detail["answer"] == "It is 16.")
    assert (len(model.requests), model.requests[0].tools) == (1, [])
    assert task.post("update_answer").status_code == 409
    notebook.save({1: cell})
    assert (again(notebook, model), runs(again.cell)) == ("", [(True, "completed", "It is 16.")])
    assert again.cell.record["runs"][0]["out_of_date"] == ""


@pytest.mark.parametrize("saved", [True, False])
def test_the_model_that_updates_an_answer_is_not_shown_the_old_one(model, record, saved):
    notebook = record(python("int(df.sales.sum())"), answer="It is seven.")
    notebook.csv.write_text(OTHER)
    cell, task = notebook.restart().submit(source=ASK.replace("auto", "auto --rerun"))
    cell.wait()
    if saved:
        notebook.save({1: cell})
    model.script(say("It is 8."))
    task.send("update_answer")
    task.until(lambda detail: detail["answer"] == "It is 8.")
    assert "seven" not in model.requests[0].text


def test_a_rerun_after_a_difference_does_not_apply_a_step_twice(record, elsewhere):
    elsewhere.json("PATCH", "api/chat/settings", json={"approval_mode": "bypass"})
    notebook = record(python("df['sales'] *= 2"), python("int(df.sales.sum())")).copy_to(elsewhere)
    notebook.csv.write_text(OTHER)
    assert notebook.restart().run()[0].record["runs"][0]["differs"]
    cell, task = notebook.submit(source=ASK.replace("auto", "auto --rerun"))
    assert (cell.wait().status, task.calls()[1]["outputs"][0]["text"]) == ("ok", "16")


def test_the_command_line_makes_this_months_tables_month_after_month(model, record):
    notebook = record(python("df.assign(twice=df.sales * 2).to_csv('table.csv', index=False)"))
    for sales in "5", "6":
        notebook.csv.write_text(SALES.replace("4", sales))
        done = command("replay", notebook.path, "--approve", "auto", "--rerun")
        assert (done.returncode, "Out of date" in done.stdout) == (0, True), done.stdout
        assert notebook.path.with_name("table.csv").read_text().endswith(f"{2 * int(sales)}\n")
    assert model.requests == []


def test_a_record_without_inputs_overlooks_no_figure_and_says_so(model, record, elsewhere):
    def as_first_release(saved):
        saved["format"] = 1
        for row in saved["view"]["calls"]:
            text = re.sub(r"\d+\.\d+", "…", row["outputs"][0]["text"].strip())
            row["digest"] = digest(text)
            for name in "inputs", "effects", "loose", "grid":
                row.pop(name, None)

    elsewhere.json("PATCH", "api/chat/settings", json={"approval_mode": "bypass"})
    notebook = record(python("print(f'Mean runtime: {df.sales.mean()}')")).copy_to(elsewhere)
    notebook.change(as_first_release)
    kept = notebook.path.read_bytes()
    cell, _ = notebook.restart().run()
    assert "inputs were not recorded" in cell.record["runs"][0]["caveats"][0]
    notebook.path.write_bytes(kept)
    notebook.csv.write_text(OTHER)
    assert "differs from the record" in notebook.restart().run()[0].error


def test_a_later_cell_puts_a_run_out_of_date_until_its_inputs_are_back(model, record):
    def outdated():
        return record.task.get()["runs"][0]["outdated"]

    code = "df['sales'] += 1; rate * len(open('sales.csv').read())"
    notebook = record(python(code), sources=with_setup("rate = 2; alias = df"))
    for cell, expected in [
        ("print(df, rate); other = df.copy(); other['sales'] = 0", []),
        ("alias.loc[0, 'sales'] = 9", ["`df`: 1 value in `sales`"]),
        ("df.loc[0, 'sales'] = 4; rate = 3", ["`rate`: 2 → 3"]),
        ("rate = 2; open('sales.csv', 'a').write('W,1')", ["`sales.csv` has changed"]),
        ("del df", ["`df` is missing", "`sales.csv` has changed"]),
    ]:
        notebook.kernel.run(cell)
        until(lambda expected=expected: outdated() == expected, 10)
    saved = record.task.server.json("GET", f"{record.task.path}/record")
    assert "Out of date" in saved["text/plain"]
    assert saved[RECORD]["view"]["runs"][0]["replayed"] is False
