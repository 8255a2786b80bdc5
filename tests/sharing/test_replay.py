import re
import subprocess
from uuid import uuid4

import nbformat
import pytest
from bs4 import BeautifulSoup
from support.notebook import ASK, SALES, command, runs
from support.scripted import KEY, call, fail, plan, python, say
from support.server import TOKEN, Task, clean_environment

from xagent_jupyter.protocol.record.mime import RECORD

UNSEEN = "__import__('os').path.getsize('sales.csv')"  # A file's size is no input.
TOTAL = "# Add up\ntotal = int(df.sales.sum())\ntotal"


def test_a_kernels_first_run_of_a_cell_is_a_replay_and_its_second_asks_the_model(model, record):
    noisy = "%time x = object()\nimport os, warnings; warnings.warn(str(os.getpid()))\nx"
    notebook = record(python("oops"), say("Adding.") + python(TOTAL) + python(noisy))
    for _ in range(2):
        cell, task = notebook.restart().run()
        assert (runs(cell), model.requests) == ([(True, "completed", "It is 7.")], [])
    assert (notebook.kernel.value("total"), task.statuses()) == (7, ["error", "done", "done"])
    saved = notebook.read().cells[1].outputs[0].data
    assert ("Replayed" in saved["text/html"], "previous" in saved[RECORD]) == (False, False)
    assert "Replayed" in cell.displays[0]["data"]["text/html"]

    model.script(say("Anew."))
    assert runs(notebook.run()[0]) == [(False, "completed", "Anew.")]


def test_a_changed_or_fresh_cell_asks_the_model(model, record):
    notebook = record(python(TOTAL)).restart()
    # In this order, each is the kernel's first run of its prompt, in a cell that has a record.
    for source in ASK.replace("auto", "auto --fresh"), ASK + " Really?":
        model.script(say("Anew."))
        assert runs(notebook.submit(source=source)[0].wait()) == [(False, "completed", "Anew.")]


def test_every_turn_is_replayed_with_its_plan_steering_and_answers(model, record):
    notebook = record(python("trace = ['first']"), sources=[ASK, "%xagent --continue And?"])
    task = record.task
    model.script(call("ask_user", question="Which?"), python("trace.append('denied')"))
    model.script(plan("a", "b:a"), say("Planned."), python("trace.append('last')"), say("Last."))
    model.script_step("a", python("trace.append('a')"), say("FAILED: no"), say("A."))
    model.script_step("b", python("trace.append('b')"), say("B."))
    task.send("configure", approve="ask")
    task.say("More.")
    task.wait("waiting_for_user")
    task.say("Briefly.", "steer")
    task.say("That one.")
    task.decide(allow=False)
    task.send("configure", approve="auto")
    task.wait("completed")
    notebook.run(2)
    model.requests.clear()

    first, replay = notebook.restart().run()
    assert runs(first) == [(True, "completed", "It is 7."), (True, "completed", "Planned.")]
    assert runs(notebook.run(2)[0]) == [(True, "completed", "Last.")]
    assert (notebook.kernel.value("trace"), model.requests) == (["first", "a", "b", "last"], [])
    outline = [[(s["title"], s["status"]) for s in t.get()["steps"]] for t in (task, replay)]
    assert outline[0] == outline[1]
    assert "Briefly." in [remark["text"] for remark in first.record["remarks"]]


@pytest.mark.parametrize(
    ("how", "outcome", "left"),
    [
        ("pause", None, ["done", "paused"]),
        ("cancel", "stopped", ["done", "stopped"]),
        ("refused", "failed", ["done", "failed"]),
    ],
)
def test_a_replay_leaves_a_run_that_was_cut_short_as_it_was_left(model, record, how, outcome, left):
    notebook = record(sources=["%xagent Hi."])
    task = record.task
    model.script(plan("a", "b:a"), say("Will do."), say("Done."))
    model.script_step("a", say("Ok."))
    model.script_step("b", fail(400) if how == "refused" else python("1"), say("Ok."))
    task.say("Work.")
    if how != "refused":
        task.wait("waiting_for_user")
        task.send(how)
    task.wait("paused", "failed")
    task.say("Then this.")
    task.wait("completed")

    def ends(view):
        return [(run["outcome"], run["inherits"], run["left_as"]) for run in view["runs"]]

    recorded = ends(task.view())
    assert recorded[1] == (outcome, False, left)
    model.requests.clear()
    cell, again = notebook.restart().submit()
    cell.wait()
    assert (ends(again.view()), model.requests) == (recorded, [])


