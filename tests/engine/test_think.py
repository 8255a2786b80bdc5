import pytest
from support.scripted import Gate, call, fail, plan, python, say
from support.server import until


def statuses(detail):
    return " ".join(f"{s['node']['name']}:{s['status']}" for s in detail["steps"] if s["node"])


def reach(task, wanted):
    task.until(lambda detail: statuses(detail) == wanted)


def requests_of(model, name):
    return [request for request in model.requests if request.step == f"Do {name}."]


def test_a_step_starts_when_its_own_dependencies_are_done_and_gets_their_results(model, start):
    slow = Gate()
    model.script(plan("a", "slow", "b:a", "end:b,slow"), say("All told."))
    for name in "a", "b", "end":
        model.script_step(name, say(f"Found {name}."))
    model.script_step("slow", say("Found slow.", gate=slow))
    task = start("The request.", mode="think")
    reach(task, "a:done slow:running b:done end:pending")
    slow.open()

    assert task.wait("completed")["answer"] == "All told."
    (end,) = requests_of(model, "end")
    found = [f"Found {name}." in end.text for name in ("a", "b", "slow")]
    assert (found, "The request." in end.text, "plan" in end.tools) == (
        [False, True, True],
        True,
        False,
    )
    assert all(f"Found {name}." in model.requests[-1].last for name in ("a", "b", "slow", "end"))


def test_at_most_four_steps_overlap(model, start):
    gates = {name: Gate() for name in "abcde"}
    model.script(plan(*gates), say("Done."))
    for name, gate in gates.items():
        model.script_step(name, say("Ok.", gate=gate))
    task = start()
    for name in "abcd":
        gates[name].wait()
    assert statuses(task.get()) == "a:running b:running c:running d:running e:pending"
    gates["b"].open()
    reach(task, "a:running b:done c:running d:running e:running")


def test_python_in_the_users_kernel_runs_one_call_at_a_time(model, start, kernel):
    kernel.run("import asyncio; trace = []")
    model.script(plan("a", "b", "c"), say("Done."))
    for name in "abc":
        code = f"trace.append('{name}'); await asyncio.sleep(0.05); trace.append('{name}')"
        model.script_step(name, python(code), say("Ok."))
    start().wait("completed")
    trace = kernel.value("trace")
    assert (sorted(trace[::2]), trace[::2]) == (["a", "b", "c"], trace[1::2])


def test_an_isolated_step_has_a_kernel_of_its_own_that_is_shut_down(
    model, server, start, kernel, work
):
    kernel.run("mine = 1")
    before = {k["id"] for k in server.json("GET", "api/kernels")}
    steps = [
        {"id": "far", "title": "Do far.", "isolated": True},
        {"id": "near", "title": "Do near."},
    ]
    model.script(call("plan", steps=steps), say("Done."))
    model.script_step("far", python(f"{work.code}\n'mine' in dir()"), say("Far."))
    model.script_step(
        "near",
        python(f"while not __import__('os').path.exists({str(work.begun)!r}): pass"),
        say("Near."),
    )
    task = start()
    reach(task, "far:running near:done")
    work.go.touch()
    task.wait("completed")
    assert requests_of(model, "far")[1].results == ["False"]
    assert kernel.value("'finished' in dir()") is False
    until(lambda: {k["id"] for k in server.json("GET", "api/kernels")} == before)


def test_a_steps_tools_are_suggested_and_not_enforced(model, start):
    model.script(call("plan", steps=[{"id": "a", "title": "Do a.", "tools": ["ask_user"]}]))
    model.script(say("Done."))
    model.script_step("a", python("1"), say("Ok."))
    task = start()
    assert task.wait("completed")["steps"][0]["node"]["tools"] == ["ask_user"]
    assert "Suggested tools: ask_user" in requests_of(model, "a")[0].text
    assert task.statuses() == ["done"]


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        (["a:b", "b:a"], "The plan has a cycle: a → b → a."),
        (["a:a"], "The plan has a cycle: a → a."),
        (["a:z"], "Step 'a' depends on the unknown id 'z'."),
        (["a", "a"], "The id 'a' is used by more than one step."),
        ([], "The plan has no steps."),
        ([f"s{n}" for n in range(51)], "The plan has 51 steps. The most is 50."),
    ],
)
def test_a_bad_plan_goes_back_with_the_reason(model, start, steps, reason):
    model.script(plan(*steps), plan("a"), say("A."), say("Done."))
    assert statuses(start(mode="think").wait("completed")) == "a:done"
    assert model.requests[1].results == [reason]


