import json
from contextlib import closing

from support.scripted import KEY, NAME, Gate, call, fail, python, say


def test_the_feed_has_each_change_to_a_tasks_row(model, server):
    socket = server.socket("api/chat/feed")
    frames = iter(lambda: json.loads(socket.recv()), None)
    items = [{"title": "a", "done": True}, {"title": "b", "done": False}]
    model.script(call("update_checklist", items=items) + python("1"))
    task = server.task(f"A Needle_50% here{' ' * 500}ÉTÉ")
    rows = (row for frame in frames for row in frame["tasks"])
    row = next(row for row in rows if row["state"] == "waiting_for_user")
    assert (row["task_id"], row["done"], row["total"], row["waits"]) == (task.id, 1, 2, 1)
    assert row in server.json("GET", "api/chat/tasks?unfinished=1")["tasks"]
    for search, found in ("needle_50%", [row]), ("été", [row]), ("needle%here", []):
        assert server.json("GET", "api/chat/tasks", params={"search": search})["tasks"] == found
    assert server.http.delete(task.path).status_code == 409
    server.tidy()
    unfinished = server.json("GET", "api/chat/tasks?unfinished=1")["tasks"]
    assert task.id not in [row["task_id"] for row in unfinished]
    server.json("DELETE", task.path)
    assert next(frame for frame in frames if frame["deleted"])["deleted"] == [task.id]


def test_the_connection_test_says_what_is_wrong(model, server):
    model.script(say("OK"), fail(401, f"Bad key {KEY}"))
    names = NAME, NAME, "gpt", "local:"
    works, refused, unknown, embedded = (
        server.json("POST", "api/chat/model-test", json={"model": name}) for name in names
    )
    assert [trial["ok"] for trial in (works, refused, unknown, embedded)] == [
        True,
        False,
        False,
        True,
    ]
    assert ("OPENAI_API_KEY" in refused["message"], KEY in refused["message"]) == (True, False)
    assert "downloaded when" in embedded["message"]


def test_a_task_follows_its_notebook_into_a_renamed_folder(model, server):
    (server.root / "before").mkdir()
    (server.root / "before" / "a.ipynb").touch()
    kernel, gate = server.kernel("before/a.ipynb"), Gate()
    model.script(call("write_file", gate, path="out.txt", content="x"), say("Done."))
    task = server.task(kernel_id=kernel.id, approve="auto")
    gate.wait()
    server.json("PATCH", "api/contents/before", json={"path": "after"})
    task.until(lambda detail: detail["notebook"] == "after/a.ipynb")
    gate.open()
    task.wait("completed")
    assert [(server.root / name / "out.txt").exists() for name in ("before", "after")] == [
        False,
        True,
    ]
    kernel.close()


def test_running_a_cell_again_stops_the_task_that_it_had(model, kernel):
    model.script(python("1"), say("Anew."))
    _, old = kernel.agent("%xagent --background Go.", cell_id="again")
    old.wait("waiting_for_user")
    kernel.run("%xagent Go.", cell_id="again")
    assert old.wait("paused")["outcome"] == "stopped"


def test_a_notebook_of_the_same_name_under_another_root_is_another_notebook(
    model, server, kernel, start_server
):
    name = kernel.session["path"]
    model.script(python("1"), say("Elsewhere."))
    _, ours = kernel.agent("%xagent --background Go.", cell_id="copied")
    ours.wait("waiting_for_user")
    ours.send("pause")
    before = ours.wait("paused")

    other = start_server(environment={"XAGENT_DATA_DIR": str(server.data)})
    (other.root / name).touch()
    theirs = other.kernel(name)
    error = theirs.submit("%load_ext xagent_jupyter\n%xagent --continue More.").wait().error
    assert error == "AgentError: There is no earlier task to continue."
    _, task = theirs.agent("%xagent Go.", cell_id="copied")
    task.wait("completed")
    other.json("PATCH", f"api/contents/{name}", json={"path": "moved.ipynb"})
    task.until(lambda detail: detail["notebook"] == "moved.ipynb")
    refused = other.http.post(f"{ours.path}/command", json={"type": "resume"})
    assert (refused.status_code, str(server.root / name) in refused.text) == (409, True)
    assert ours.get() == before
    ours.send("stop")


def test_a_task_keeps_its_folder_when_jupyter_is_started_from_the_one_above(model, start_server):
    server = start_server()
    model.script(say("Hi."), python("import os; os.getcwd()"), say("Done."))
    with closing(server.kernel("a.ipynb")) as kernel:
        _, task = kernel.agent("%load_ext xagent_jupyter\n%xagent --approve auto Go.")
        task.wait("completed")
    folder, server.root = server.root, server.root.parent
    server.restart()
    task.say("Where?")
    detail = task.until(lambda detail: detail["answer"] == "Done.")
    assert detail["notebook"] == f"{folder.name}/a.ipynb"
    assert model.requests[-1].results == [repr(str(folder))]