def test_at_a_difference_the_model_takes_over_and_never_sees_the_old_answer(model, record):
    notebook = record(python(TOTAL), python("later = 1"))
    model.script(say("Then 14."))
    record.task.say("And doubled?")
    record.task.wait("completed")
    notebook.csv.write_text(SALES.replace("4", "5"))
    model.script(say("It is 8."), say("Then 16."))
    cell, _ = notebook.restart().run()

    assert runs(cell) == [(False, "completed", "It is 8."), (False, "completed", "Then 16.")]
    assert (model.requests[1].results, "It is 7" in model.requests[1].text) == (["8"], False)
    assert [remark["diff"] for remark in cell.record["remarks"]] == ["@@ -1 +1 @@\n-7\n+8"]
    assert notebook.kernel.value("'later' in dir()") is False


@pytest.mark.parametrize(
    ("replies", "csv", "difference"),
    [
        ([python(TOTAL)], SALES.replace("4", "5"), "`df`: values in `sales`"),
        ([python(f"# Add up\n{UNSEEN}")], SALES + "\n", "Step 1 (Add up) gave a result that"),
        ([python(f"pd.Series([0, {UNSEEN}]).plot()")], SALES + "\n", "drew a plot that differs"),
        ([], SALES + "W,1\n", "The variable df is not as it was recorded"),
    ],
    ids=["input", "result", "plot", "variable"],
)
def test_with_no_model_a_difference_is_incomplete_and_the_record_is_kept(
    model, record, elsewhere, replies, csv, difference
):
    elsewhere.json("PATCH", "api/chat/settings", json={"approval_mode": "bypass"})
    notebook = record(*replies).copy_to(elsewhere)
    notebook.csv.write_text(csv)
    cell, task = notebook.restart().run()
    assert difference in cell.error
    assert runs(cell) == [(False, "incomplete", None)]
    assert "It is 7" not in notebook.read().cells[1].outputs[0].data["text/html"]
    assert (task.get()["questions"], model.requests) == ([], [])

    for kept in (elsewhere.data / "records").iterdir():
        kept.unlink()  # The notebook itself still has it.
    notebook.csv.write_text(SALES)
    assert runs(notebook.restart().run()[0]) == [(True, "completed", "It is 7.")]


def test_a_record_from_elsewhere_asks_once_for_all_whatever_the_cell_says(model, record, elsewhere):
    elsewhere.json("PATCH", "api/chat/settings", json={"approval_mode": "auto"})
    steps = python(TOTAL), call("list_files"), call("write_file", path="out.txt", content="7")
    notebook = record(*steps, sources=[ASK.replace("auto", "bypass")]).copy_to(elsewhere)

    cell, task = notebook.restart().submit()
    (batch,) = task.wait("waiting_for_user")["approvals"]
    assert [block["language"] for block in batch["shown"]] == ["python", "diff"]
    task.decide(allow=False)
    assert "The replay was denied" in cell.wait().error
    assert notebook.kernel.value("'total' in dir()") is False


def test_allowing_a_replay_can_be_remembered_for_that_cell_and_those_actions(
    model, record, elsewhere
):
    notebook = record(python(TOTAL), python("more = 1")).copy_to(elsewhere)
    for remember in False, True:  # Having been replayed here does not make it ours.
        cell, task = notebook.restart().submit()
        task.decide(for_task=remember)
        notebook.save({1: cell.wait()})
    assert runs(notebook.restart().run()[0]) == [(True, "completed", "It is 7.")]
    assert (notebook.kernel.value("total"), model.requests) == (7, [])

    def tamper(saved):
        saved["view"]["head"]["task_id"] = "other"
        saved["view"]["calls"][-1]["arguments"] = {"code": "more = 666"}

    notebook.change(tamper)
    (batch,) = notebook.restart().submit()[1].wait("waiting_for_user")["approvals"]
    assert batch["shown"][1]["text"] == "more = 666"


def test_a_run_that_was_made_here_is_replayed_from_the_log_not_the_file(record):
    notebook = record(python(TOTAL))
    notebook.change(lambda saved: saved["view"]["calls"][0].update(arguments={"code": "total = 0"}))
    notebook.restart().run()
    assert notebook.kernel.value("total") == 7


def test_a_save_that_clears_the_output_first_loses_no_record(record, elsewhere):
    notebook = record(python(TOTAL)).copy_to(elsewhere)
    notebook.save({1: None})
    cell, task = notebook.restart().submit()
    task.decide()
    assert runs(cell.wait()) == [(True, "completed", "It is 7.")]


