"""What a model is told of the notebook above its cell."""

import json
import re
import subprocess
from datetime import date
from itertools import pairwise
from os.path import commonprefix

import nbformat
import pandas as pd
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from support.notebook import ASK, LOAD, SALES, Notebook, command, runs
from support.scripted import Gate, call, plan, python, say
from support.server import clean_environment, until

LONG = "Sales rose in the south. " * 40 + "Mind that the north has one row only."
CHART = python("# Chart\nshare = df.sales / 7\ndf.plot.bar()\ndf.assign(share=share)")
WRITE = "%%xagent --approve auto\nWrite this up."
REPORT = "# Report\n\n![Sales](plot:2.1)\n\n![Shares](table:2.1)"


def edit(notebook, how):
    book = notebook.read()
    how(book.cells)
    nbformat.write(book, notebook.path)


def ask(notebook, model, number, *replies):
    model.requests.clear()
    model.script(*replies, say("Done."))
    cell = notebook.kernel.submit(
        notebook.read().cells[number].source, cell_id=notebook.read().cells[number].id
    )
    notebook.save({number: cell.wait()})
    assert cell.status == "ok", cell.error
    return model.requests[0].text


def test_the_model_knows_the_cells_above_in_their_order_and_none_below(model, record):
    def more(cells):
        cells.insert(0, new_markdown_cell("Revenue means paid orders."))
        failed = new_code_cell("ratio()", execution_count=9)
        failed.outputs = [
            new_output("error", ename="E", evalue="no", traceback=["\x1b[31min ratio"])
        ]
        cells[3:3] = [
            new_code_cell("print(5)", outputs=[new_output("stream", text="five")]),
            failed,
        ]

    notebook = record(python("oops"), CHART, sources=[ASK, WRITE, "below = 1"], answer=LONG)
    edit(notebook, more)
    told = ask(notebook, model, 5)
    parts = [
        "## Cell 1 (markdown)\nRevenue means paid orders.",
        "## Cell 3 (code)\n%%xagent --approve auto\nWhat is the total?\nYou ran:\n# Chart",
        "[table:3.1]\n  region  sales     share",
        "[plot:3.1]",
        f"You answered:\n{LONG}",
        "## Cell 4 (code)\nprint(5)\nOutput:\nfive",
        "## Cell 5 (code, run as [9])\nratio()\nIt failed:\nin ratio",
        "The request is in cell 6 of 7.",
        f"Today is {date.today():%A, %Y-%m-%d}",
    ]
    assert [told.index(part) for part in parts] == sorted(told.index(part) for part in parts)
    assert not re.search("below = 1|oops|Also run", told)


def test_a_colleague_and_the_command_line_take_charts_from_the_saved_record(model, record, server):
    notebook = record(CHART, sources=[ASK, WRITE], answer=LONG)
    notebook.change(lambda saved: saved["view"]["head"].update(task_id="theirs"))
    notebook.restart()
    writing = call("create_document", path="report.html", content=REPORT)
    assert LONG in ask(notebook, model, 2, call("read_notebook", cell=2), writing)
    assert "image_url" in json.dumps(model.requests[1].messages)
    page = (report := notebook.path.with_name("report.html")).read_text()
    assert ("data:image/png" in page, "0.428571" in page) == (True, True)

    report.unlink()
    notebook.csv.write_text(SALES.replace("4", "9"))
    done = command("replay", notebook.path, "--approve", "auto", "--rerun")
    assert (done.returncode, "The output of cell 2 has changed" in done.stdout) == (0, True), (
        done.stdout
    )
    assert "1.285714" in report.read_text()


def test_runs_that_were_undone_or_are_out_of_date_are_marked(model, record):
    notebook = record(CHART, sources=[ASK, WRITE])
    notebook.kernel.run("df.loc[0, 'sales'] = 0")
    until(lambda: record.task.get()["runs"][0]["outdated"])
    told = ask(notebook, model, 2)
    assert "answer in cell 2 is out of date" in told
    assert "Also run in this kernel:\n- df.loc[0, 'sales'] = 0" in told
    record.task.server.json("POST", f"{record.task.path}/undo", json={})
    assert "has undone your work in cell 2" in ask(notebook, model, 2)


