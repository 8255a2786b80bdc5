import pytest
from support.scripted import Gate, call, python, say
from support.server import until


def inbox(task):
    return [(message["text"], message["waits"]) for message in task.get()["inbox"]]


def prompts(detail):
    return [run["prompt"] for run in detail["runs"]]


@pytest.fixture
def gate():
    return Gate()


def test_pause_is_acknowledged_at_once_and_lets_the_step_finish(model, start, gate):
    model.script(python("1", gate), say("Done."))
    task = start()
    gate.wait()
    running = task.get()
    pausing = task.send("pause")
    assert (pausing["state"], pausing["transition"]) == ("running", "pausing")
    gate.open()
    paused = task.wait("paused")
    assert (paused["outcome"], task.statuses(), len(model.requests)) == (None, ["done"], 1)

    resuming = task.send("resume")
    assert (resuming["state"], resuming["transition"]) == ("paused", "resuming")
    done = task.wait("completed")
    versions = [status["version"] for status in (running, pausing, paused, resuming, done)]
    assert (sorted(set(versions)), done["turn"]) == (versions, 1)


def test_resume_while_pausing_takes_the_pause_back(model, start, gate):
    model.script(python("1", gate), say("Done."))
    task = start()
    gate.wait()
    task.send("pause")
    assert task.send("resume")["transition"] is None
    gate.open()
    task.wait("completed")


def test_what_is_allowed_while_paused_runs_on_resume(model, start, kernel):
    model.script(python("ran = True"), say("Done."))
    task = start(approve="ask")
    task.wait("waiting_for_user")
    task.send("pause")
    assert len(task.wait("paused")["approvals"]) == 1
    task.decide()
    assert (task.get()["state"], kernel.value("'ran' in dir()")) == ("paused", False)
    task.send("resume")
    task.wait("completed")
    assert kernel.value("ran") is True


def test_stop_lets_the_call_under_way_finish_and_starts_no_other(model, start, kernel, work):
    model.script(python(work.code) + python("second = 1") + python("third = 1"), say("Next."))
    task = start(approve="ask")
    task.wait("waiting_for_user")
    task.send("decide", ids=["c1", "c2"], allow=True)
    until(work.begun.exists)
    assert task.send("cancel")["transition"] == "cancelling"
    assert task.statuses() == ["running", "not_run", "not_run"]
    work.go.touch()
    assert task.wait("paused")["outcome"] == "stopped"
    assert task.statuses() == ["done", "not_run", "not_run"]
    assert kernel.value("[finished, 'second' in dir()]") == [True, False]

    task.say("And now?")
    task.wait("completed")
    assert model.requests[1].results == ["(no output)", *["This call was not run."] * 2]


def test_stop_now_overtakes_a_stop_that_waits(model, start, kernel, work):
    model.script(python(work.code), say("Going on."))
    task = start()
    until(work.begun.exists)
    task.send("cancel")
    task.send("stop")
    assert (task.wait("paused")["outcome"], task.statuses()) == ("stopped", ["interrupted"])
    assert kernel.value("'finished' in dir()") is False

    assert task.send("resume")["transition"] == "resuming"
    assert task.wait("completed")["turn"] == 2
    assert "was interrupted" in model.requests[1].results[0]


def test_calls_in_a_reply_that_arrives_while_stopping_are_not_run(model, start, gate):
    model.script(python("1", gate))
    task = start()
    gate.wait()
    task.send("cancel")
    gate.open()
    task.wait("paused")
    assert task.statuses() == ["not_run"]


def test_every_call_has_one_result_after_a_denial_and_a_follow_up(model, start):
    model.script(python("1") + python("2") + python("3"), say("Next."))
    task = start(approve="ask")
    assert len(task.wait("waiting_for_user")["approvals"]) == 3
    task.send("decide", ids=["c1"], allow=False)
    task.send("decide", ids=["c3"], allow=True)
    task.send("pause")
    task.wait("paused")
    task.say("Never mind.")
    task.wait("completed")
    assert task.statuses() == ["denied", "not_run", "not_run"]
    assert len(model.requests[1].results) == 3


def test_a_decision_counts_once(model, start, kernel):
    kernel.run("runs = 0")
    model.script(python("runs += 1"), say("Done."))
    task = start(approve="ask")
    task.decide()
    assert task.post("decide", ids=["c1"], allow=True).status_code == 409
    task.wait("completed")
    assert kernel.value("runs") == 1


@pytest.mark.parametrize("kind", ["pause", "resume", "cancel", "stop"])
def test_a_completed_run_refuses_the_controls(model, start, kind):
    model.script(say("Done."))
    task = start()
    before = task.wait("completed")
    assert (task.post(kind).status_code, task.get()) == (409, before)


def test_enter_queues_while_a_run_waits_and_each_message_gets_its_turn(model, start):
    model.script(python("1"), say("One."), say("Two."), say("Three."))
    task = start("First.", approve="ask")
    task.wait("waiting_for_user")
    task.say("Second.")
    task.say("Third.")
    assert inbox(task) == [("Second.", "queue"), ("Third.", "queue")]
    task.decide()
    detail = task.wait("completed")
    assert (prompts(detail), detail["inbox"]) == (["First.", "Second.", "Third."], [])
    assert [request.last for request in model.requests[1:]] == ["1", "Second.", "Third."]


