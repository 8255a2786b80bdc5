import pytest
from support.scripted import Reply, call, plan, python, say


def checklist(**items):
    return call("update_checklist", items=[{"title": t, "done": d} for t, d in items.items()])


def numbers(first, count):
    return sum((python(f"{n}") for n in range(first, first + count)), say(""))


@pytest.mark.parametrize(
    ("replies", "chosen"),
    [
        ([say("Done.")], "flash"),
        ([python("1"), say("Done.")], "balanced"),
        ([plan("a"), say("A."), say("Done.")], "think"),
    ],
)
def test_auto_chooses_by_the_first_reply_and_spends_no_call_on_it(model, start, replies, chosen):
    model.script(*replies)
    detail = start().wait("completed")
    assert (detail["mode"], detail["runs"][0]["mode"]) == (chosen, "auto")
    assert (detail["answer"], len(model.requests)) == ("Done.", len(replies))


def test_flash_is_one_request_with_no_tools(model, start):
    model.script(say("Quickly."))
    detail = start(mode="flash").wait("completed")
    assert ([request.tools for request in model.requests], detail["steps"]) == ([[]], [])


def test_flash_runs_no_tool_even_if_the_model_calls_one(model, start):
    model.script(python("1"))
    task = start(mode="flash")
    assert (task.wait("failed")["outcome"], task.statuses()) == ("incomplete", ["not_run"])


def test_balanced_is_not_offered_a_plan(model, start):
    model.script(plan("a"), say("Done."))
    assert start(mode="balanced").wait("completed")["mode"] == "balanced"
    assert "plan" not in model.requests[0].tools
    assert model.requests[1].results[0].startswith("There is no tool 'plan'.")


@pytest.mark.parametrize(
    ("mode", "replies", "steps", "calls"),
    [
        ("flash", [], 0, 0),
        ("balanced", [python("a = 1") + python("open('s.txt', 'w').write('x')")], 1, 2),
        ("think", [plan("a", "b:a"), python("a = 1"), say("A."), say("B.")], 2, 2),
    ],
)
def test_every_run_ends_with_a_summary(model, start, mode, replies, steps, calls):
    model.script(*replies, say("Done."))
    summary = start(mode=mode).wait("completed")["runs"][0]["summary"]
    assert summary.pop("seconds") > 0
    assert summary.pop("unchanged") is not bool(summary["variables"] or summary["files"])
    requests = len(replies) + 1
    assert summary == {
        "steps": steps,
        "calls": calls,
        "usage": {
            "input_tokens": 1000 * requests,
            "output_tokens": 100 * requests,
            "cached_tokens": 0,
            "cost": None,
        },
        "variables": ["a"] if steps else [],
        "files": ["s.txt"] if mode == "balanced" else [],
    }


def test_open_items_start_a_round_that_is_told_what_is_left(model, start):
    model.script(
        checklist(load=True, plot=False), say("Bye."), checklist(load=True, plot=True), say("Done.")
    )
    detail = start().wait("completed")
    assert model.requests[1].results == ["1 of 2 items are done."]
    assert model.requests[2].last.startswith("Round 2 of 5")
    assert model.requests[2].last.endswith("\n- plot")
    assert (detail["answer"], detail["runs"][0]["checklist"][1]["done"]) == ("Done.", True)


def test_items_open_after_the_last_round_are_incomplete(model, start):
    model.script(checklist(plot=False), *[say("All done!")] * 5, say("Next."))
    task = start()
    detail = task.wait("failed")
    assert (detail["outcome"], detail["error"]) == ("incomplete", "Left open: plot.")
    assert len(model.requests) == 6
    task.say("Something else.")
    assert task.wait("completed")["runs"][1]["checklist"] == []


def test_a_reply_that_would_pass_20_calls_starts_the_next_round_whole(model, start):
    model.script(numbers(0, 18), numbers(18, 2), numbers(20, 3), numbers(23, 25), say("Done."))
    task = start()
    task.wait("completed")
    assert task.statuses() == ["done"] * 48
    assert [request.text.count("Round ") for request in model.requests] == [0, 0, 0, 1, 2]


def test_a_run_has_at_most_five_rounds(model, start):
    model.script(*[numbers(20 * n, 20) for n in range(5)], python("'one too many'"))
    task = start()
    assert task.wait("failed")["outcome"] == "incomplete"
    assert task.statuses() == ["done"] * 100 + ["not_run"]


def test_the_same_call_for_ever_is_told_so_and_then_ended(model, start):
    model.respond = lambda _: python("1 + 1")
    detail = start().wait("failed")
    assert (detail["outcome"], len(model.requests)) == ("incomplete", 4)
    assert ["three times" in request.text for request in model.requests] == [False] * 3 + [True]


def test_the_same_call_with_new_results_is_normal_work(model, start):
    model.script(python("n = 0"), *[python("n += 1; n")] * 8, say("Done."))
    start().wait("completed")
    assert "three times" not in model.requests[-1].text


def test_one_reply_full_of_repeats_is_told_before_it_is_ended(model, start):
    model.script(sum([python("1")] * 5, say("")), say("Sorry."))
    assert start().wait("completed")["answer"] == "Sorry."


def test_a_tool_that_keeps_failing_is_told_so_and_then_ended(model, start):
    model.respond = lambda _: python(f"missing_{len(model.requests)}")
    detail = start().wait("failed")
    assert (detail["outcome"], detail["error"]) == ("incomplete", "run_python kept failing.")
    assert ["five times" in request.text for request in model.requests] == [False] * 5 + [True]


def test_a_success_ends_a_row_of_failures(model, start):
    model.script(*[python("1" if n == 5 else f"missing_{n}") for n in range(11)], say("Done."))
    start().wait("completed")


@pytest.mark.parametrize(
    ("tool", "arguments", "told"),
    [
        ("fly", {}, "There is no tool 'fly'."),
        ("run_python", {}, "missing required field `code`"),
        ("run_python", {"code": 5}, "Expected `str`, got `int`"),
        ("run_python", '{"code": "1', "not valid JSON"),
        ("run_python", "[1, 2, 3]", "must be a JSON object"),
    ],
)
def test_a_bad_call_goes_back_to_the_model_without_asking(model, start, tool, arguments, told):
    model.script(Reply(calls=[(tool, arguments)]), say("Oops."))
    task = start(approve="ask")
    task.wait("completed")
    assert (task.statuses(), told in model.requests[1].results[0]) == (["error"], True)


def test_an_empty_reply_is_never_an_answer(model, start):
    model.script(say(""), say(" "))
    assert start().wait("failed")["error"] == "The model's reply was empty."