def test_a_failed_new_run_keeps_the_record(model, record, elsewhere):
    notebook = record(python(TOTAL))
    model.script(fail(401))
    assert notebook.run()[0].status == "error"
    cell, task = notebook.copy_to(elsewhere).restart().submit()
    task.decide()
    assert runs(cell.wait()) == [(True, "completed", "It is 7.")]


def test_edits_and_attachments_replay_too(model, record):
    def respond(request):
        upload = re.search(r"attached the file (\S+)", request.text)[1]
        edit = call("edit_file", path="sales.csv", old="region", new="area")
        return say("Done.") if request.results else python(f"len(open({upload!r}).read())") + edit

    model.respond = respond
    notebook = record(
        sources=[
            "open('notes.txt', 'w').write('abc')\n%xagent --approve auto --attach notes.txt Go."
        ]
    )
    cell, task = notebook.restart().run()
    assert (runs(cell), model.requests) == ([(True, "completed", "Done.")], [])
    assert task.id in task.calls()[0]["arguments"]["code"]


def test_a_record_that_cannot_be_read_runs_nothing_and_is_kept(record, elsewhere):
    notebook = record(python(TOTAL)).copy_to(elsewhere)
    sound = notebook.path.read_bytes()
    for how, message in [
        (lambda saved: saved.update(format=3), "from a newer xagent-jupyter"),
        (lambda saved: saved["view"]["calls"][0].update(reply=999), "is damaged"),
        (lambda saved: saved.update(view="?"), "is damaged"),
        (lambda saved: saved["view"].update(calls=saved["view"]["calls"] * 5001), "5,000 calls"),
    ]:
        notebook.path.write_bytes(sound)
        notebook.change(how)
        before, saved = elsewhere.tasks(), notebook.read().cells[1]
        cell = notebook.restart().kernel.submit(saved.source, cell_id="cell1").wait()
        assert message in cell.error
        assert (cell.displays[0]["data"], elsewhere.tasks()) == (saved.outputs[0].data, before)
        done = command("replay", notebook.path, "--approve", "auto")
        assert (done.returncode, message in done.stderr, done.stderr.count("\n")) == (2, True, 1)


def test_a_follow_up_continues_from_another_machines_record(model, record, server):
    notebook = record(python(TOTAL + "\ndf.plot();"))
    notebook.change(lambda saved: saved["view"]["head"].update(task_id="theirs"))
    body = {"data": notebook.restart().read().cells[1].outputs[0].data, "notebook": notebook.name}
    task = Task(server, server.json("POST", "api/chat/adoption", json=body)["task_id"])
    model.script(say("Then 14."))
    task.say("And doubled?")
    detail = task.until(lambda detail: detail["answer"] == "Then 14.")
    assert [run["recalled"] for run in detail["runs"]] == [True, False]
    assert all(words in model.requests[0].text for words in ("[plot]", "It is 7.", "- df:"))
    assert notebook.kernel.value("'total' in dir()") is False


def test_the_command_line_replays_a_notebook_as_a_regression_test(model, record):
    notebook = record(python(TOTAL), sources=[ASK, "assert total == 7"])
    asked = command("replay", notebook.path)
    assert (asked.returncode, "use --approve auto" in asked.stdout) == (1, True)
    same = command("replay", notebook.path, "--approve", "auto")
    assert (same.returncode, same.stdout) == (0, "Cell 2: replayed, 1 call.\nNo differences.\n")
    notebook.csv.write_text(SALES.replace("4", "5"))
    other = command("replay", notebook.path, "--approve", "auto")
    assert (other.returncode, "    -7\n    +8\n" in other.stdout) == (1, True)
    assert model.requests == []


def test_export_keeps_the_code_that_worked_and_runs_without_the_package(model, record):
    half = "import math\nbase = df.sales.sum()\nfor n in [1]:\n    base += n\n    oops"
    notebook = record(
        python(half),
        python("oops"),
        python("total = int(math.floor(base))")
        + call("write_file", path="a/b.txt", content="x'\n"),
        call("edit_file", path="a/b.txt", old="x", new="y")
        + python(f"print({KEY[:9]!r} + {KEY[9:]!r})"),
        sources=[ASK.replace("auto", "auto --out said"), "assert (total, said[:2]) == (8, 'It')"],
        answer="It is <b>7</b> ![x](https://example.invalid/x.png) `<i>`",
    )
    assert command("export", notebook.path).returncode == 0
    assert "exists" in command("export", notebook.path).stderr
    exported = notebook.path.with_name("analysis-code.ipynb")
    sources = [cell.source for cell in nbformat.read(exported, 4).cells]
    assert sources[2].startswith("import math\nbase = df.sales.sum()\n")
    assert "oops" not in sources
    assert not re.search(r"xagent|<b>|!\[", "".join(sources[:-2]))
    (made := notebook.path.parent / "a" / "b.txt").unlink()
    environment = clean_environment(notebook.path.parent / ".home")
    subprocess.run(["jupyter", "execute", exported], env=environment, check=True)
    assert made.read_text() == "y'\n"

    assert command("export", notebook.path, "--to", "html").returncode == 0
    page = notebook.path.with_suffix(".html").read_text()
    assert "default-src 'none'" in BeautifulSoup(page, "html.parser").meta["content"]
    assert "total = int(math.floor(base))" in page
    assert not any(secret in page + notebook.path.read_text() for secret in (KEY, TOKEN))


