"""Each status, count and title that a task gives is true of the state that it names."""

import pytest
from support.scripted import Gate, call, fail, plan, python, say
from support.server import until

HELD = "import os, time\nwhile not os.path.exists({!r}): time.sleep(0.01)"


def nodes(detail):
    return [step["status"] for step in detail["steps"] if step["node"]]


def remarks(task, kind):
    return [(row["turn"], row["text"]) for row in task.view()["remarks"] if row["kind"] == kind]


def upload(task, name):
    path = f"api/chat/workspace/{task.id}/files/uploads/{name}"
    task.server.json("PUT", path, content=b"a\n1\n")
    return path


def test_a_step_of_several_calls_does_not_take_the_first_ones_title(model, start):
    model.script(python("# Drop the rows\n1") + python("# Count\n2"), say("Done."))
    task = start(approve="ask")
    task.wait("waiting_for_user")
    task.send("decide", ids=["c1"], allow=False)
    task.decide()
    (step,) = task.wait("completed")["steps"]
    assert (step["title"], step["status"]) == ("A batch of 2 calls", "denied")
    assert [(c["title"], c["status"]) for c in step["calls"]] == [
        ("Drop the rows", "denied"),
        ("Count", "done"),
    ]
    saved = task.server.json("GET", f"{task.path}/record")
    assert "1. Drop the rows (denied); Count (done)" in saved["text/plain"]
    assert "1. Drop the rows · Denied; Count · Done" in saved["text/html"]


def test_an_edit_is_shown_at_once_while_its_call_waits_for_another(model, start, kernel):
    model.script(python("a = 1") + python("# Set b to 2\nb = 2"), say("Done."))
    task = start(approve="ask")
    task.wait("waiting_for_user")
    task.send("decide", ids=["c2"], allow=True, edited="b = 20")
    second = task.calls()[1]
    assert [block["text"] for block in second["shown"]] == ["b = 20"]
    assert (second["title"], second["delay"]) == (
        "Your edit of: Set b to 2",
        "Waits for the call before it",
    )
    task.send("pause")
    task.wait("paused")
    task.decide()
    assert [c["delay"] for c in task.calls()] == ["Runs on Resume"] * 2
    assert task.get()["steps"][0]["status"] == "paused"
    task.send("resume")
    task.wait("completed")
    assert kernel.value("b") == 20


def test_a_call_behind_a_busy_cell_says_so(model, start, kernel, tmp_path):
    gate = Gate()
    model.script(python("1", gate), say("Done."))
    task = start()
    gate.wait()
    cell = kernel.submit(HELD.format(str(tmp_path / "go")))
    until(lambda: task.server.json("GET", f"api/kernels/{kernel.id}")["execution_state"] == "busy")
    gate.open()
    until(lambda: any("running one of your cells" in c["delay"] for c in task.calls()))
    (tmp_path / "go").touch()
    cell.wait()
    task.wait("completed")
    assert task.calls()[0]["delay"] == ""


def test_a_kernel_that_no_page_has_started_is_the_notebooks_and_the_card_says_so(model, server):
    kernel = server.kernel("closed.ipynb")
    model.script(python("x = 42"), say("Done."))
    task = server.task(kernel_id=kernel.id)
    task.wait("waiting_for_user")
    kernel.close()
    task.decide()
    task.wait("completed")
    assert "open the notebook anew" in remarks(task, "kernel")[0][1]
    reopened = server.kernel("closed.ipynb")
    assert reopened.value("x") == 42
    reopened.close()