def test_think_asks_again_for_a_plan_that_did_not_come(model, start):
    model.script(say("No need."), plan("a"), say("A."), say("Done."))
    assert statuses(start(mode="think").wait("completed")) == "a:done"


def test_a_failed_step_is_retried_knowing_what_it_did_and_what_was_denied(model, start):
    model.script(plan("a"), say("Done."))
    model.script_step("a", python("'tried'"), say("FAILED: not allowed"), say("Another way."))
    task = start(approve="ask")
    task.decide(allow=False, reason="Too risky")
    assert task.wait("completed")["steps"][0]["node"]["failures"] == ["not allowed"]
    retry = requests_of(model, "a")[-1]
    assert "Too risky" in retry.results[0]
    assert "failed: not allowed" in retry.last


def test_after_two_retries_the_unfinished_part_is_revised(model, start):
    model.script(plan("a", "b:a", "c:b"), plan("a", "other:a", "c:other"), say("Done."))
    model.script_step("b", *[say("FAILED: no data")] * 3)
    for name in "a", "other", "c":
        model.script_step(name, say(f"Found {name}."))
    detail = start().wait("completed")
    assert statuses(detail) == "a:done b:failed c:skipped other:done c:done"
    assert [len(requests_of(model, name)) for name in ("a", "b")] == [1, 3]
    assert "Found a." in requests_of(model, "other")[0].text
    assert "Failed: no data" in [r for r in model.requests if not r.step][1].last


def test_after_two_revisions_the_run_is_incomplete(model, start):
    plans = iter([plan("a"), plan("b"), plan("c"), plan("d"), say("I could not.")])
    model.respond = lambda request: say("FAILED: no") if request.step else next(plans)
    detail = start().wait("failed")
    assert (detail["outcome"], detail["answer"]) == ("incomplete", "I could not.")
    assert statuses(detail) == "a:failed b:failed c:failed"


def test_each_step_has_its_own_checklist_rounds_and_guards(model, start):
    model.script(plan("lists", "loops"), say("Done."))
    ticked = [call("update_checklist", items=[{"title": "x", "done": d}]) for d in (False, True)]
    model.script_step("lists", ticked[0], say("Bye."), ticked[1], say("Ok."))
    model.script_step("loops", *[python("1")] * 4, say("Ok."))
    lists, loops = start().wait("completed")["steps"]
    assert (lists["node"]["checklist"], lists["node"]["failures"]) == (
        [{"title": "x", "done": True}],
        [],
    )
    assert loops["node"]["failures"] == ["The model kept making the same run_python call."]


def test_a_wrong_key_in_a_step_fails_the_run_at_once(model, start):
    model.script(plan("a", "b:a"), fail(401))
    detail = start().wait("failed")
    assert (detail["outcome"], len(model.requests)) == ("failed", 2)


def test_it_waits_for_the_user_only_when_no_other_step_can_work(model, start):
    gate = Gate()
    model.script(plan("asks", "works"), say("Done."))
    model.script_step("asks", python("1"), say("Ok."))
    model.script_step("works", say("Ok.", gate=gate))
    task = start(approve="ask")
    assert task.until(lambda detail: detail["approvals"])["state"] == "running"
    gate.open()
    assert statuses(task.wait("waiting_for_user")) == "asks:waiting works:done"


def test_steering_reaches_every_unfinished_step_and_the_summary_once(model, start):
    gate = Gate()
    model.script(plan("done", "busy:done", "later:busy"), say("Done."))
    model.script_step("done", say("Ok."))
    model.script_step("busy", say("Ok.", gate=gate), say("Ok, in euros."))
    model.script_step("later", say("Ok."))
    task = start()
    gate.wait()
    task.say("Use euros.", "steer")
    gate.open()
    task.wait("completed")
    heard = [(request.step, request.text.count("Use euros.")) for request in model.requests[1:]]
    assert heard == [("Do done.", 0), ("Do busy.", 0), ("Do busy.", 1), ("Do later.", 1), ("", 1)]