def test_a_long_notebook_keeps_its_opening_its_end_and_what_is_named(model, record):
    def grow(cells):
        body = "x = 1  # " + "padding " * 40
        cells[1:] = [
            new_code_cell(f"def step{n}():\n    {body}\n    return {n}") for n in range(500)
        ]
        cells.insert(0, new_markdown_cell("Rules. " * 200 + "The last rule."))
        cells.append(new_code_cell("%xagent Why does step7 differ from cell 200?"))

    notebook = record()
    edit(notebook, grow)
    told = ask(notebook, model, 502)
    assert len(told) < 32_768  # That is a quarter of the context, at four characters a token.
    for part in "The last rule.", "are left out.]", "return 499", "return 7\n", "return 197\n":
        assert part in told
    assert "step8(" not in told


def test_each_cells_request_begins_as_the_last_ones_did(model, record):
    notebook = record(sources=[f"%xagent --approve auto Step {n}." for n in range(6)])
    firsts = []
    for number in range(2, 7):
        ask(notebook, model, number, python(f"df['c{number}'] = {number}; v{number} = 1"))
        firsts.append(json.dumps([model.requests[0]["tools"], model.requests[0].messages]))
    for one, other in pairwise(firsts):
        assert len(commonprefix([one, other])) >= one.rindex("You answered")  # noqa: RUF071 (not paths)


def test_a_follow_up_is_told_only_what_has_changed(model, record):
    notebook = record()
    for change, expected in ("", 1), ("\n# A new line.", 2):
        edit(notebook, lambda cells, more=change: cells[0].update(source=cells[0].source + more))
        model.script(say(answer := f"Answer {expected}."))
        record.task.say("And?")
        record.task.until(lambda detail, answer=answer: detail["answer"] == answer)
        assert model.requests[-1].text.count("## Cell 1 ") == expected


def test_a_password_that_only_the_kernel_can_tell_is_hidden_with_its_output(model, record):
    source = "def connect(host, user, password): print(password)\nconnect('db', 'me', 'postgres')"
    notebook = record(sources=[ASK, "pass", "pass", WRITE])
    printed = [new_output("stream", text="postgres")]
    edit(notebook, lambda cells: cells[2].update(source=source.replace("print(password)", "pass")))
    edit(
        notebook,
        lambda cells: cells[3].update(source="pwd = 'postgres'; print(pwd)", outputs=printed),
    )
    for number in 2, 3:
        notebook.kernel.run(notebook.read().cells[number].source, cell_id=f"cell{number}")
    told = ask(notebook, model, 4, call("read_notebook"), call("read_notebook", cell=4))
    assert "connect('db', 'me'" in told
    assert "postgres" not in model.requests[-1].text


def test_a_figure_from_a_cell_above_makes_that_cell_an_input(model, record):
    def printing(text):
        edit(notebook, lambda cells: cells[1].update(outputs=[new_output("stream", text=text)]))

    def replay():
        model.reset()
        model.script(say("Anew."))
        return notebook.restart().submit(3)[0].wait()

    notebook = record()
    cells = [
        new_code_cell(s, id=f"cell{n}") for n, s in enumerate(["print(m)", "other = 1", ASK], 1)
    ]
    edit(notebook, lambda old: old.__setitem__(slice(1, None), cells))
    printing("margin 12.75")
    model.script(python("len(df)"), say("The margin is 12.75."))
    notebook.restart().run(3)
    edit(notebook, lambda cells: cells[2].update(source="other = 2"))
    assert runs(cell := replay()) == [(True, "completed", "The margin is 12.75.")]
    assert cell.record["replies"][-1]["figures"][0]["source"] == "message"
    printing("margin 13.25")
    assert replay().record["remarks"][0]["text"] == "The output of cell 2 has changed."