def test_a_refused_request_fails_its_own_step_and_resume_takes_it_up(model, start):
    slow, refused = Gate(), Gate()
    model.script(plan("a", "b", "c:a"), say("Done."))
    model.script_step("a", python("1", refused), fail(400, "Bad request."), say("Ok."))
    model.script_step("b", python("2", slow), say("Ok."))
    model.script_step("c", say("Ok."))
    task = start()
    slow.wait()
    refused.open()
    task.until(lambda detail: "failed" in nodes(detail))
    slow.open()
    detail = task.wait("failed")
    assert nodes(detail) == ["failed", "stopped", "skipped"]
    assert "Bad request." in detail["steps"][0]["node"]["failures"][-1]

    task.send("resume")
    detail = task.wait("completed")
    assert (nodes(detail), detail["steps"][0]["node"]["failures"]) == (["done"] * 3, [])
    assert detail["runs"][0]["left_as"] == ["failed", "stopped", "skipped"]
    saved = task.server.json("GET", f"{task.path}/record")["text/html"]
    assert saved.index("✗ 1. Do a.") < saved.index("✓ 1. Do a.")


def test_a_step_that_a_pause_holds_is_paused_while_another_finishes(model, start):
    gate = Gate()
    model.script(plan("a", "b"))
    model.script_step("a", fail(429, Retry_After=200))
    model.script_step("b", say("Ok.", gate=gate))
    task = start()
    gate.wait()
    until(lambda: any(reply["progress"] for reply in task.view()["replies"]))
    task.send("pause")
    assert task.until(lambda d: nodes(d) == ["paused", "running"])["transition"] == "pausing"
    gate.open()
    assert nodes(task.wait("paused")) == ["paused", "done"]


def test_a_revised_plan_still_counts_the_step_that_failed(model, server, start):
    model.script(plan("a", "b:a", "c:b"), plan("x:a"), say("Done."))
    model.script_step("b", *[say("FAILED: no data")] * 3)
    for name in "ax":
        model.script_step(name, say("Ok."))
    task = start()
    detail = task.wait("completed")
    assert detail["runs"][0]["left_as"] == ["done", "failed", "done"]
    row = server.json("GET", "api/chat/tasks")["tasks"][0]
    assert (row["done"], row["total"]) == (2, 3)


def test_a_file_that_is_attached_between_turns_shows_in_the_turn_that_gets_it(model, start):
    model.script(say("One."), say("Two."), say("Three."))
    task = start()
    task.wait("completed")
    kept, wrong = upload(task, "kept.csv"), upload(task, "wrong.csv")
    task.server.json("DELETE", wrong)
    assert task.get()["attachments"] == [{"name": "kept.csv", "sent": False}]
    assert remarks(task, "attachment") == []

    task.say("Look.")
    task.wait("completed")
    assert remarks(task, "attachment") == [(2, "kept.csv")]
    assert ["kept.csv" in model.requests[1].text, "wrong" in model.requests[1].text] == [
        True,
        False,
    ]

    task.server.json("DELETE", kept)
    task.say("And now?")
    assert task.wait("completed")["attachments"] == []
    assert "has removed the attached file" in model.requests[2].text


def test_a_run_that_a_message_cuts_short_says_how_it_ended(model, start):
    gate = Gate()
    model.script(python("1", gate), say("Done."))
    task = start()
    gate.wait()
    assert (task.get()["message_waits"], task.get()["steerable"]) == ("queue", True)
    task.send("pause")
    assert (task.get()["message_waits"], task.get()["steerable"]) == ("pause", False)
    task.say("Something else.")
    gate.open()
    detail = task.wait("completed")
    assert detail["message_waits"] is None
    assert detail["runs"][0]["reason"] == "It was paused, and the next message took over."


@pytest.mark.parametrize("how", ["typed before", "held"])
def test_a_message_that_was_not_meant_as_an_answer_is_not_taken_for_one(model, start, how):
    model.script(call("ask_user", question="Which?"), say("One."), say("Two."))
    task = start()
    assert task.wait("waiting_for_user")["questions"][0]["step"] == 1
    if how == "held":
        task.say("Then plot it.", "hold")
        task.send("send_message", id=task.get()["inbox"][0]["id"])
    else:
        task.send("message", text="Then plot it.", answers=None)
    assert task.post("message", text="South.", answers="c9").status_code == 409
    task.send("message", text="South.", answers="c1")
    task.until(lambda detail: detail["answer"] == "Two.")
    assert (model.requests[1].results, model.requests[2].last) == (["South."], "Then plot it.")
