import json
import re
from itertools import pairwise

import pytest
from support.scripted import call, fail, python, say

from xagent_jupyter.engine.context.history import History
from xagent_jupyter.protocol.chat import ToolCall
from xagent_jupyter.protocol.events import Review
from xagent_jupyter.protocol.outputs import Plain
from xagent_jupyter.protocol.task import Call, Lane, Reply

WINDOW = 8000


def tokens(request):
    """As a tokenizer that is poor at numbers would count them."""
    text = json.dumps([request.messages, request.get("tools")], ensure_ascii=False)
    return len(re.findall(r"\d|[A-Za-z]{1,6}|[^\w\s]{1,4}", text))


def large(number):
    return python(
        f"print('result {number}:', *[f'row {{n}} of {number}' for n in range(1500)], sep='\\n')"
    )


def test_100_large_results_fit_and_the_users_words_stay(model, start_server):
    server = start_server(f"--XAgent.context_tokens={WINDOW}")
    tasks = []

    def respond(request):
        number = len(model.requests)
        if number in (5, 40):
            server.tasks()[0].say(f"Steer {number}.", "steer")
        if number == 100:
            return call("read_result", id="c1", offset=9000)
        return large(number) if number < 100 else say("Done.")

    model.respond = respond
    tasks.append(server.task("The request.", approve="auto"))
    tasks[0].wait("completed")

    requests = model.requests
    assert max(map(tokens, requests)) < WINDOW
    assert all("The request." in request.text for request in requests)
    assert [requests[-1].text.count(f"Steer {n}.") for n in (5, 40)] == [1, 1]
    assert all(
        f"result {n}:" in request.results[-1] for n, request in enumerate(requests[1:100], 1)
    )
    assert "row 760 of 1\n" not in requests[99].text
    assert "row 760 of 1\n" in requests[100].results[-1]

    rewritten = sum(b.messages[: len(a.messages)] != a.messages for a, b in pairwise(requests))
    compactions = [r for r in tasks[0].view()["remarks"] if r["kind"] == "compaction"]
    assert rewritten == len(compactions)


def test_a_20_kb_result_fits_a_4096_token_window(model, start_server):
    model.script(large(1), large(2) + large(3) + large(4), say("Done."))
    start_server("--XAgent.context_tokens=4096").task("The request.", approve="auto").wait(
        "completed"
    )
    assert max(map(tokens, model.requests)) < 4096
    assert all("The request." in request.text for request in model.requests)
    assert 'read_result(id="c1")' in model.requests[1].results[0]


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 6000 tokens. However, you requested more.",
        "the request exceeds the available context size, try increasing it",
        "prompt is too long: 210000 tokens > 200000 maximum",
    ],
)
def test_an_overflow_is_compacted_and_tried_again(model, start, message):
    replies = iter([*map(large, range(6)), say("Done.")])
    model.respond = lambda request: fail(400, message) if tokens(request) > 6000 else next(replies)
    assert start("The request.").wait("completed")["answer"] == "Done."
    assert "The request." in model.requests[-1].text
    assert 1 <= len(model.requests) - 7 <= 5


def test_a_request_that_can_never_fit_fails_with_the_fix(model, start):
    model.respond = lambda _: fail(400, "context_length_exceeded")
    assert "Attach long text as a file" in start().wait("failed")["error"]


@pytest.mark.parametrize("words", [2500, 25_000], ids=["refused", "never sent"])
@pytest.mark.parametrize("where", ["prompt", "steer", "answer"])
def test_a_message_that_is_too_large_does_not_fail_the_follow_ups(
    model, start_server, where, words
):
    server = start_server("--XAgent.context_tokens=4096")
    long = f"The start. {'banana ' * words}The end."
    replies = iter([call("ask_user", question="Which?")] * (where != "prompt"))
    too_long = fail(400, "context_length_exceeded")
    model.respond = lambda r: too_long if len(r.text) > 12_000 else next(replies, say("Done."))
    task = server.task(long if where == "prompt" else "Go.")
    if where != "prompt":
        task.wait("waiting_for_user")
        if where == "steer":
            task.say(long, "steer")
        task.say(long if where == "answer" else "This one.")
    assert "does not fit" in task.wait("failed")["error"]

    for turn in 2, 3:
        task.say(f"Request {turn}.")
        assert task.wait("completed")["turn"] == turn
    last = model.requests[-1]
    assert all(text in last.text for text in ("The start.", "The end.", "Request 2.", "Request 3."))
    assert "run_python" in last.tools
    assert any("Long messages" in remark["text"] for remark in task.view()["remarks"])


def test_a_result_of_blank_lines_is_not_sent_blank():
    reply = Reply(1, 1, 0, "m", parts=[part := ToolCall("run_python", "{}", "x")])
    reply.calls.append(Call("c1", 2, reply, part, Review(""), "done", outputs=[Plain("\n\n")]))
    assert History(Lane(0, [reply]), WINDOW).messages()[-1].text == "(no output)"