@pytest.mark.parametrize("first", [python("1"), say("An answer.")])
def test_steering_is_in_the_next_request_even_if_the_model_had_finished(model, start, gate, first):
    model.script(first + say("", gate=gate), say("In euros."))
    task = start()
    gate.wait()
    task.say("Use euros.", "steer")
    gate.open()
    detail = task.wait("completed")
    assert (model.requests[1].last, detail["turn"], detail["answer"]) == (
        "Use euros.",
        1,
        "In euros.",
    )


def test_steering_flash_becomes_the_next_turn(model, start, gate):
    model.script(say("One.", gate=gate), say("Two."))
    task = start("First.", mode="flash")
    gate.wait()
    task.say("Second.", "steer")
    gate.open()
    assert prompts(task.wait("completed")) == ["First.", "Second."]


def test_a_held_message_waits_for_the_user_and_can_be_edited_or_removed(model, start, gate):
    model.script(say("One.", gate=gate), say("Two."))
    task = start("First.")
    gate.wait()
    task.say("Held.", "hold")
    task.say("Queued.")
    held, queued = (message["id"] for message in task.get()["inbox"])
    task.send("edit_message", id=queued, text="Queued!")
    task.send("edit_message", id=held, text="Held!")
    assert inbox(task) == [("Held!", "hold"), ("Queued!", "queue")]
    task.send("remove_message", id=queued)
    gate.open()
    assert prompts(task.wait("completed")) == ["First."]
    task.send("send_message", id=held)
    assert (prompts(task.wait("completed")), inbox(task)) == (["First.", "Held!"], [])


def test_stopping_moves_queued_messages_to_the_held_list(model, start):
    model.script(python("1"))
    task = start(approve="ask")
    task.wait("waiting_for_user")
    task.say("Later.")
    task.send("cancel")
    assert (task.wait("paused")["turn"], inbox(task)) == (1, [("Later.", "hold")])


@pytest.mark.parametrize("delivery", ["queue", "steer"])
def test_a_message_sent_while_pausing_becomes_a_turn_that_inherits(model, start, gate, delivery):
    items = [[{"title": "plot", "done": done}] for done in (False, True)]
    model.script(call("update_checklist", gate, items=items[0]) + python("1"), say("Bye."))
    model.script(call("update_checklist", items=items[1]), say("Done."))
    task = start("First.", approve="ask")
    gate.wait()
    task.send("pause")
    task.say("Second.", delivery)
    gate.open()
    detail = task.wait("completed")
    assert prompts(detail) == ["First.", "Second."]
    assert task.statuses() == ["done", "not_run", "done"]
    assert model.requests[2].last.endswith("- plot")


@pytest.mark.parametrize("how", ["enter", "answer", "enter while paused"])
def test_a_question_waits_for_the_user(model, start, how):
    model.script(call("ask_user", question="Which?", options=["N", "S"]), say("South it is."))
    task = start()
    (question,) = task.wait("waiting_for_user")["questions"]
    assert (question["text"], [c["value"] for c in question["choices"]]) == ("Which?", ["N", "S"])
    if "paused" in how:
        task.send("pause")
        task.wait("paused")
    task.send("answer", id=question["id"], text="S") if how == "answer" else task.say("S")
    assert (task.wait("completed")["turn"], model.requests[1].results) == (1, ["S"])


def test_a_file_attached_mid_run_is_in_the_next_request(model, server, start, gate):
    model.script(python("1", gate), say("Seen."))
    task = start()
    gate.wait()
    server.json("PUT", f"api/chat/workspace/{task.id}/files/uploads/late.csv", content=b"a\n1\n")
    gate.open()
    task.wait("completed")
    assert model.requests[1].last.endswith("late.csv (4 bytes).")


def test_tasks_past_the_limit_are_pending_and_one_that_waits_holds_no_slot(
    model, start_server, gate
):
    server = start_server("--XAgent.max_running_tasks=1")
    model.script(call("ask_user", gate, question="Which?"), say("One."), when="First.")
    second_gate = Gate()
    model.script(say("Two.", gate=second_gate), when="Second.")
    first = server.task("First.")
    gate.wait()
    second, third = server.task("Second."), server.task("Third.")
    assert [task.get()["state"] for task in (second, third)] == ["pending", "pending"]
    third.send("cancel")
    assert third.wait("paused")["outcome"] == "stopped"

    gate.open()
    second_gate.wait()
    first.say("This one.")
    first.wait("pending")
    second_gate.open()
    first.wait("completed")


@pytest.mark.parametrize("kill", [True, False])
def test_a_restart_pauses_the_run_and_loses_nothing(model, start_server, work, kill):
    server = start_server()
    kernel = server.kernel("analysis.ipynb")
    model.script(python(work.code) + python("2") + python("3"), say("One."), say("Two."))
    task = server.task(kernel_id=kernel.id)
    task.wait("waiting_for_user")
    task.send("decide", ids=["c1"], allow=True)
    until(work.begun.exists)
    task.say("Queued.")
    task.say("Held.", "hold")
    work.begun.unlink()
    server.restart(kill)

    detail = task.get()
    assert (detail["state"], detail["outcome"]) == ("paused", None)
    assert "server stopped" in detail["reason"]
    assert task.statuses() == ["interrupted", "pending_approval", "pending_approval"]
    assert inbox(task) == [("Queued.", "queue"), ("Held.", "hold")]

    reopened = server.kernel("analysis.ipynb")
    reopened.run("present = 1")
    task.decide()
    task.send("resume")
    assert task.wait("completed")["turn"] == 2
    assert (task.statuses(), work.begun.exists()) == (["interrupted", "done", "done"], False)
    assert "variables from before are gone" in model.requests[1].text
    assert "- present: int, 1" in model.requests[1].text