def test_pause_lets_the_steps_under_way_finish_and_starts_no_other(model, start):
    gate = Gate()
    model.script(plan("a", "b:a"), say("Done."))
    model.script_step("a", python("1", gate), say("Ok."))
    model.script_step("b", say("Ok."))
    task = start()
    gate.wait()
    task.send("pause")
    gate.open()
    assert statuses(task.wait("paused")) == "a:done b:pending"
    task.send("resume")
    assert statuses(task.wait("completed")) == "a:done b:done"


def test_a_step_that_is_told_to_retry_during_a_pause_asks_again_only_on_resume(model, start):
    gate = Gate()
    model.script(plan("a"), say("Done."))
    model.script_step("a", python("1", gate), fail(429, Retry_After=200), say("Ok."))
    task = start()
    gate.wait()
    task.send("pause")
    gate.open()
    assert (statuses(task.wait("paused")), len(model.requests)) == ("a:paused", 3)
    task.send("resume")
    assert statuses(task.wait("completed")) == "a:done"


@pytest.mark.parametrize(
    ("message", "replies", "after"),
    [
        (None, [], "a:done b:done c:done"),
        ("In euros.", [say("Will do.")], "a:done b:done c:done"),
        ("Do x instead.", [plan("x:a")], "a:done b:skipped c:skipped x:done"),
        ("Forget it.", [plan()], "a:done b:skipped c:skipped"),
    ],
)
def test_resume_or_a_message_to_a_paused_task_inherits_the_plan(
    model, start, message, replies, after
):
    model.script(plan("a", "b:a", "c:b"), *replies, say("Done."))
    model.script_step("a", say("Found a."))
    model.script_step("b", python("1"), say("Ok."))
    for name in "cx":
        model.script_step(name, say("Ok."))
    task = start(approve="ask")
    task.wait("waiting_for_user")
    task.send("pause" if message else "stop")
    left = "a:done b:waiting c:pending" if message else "a:done b:stopped c:skipped"
    assert statuses(task.wait("paused")) == left
    task.say(message) if message else task.send("resume")

    detail = task.wait("completed")
    assert (statuses(detail), detail["turn"], detail["answer"]) == (after, 2, "Done.")
    assert len(requests_of(model, "a")) == 1
    assert "Found a." in model.requests[-1].last
    assert all((message or "") in request.text for request in model.requests[3:])


@pytest.mark.parametrize("work", ["plan", "checklist"])
def test_a_message_after_stop_gets_one_answer_and_leaves_the_stopped_work(model, start, work):
    items = [{"title": "Drop the rows", "done": False}]
    if work == "plan":
        model.script(plan("a", "b:a", "c:b"))
        model.script_step("a", say("Found a."))
        model.script_step("b", python("1"))
    else:
        model.script(call("update_checklist", items=items), python("1"))
    model.script(say("344."))
    task = start(approve="ask")
    task.wait("waiting_for_user")
    task.say("Also delete the file.", "steer")
    task.send("cancel")
    task.wait("paused")
    before = len(model.requests)
    task.say("Forget that. How many rows?")

    detail = task.wait("completed")
    assert (detail["answer"], len(model.requests)) == ("344.", before + 1)
    assert (detail["runs"][1]["checklist"], detail["runs"][1]["plan"]) == ([], [])
    said = model.requests[-1].text
    assert said.index("Also delete") < said.index("The user stopped your") < said.index("Forget")
    assert ("Found a." in model.requests[-1].text) == (work == "plan")


def test_a_message_after_a_failed_plan_comes_with_what_its_steps_found(model, start):
    model.script(plan("a", "b:a"), say("Only a."))
    model.script_step("a", say("Found a."))
    model.script_step("b", fail(400, "Bad request."))
    task = start()
    task.wait("failed")
    task.say("What have you found?")
    task.wait("completed")
    assert all(words in model.requests[-1].text for words in ("Found a.", "Bad request."))


def test_a_step_that_finishes_while_stopping_keeps_its_result(model, start):
    gate = Gate()
    model.script(plan("a", "b:a"), say("Found a.", gate=gate))
    task = start()
    gate.wait()
    task.send("cancel")
    gate.open()
    assert statuses(task.wait("paused")) == "a:done b:skipped"