def test_old_plots_leave_the_request_in_rare_steps(model, server, kernel):
    kernel.run("import matplotlib.pyplot as plt")
    plots = [python(f"plt.figure(figsize=(1, 1)); plt.plot([0, {n}]);") for n in range(24)]
    model.script(*plots, call("read_result", id="c1"), say("Done."))
    kernel.run("%xagent --approve auto Draw.")
    counts = [json.dumps(request.messages).count("data:image") for request in model.requests]
    assert max(counts) == 10
    assert sum(later < earlier for earlier, later in pairwise(counts)) == 2
    assert counts[-1] == counts[-2] + 1


def test_an_earlier_cell_with_the_same_prompt_is_told_and_a_reworded_one_says_so(model, record):
    notebook = record(sources=[ASK, ASK, WRITE], answer="The first answer.")
    told = ask(notebook, model, 2)
    assert ("The first answer." in told, "When it was run" in told) == (True, False)
    edit(notebook, lambda cells: cells[1].update(source="%%xagent\nWhat is the median?"))
    assert "median?\nWhen it was run, it asked: What is the total?" in ask(notebook, model, 3)


def test_nbconvert_tells_each_cell_its_own_place_and_each_answer_under_its_cell(model, server):
    sources = [
        "%xagent Now describe it.",
        "%xagent describe it.",
        "%xagent describe it.",
        "z = 1\n%xagent Is z one?\nprint(z)",
        "%%xagent\nUse password='Zq01x9Kp7Lm01Wv' now.",
        "%%xagent --continue\nMore.",
        "%xagent Sum up.",
    ]
    notebook = Notebook.create(server, "converted", *sources, "below = 1")
    model.script(*(say(f"Answer {letter}.") for letter in "ABCDEFG"))
    run = ["jupyter", "nbconvert", "--to=notebook", "--execute", "--inplace", notebook.path]
    environment = clean_environment(notebook.path.parent / ".home") | model.environment
    subprocess.run(run, env=environment, check=True, capture_output=True)
    places = [re.findall(r"request is in cell (\d)", r.text)[-1:] for r in model.requests]
    assert places == [[number] for number in "2345678"]
    assert re.findall(r"Answer (\w)", model.requests[-1].text) == list("ABCDEF")
    assert not any("below = 1" in request.text for request in model.requests)
    model.reset()
    subprocess.run(run, env=environment, check=True, capture_output=True)
    assert not model.requests


def test_a_follow_up_takes_a_table_by_the_number_that_it_was_last_told(model, record):
    notebook = record(python("pd.DataFrame({'first': [1]})"), sources=[ASK, WRITE, WRITE])
    ask(notebook, model, 2, python("pd.DataFrame({'second': [1]})"))
    model.script(say("Which?"))
    _, task = notebook.run(3)
    edit(notebook, lambda cells: cells.insert(0, new_markdown_cell("A title")))
    model.script(call("create_document", path="r.md", content="![](table:3.1)"), say("Written."))
    task.say("The first table.")
    task.until(lambda detail: detail["answer"] == "Written.")
    assert "first" in notebook.path.with_name("r.md").read_text()


def test_a_replayed_call_that_fails_does_not_say_that_its_cell_is_missing(model, record):
    notebook = record(python("df"), sources=[ASK, WRITE])
    ask(notebook, model, 2, call("create_document", path="r.md", content="![](table:2.1)"))
    edit(notebook, lambda cells: cells[1].update(outputs=[]))
    model.script(say("Anew."))
    remarks = notebook.restart().run(2)[0].record["remarks"]
    (difference,) = (remark["text"] for remark in remarks if remark["kind"] == "difference")
    assert difference.endswith("failed this time.")


