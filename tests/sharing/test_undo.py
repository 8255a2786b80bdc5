from contextlib import closing

import pytest
from support.scripted import call, python, say
from support.server import until

from xagent_jupyter.protocol.record import script
from xagent_jupyter.store.log import Log


@pytest.fixture
def run(model, kernel):
    def run(*replies, kernel=kernel):
        model.script(*replies, say("Done."))
        cell, task = kernel.agent("%%xagent --approve bypass\nGo.")
        assert cell.wait().status == "ok", cell.error
        return task

    return run


def offer(task, **query):
    answer = task.server.json("GET", f"{task.path}/undo", params=query)
    restores = {r["name"]: (r["action"], r["changed_since"]) for r in answer["restores"]}
    return restores, {entry["name"]: entry["reason"] for entry in answer["cannot"]}


def undo(task, **body):
    answer = task.server.json("POST", f"{task.path}/undo", json=body)
    return tuple({item["name"] for item in answer[part]} for part in ("restored", "skipped"))


def flags(task):
    return [(run["undoable"], run["undone"]) for run in task.get()["runs"]]


def test_deleting_a_task_frees_what_its_undo_has_kept(run, kernel):
    kernel.run("import gc, weakref\nclass Old: pass\nold = Old(); seen = weakref.ref(old)")
    task = run(python("old = 1"))
    assert kernel.value("seen() is not None")
    task.server.http.delete(task.path).raise_for_status()
    until(lambda: kernel.value("(gc.collect(), seen())[1] is None"))


def test_undo_restores_what_python_changed_and_tells_the_model(run, kernel, model):
    kernel.run(
        "import pandas as pd\n"
        "df = alias = pd.DataFrame({'a': [1, 2], 'b': [3, 4]}); n = 1; gone = 'x'; read = [1]"
    )
    task = run(python("df.drop(columns='b', inplace=True); n += len(read)\ndel gone; made = 5"))
    listed = dict.fromkeys(["df", "n", "gone"], ("restore", False)) | {"made": ("remove", False)}
    assert offer(task) == (listed, {})
    assert (kernel.value("n"), flags(task)) == (2, [(True, False)])

    assert undo(task) == (set(listed), set())
    now = kernel.value("[list(alias), df is alias, n, gone, 'made' in globals()]")
    assert now == [["a", "b"], True, 1, "x", False]
    assert (offer(task), flags(task)) == (({}, {}), [(False, True)])

    model.script(say("I see."))
    task.say("And now?")
    task.until(lambda detail: detail["answer"] == "I see.")
    assert "has undone your work on request 1" in model.requests[-1].text
    assert offer(task, turn=1) == ({}, {})


def test_a_later_change_is_overwritten_only_when_named(run, kernel, server):
    kernel.run("xs = [1]")
    task = run(python("xs.append(2); y = 1"), call("write_file", path="later.txt", content="a"))
    kernel.run("xs.append(3)")
    (server.root / "later.txt").write_text("mine")
    assert {name for name, (_, since) in offer(task)[0].items() if since} == {"xs", "later.txt"}
    assert undo(task) == ({"y"}, {"xs", "later.txt"})
    assert (kernel.value("xs"), flags(task)) == ([1, 2, 3], [(True, True)])

    both = [{"kind": "variable", "name": "xs"}, {"kind": "file", "name": "later.txt"}]
    assert undo(task, overwrite=both) == ({"xs", "later.txt"}, set())
    assert kernel.value("xs") == [1]
    assert not (server.root / "later.txt").exists()


def test_files_come_back_after_a_restart_and_go_with_the_task(start_server, model):
    server = start_server()
    file = server.root / "run.sh"
    file.write_text("one")
    file.chmod(0o750)
    model.script(
        call("edit_file", path="run.sh", old="one", new="two"),
        call("write_file", path="run.sh", content="three"),
        call("write_file", path="kept/deep/new.txt", content="x"),
        call("create_document", path="report.md", content="# Hi"),
        call("create_project", path="app", files=[{"path": "src/a.py", "content": "1"}]),
        python("x = 1"),
        say("Done."),
    )
    task = server.task(approve="bypass")
    task.wait("completed")
    (server.root / "kept" / "mine.txt").touch()
    server.restart()

    restores, cannot = offer(task)
    made = ["kept/deep/new.txt", "report.md", "app/src/a.py"]
    assert restores == {"run.sh": ("restore", False)} | dict.fromkeys(made, ("remove", False))
    assert list(cannot) == ["x"]
    assert "restarted" in cannot["x"]
    listed = server.json("GET", f"api/chat/workspace/{task.id}/files")["files"]
    assert {entry["path"] for entry in listed} == set(restores)  # And no backup.
    assert undo(task) == (set(restores), set())
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("one", 0o750)
    assert {path.name for path in server.root.rglob("*")} == {"run.sh", "kept", "mine.txt"}

    server.json("DELETE", task.path)
    assert not list((server.data / "backups").iterdir())


def test_what_cannot_be_undone_is_named(run, kernel):
    kernel.run("import sqlite3; db = sqlite3.connect(':memory:'); big = [0] * 2_000_000")
    task = run(
        call("run_command", command="echo hi"),
        python("db.execute('create table t (a)'); big.append(1); open('by-python', 'w').close()"),
    )
    restores, cannot = offer(task)
    assert (restores, set(cannot)) == (
        {"by-python": ("remove", False)},
        {"Run echo hi", "Run Python", "db", "big"},
    )
    assert cannot["big"] == "It was too large to copy."


def test_a_busy_kernel_refuses_and_never_undoes_later(run, kernel, server):
    task = run(python("x = 1"), call("write_file", path="busy.txt", content="a"))
    began, release = server.root / "began", server.root / "release"
    cell = kernel.submit(
        "import os, time; open('began', 'w').close()\n"
        "while not os.path.exists('release'): time.sleep(0.01)"
    )
    until(began.exists)
    status = server.http.post(f"{task.path}/undo", json={}).status_code
    release.touch()
    cell.wait()
    assert status == 409
    assert set(offer(task)[0]) == {"x", "busy.txt"}  # This job was queued behind the refused one.


def test_asking_writes_nothing_when_the_notebook_has_another_kernel(run, fresh_kernel, server):
    task = run(python("x = 1"), kernel=fresh_kernel)
    fresh_kernel.close()
    log = Log(server.data / "events.sqlite", "reader")
    with closing(log), closing(server.kernel(fresh_kernel.session["path"])):
        until(lambda: not log.owner_of(task.id))
        before = log.read(task.id)
        assert "restarted" in offer(task)[1]["x"]
        assert log.read(task.id) == before


def test_bad_requests_are_refused(server, model):
    model.script(python("1"))
    task = server.task()
    task.wait("waiting_for_user")
    path = f"{task.path}/undo"
    assert server.http.get(path).status_code == server.http.post(path, json={}).status_code == 409
    assert server.http.get(path, params={"turn": 7}).status_code == 404
    assert server.http.post(path, json={"overwrite": ["x"]}).status_code == 400


def test_an_undone_run_is_not_replayed(run):
    task = run(python("x = 1"))
    assert script.read(task.server.json("GET", f"{task.path}/record")).beats
    undo(task)
    assert not script.read(task.server.json("GET", f"{task.path}/record")).beats