def test_a_20_step_run_adds_under_100_kb_and_a_plot_is_stored_once(record):
    table = "pd.DataFrame({'a': range(%d, 500), 'b': 0.123456, 'c': 'some text'})"
    steps = [
        say("Looking.") + python(f"# Step {n}\nprint('line\\n' * 9999)\n{table % n}")
        for n in range(19)
    ]
    notebook = record(*steps, python("df.plot(); df.plot();"))
    text = notebook.path.read_text()
    (picture,) = re.findall(r"base64,[\w+/=]+", text)
    assert len(text) - len(picture) < 100_000
    assert all(cut in text for cut in ("lines (", "rows left out"))


def test_the_card_can_show_exactly_what_was_sent(model, server, kernel):
    model.script(say("Hm.") + python("'x' * 30_000"), say("Done."))
    task = server.task("Go.", kernel_id=kernel.id, approve="auto")
    task.wait("completed")
    for reply, wire in zip(task.view()["replies"], model.requests, strict=True):
        sent = server.json("GET", f"{task.path}/sent?reply={reply['id']}")
        texts = [m.get("text") or m["parts"][0]["text"] for m in sent["messages"]]
        assert [sent["system"], *texts] == [message["content"] for message in wire.messages]
        assert [tool["name"] for tool in sent["tools"]] == wire.tools
    assert server.http.get(f"{task.path}/sent?reply=1").status_code == 404


ROWS = "".join(f"row {n}\n" for n in range(1000))


@pytest.mark.parametrize("rows", ["", ROWS], ids=["short", "abridged"])
def test_a_replay_holds_when_the_server_has_learnt_a_secret_since(model, record, server, rows):
    secret = f"Zq7-{uuid4().hex}"
    (file := server.root / f"{uuid4().hex}.txt").write_text(f"{rows}{secret}\n{rows}")
    notebook = record(call("read_file", path=str(file)))
    notebook.kernel.run(f"password = {secret!r}")
    model.script(say("Hi."))
    notebook.kernel.run("%xagent Hi.")
    cell, task = notebook.restart().run()
    assert runs(cell) == [(True, "completed", "It is 7.")]
    assert secret not in str(task.calls())

    file.write_text(f"{rows}{secret} and more\n{rows}")
    model.script(say("Changed."))
    assert runs(notebook.restart().run()[0]) == [(False, "completed", "Changed.")]


def test_a_replay_holds_on_a_server_that_knows_fewer_secrets(model, record, elsewhere):
    code = f"print(*range(3000), 'key', {KEY[:9]!r} + {KEY[9:]!r}, sep='\\n')"
    notebook = record(python(code)).copy_to(elsewhere).restart()
    cell, task = notebook.submit()
    task.decide()
    assert runs(cell.wait()) == [(True, "completed", "It is 7.")]


def test_code_that_sets_a_password_is_replayed_though_the_value_is_known_by_then(record):
    notebook = record(python(f"password = 'Zq7-{uuid4().hex}'\nprint(len(password))"))
    assert runs(notebook.restart().run()[0]) == [(True, "completed", "It is 7.")]


def test_a_replays_approval_shows_what_it_overwrites_and_saves_none_of_it(record, elsewhere):
    notebook = record(call("write_file", path="notes.txt", content="new\n")).copy_to(elsewhere)
    notebook.path.with_name("notes.txt").write_text(mine := uuid4().hex)
    cell, task = notebook.restart().submit()
    assert mine in task.wait("waiting_for_user")["approvals"][0]["shown"][0]["text"]
    assert mine not in elsewhere.http.get(f"{task.path}/record").text
    task.decide()
    assert runs(cell.wait()) == [(True, "completed", "It is 7.")]
    assert mine not in str(cell.displays)
    assert mine.encode() not in elsewhere.stored(but="backups")