def test_secrets_in_the_saved_outputs_of_cells_that_were_not_run_are_masked(model, record):
    def shown(table):
        data = {"text/plain": repr(table), "text/html": table._repr_html_()}
        return new_code_cell("table", outputs=[new_output("display_data", data)])

    def printed(source, text):
        return new_code_cell(source, outputs=[new_output("stream", text=text)])

    def users(number):
        return pd.DataFrame({"user": ["ana"], "password": [f"Zq{number}x9Kp7Lm{number}Wv"]})

    def grow(cells):
        cells[2:2] = [
            shown(users(1).set_index("user")),
            shown(users(2).style),
            printed("print(k)", "Zq3x9Kp7Lm3Wv"),
            new_code_cell("password = 'postgres'"),
            printed("print(password)", "postgres"),
        ]
        cells.append(new_code_cell("api_key = 'Zq3x9Kp7Lm3Wv'"))

    notebook = record(sources=[ASK, WRITE])
    edit(notebook, grow)
    both = "![](table:3.1)\n\n![](table:4.1)"
    ask(notebook, model, 7, call("create_document", path="r.md", content=both))
    written = notebook.path.with_name("r.md").read_text()
    assert written.count("masked secret") == 2
    assert not re.search("x9Kp7|postgres", model.requests[-1].text + written)


def test_a_null_in_one_cell_does_not_lose_the_notebook(model, record):
    notebook = record(sources=[ASK, WRITE])
    book = json.loads(notebook.path.read_text())
    odd = {"cell_type": "code", "source": None, "metadata": {}}
    outputs = [{"output_type": "display_data", "data": None}]
    book["cells"][:0] = [odd | {"id": "a", "outputs": None}, odd | {"id": "b", "outputs": outputs}]
    notebook.path.write_text(json.dumps(book))
    model.script(say("Done."))
    notebook.kernel.run(WRITE, cell_id="cell2")
    assert "You answered:\nIt is 7." in model.requests[0].text


def test_a_small_model_that_takes_a_replay_over_is_told_what_fits(model, start_server):
    server = start_server("--XAgent.context_tokens=4096")
    notebook = Notebook.create(server, "small", f"{ASK} See @df and @big.csv.")
    frame = "pd.DataFrame({f'column_{i}_{j}': [1.5] for j in range(40)})"
    many = f"{LOAD}\nfor i in range(60): globals()[f'f{{i}}'] = {frame}"
    edit(notebook, lambda cells: cells[0].update(source=many))
    notebook.path.with_name("big.csv").write_text(("1234567," * 20 + "\n") * 50)
    model.script(python("df.sales.sum()"), say("It is 7."), say("It is 16."))
    notebook.restart().run(1)
    notebook.csv.write_text(f"{SALES}W,9\n")
    assert runs(notebook.restart().submit(1)[0].wait()) == [(False, "completed", "It is 16.")]
    told = model.requests[-1].text
    assert [told.count(part) for part in ("Variables in", "big.csv has", "## Cell 1")] == [1, 1, 1]
    notebook.close()


def with_a_skill(notebook):
    folder = notebook.path.parent / ".agents/skills/churn"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\ndescription: Churn.\n---\nCount the leavers.")
    return notebook


def test_the_steps_of_a_plan_are_told_the_skill_that_the_request_names(model, record):
    notebook = with_a_skill(record(sources=[ASK, "%xagent --mode think Go by @churn."]))
    model.script_step("a", say("A is done."))
    ask(notebook, model, 2, plan("a"))
    assert [request.text.count("Count the leavers.") for request in model.requests] == [1, 1, 1]


def test_a_skill_that_a_steering_message_names_is_told_once(model, record):
    notebook = with_a_skill(record(sources=[ASK, WRITE]))
    model.script(python("1", gate := Gate()), python("2"), say("Done."))
    cell, task = notebook.submit(2)
    gate.wait()
    task.say("Go by @churn.", "steer")
    gate.open()
    cell.wait()
    assert [request.text.count("Count the leavers.") for request in model.requests] == [0, 1, 1]


def test_a_follow_up_is_told_the_notebook_again_once_it_has_been_dropped(model, start_server):
    server = start_server("--XAgent.context_tokens=12000", "--XAgent.max_rounds=9")
    notebook = Notebook.create(server, "long", ASK)
    calls = (python(f"print('{n}234 ' * 600)  # {'x' * 2500}") for n in range(6))
    model.script(*calls, say("It is 7."), say("Again."))
    _, task = notebook.restart().run(1)
    task.say("And?")
    task.until(lambda detail: detail["answer"] == "Again.")
    assert [request.text.count("## Cell 1") for request in model.requests[-2:]] == [0, 1]
    notebook.close()
