"""The ways in which OpenAI-compatible servers bend the stream, over real HTTP."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.scripted import NAME, Gate, Reply, chunk, fail, say

from xagent_jupyter.models import failures
from xagent_jupyter.models.chat_stream import Assembly, _Delta
from xagent_jupyter.models.hosted import HostedModel
from xagent_jupyter.protocol.chat import Request, Unavailable, UserMessage

DONE = b"data: [DONE]\n\n"
A, B = '{"code": "a"}', '{"code": "b"}'


class Deaf:
    def __getattr__(self, name):
        return lambda *heard: None


def piece(index=None, id=None, name=None, arguments=None, **more):
    fields = {"index": index, "id": id, "function": {"name": name, "arguments": arguments}} | more
    return chunk({"tool_calls": [{k: v for k, v in fields.items() if v is not None}]})


def complete(model, *replies):
    model.script(*replies)
    hosted = HostedModel(NAME, {"base_url": model.url, "api_key": "none"})
    return asyncio.run(hosted.complete(Request("System.", [UserMessage("Go.")], []), Deaf()))


@pytest.mark.parametrize(
    "pieces",
    [
        [piece(None, "x", "f", A[:4]), piece(arguments=A[4:]), piece(None, "y", "f", B)],
        [piece(0, "x", "f", A), piece(0, "y", "f", B)],
        [piece(0, "", "f", A), piece(0, "", "f", ""), piece(0, "", None, B)],
        [piece(0, "x", "f", A), piece(1, "x", "f", B)],
        [piece(0, "x", "f"), piece(1, "y", "f"), piece(1, arguments=B), piece(0, arguments=A)],
        [piece(0, "x", "f", A[:4]), piece(0, "x", "f", A[4:]), piece(1, "y", "f", B)],
        [piece(0, "x", "f", A[:4]), piece(0, "z", "", A[4:]), piece(1, "y", "f", B)],
        [piece(0, "x", "f", A[:4]), piece(1, arguments=A[4:]), piece(2, "y", "f", B)],
        [piece(0, "x", "f", A[:9]), piece(0, arguments=A), piece(1, "y", "f", B)],
        [piece(0, "x", "f", "{}"), piece(0, arguments=A), piece(1, "y", "f", B)],
        [piece(0, "x", "f", A), piece(0, "x", "f", A), piece(1, "y", "f", B), piece(2)],
        [piece(0, "x", None, A), piece(0, name="f"), piece(1, "y", "f", json.loads(B))],
    ],
    ids=[
        "no index",
        "index always 0",
        "empty ids",
        "one id for all",
        "interleaved",
        "name repeated",
        "id always new",
        "index always new",
        "arguments from the start again",
        "placeholder first",
        "call repeated whole",
        "name last, arguments an object",
    ],
)
def test_two_calls_come_out_as_two_calls(model, pieces):
    parts = complete(model, Reply(raw=[*pieces, chunk({}, "stop"), DONE])).parts
    assert [(part.tool, part.arguments) for part in parts] == [("f", A), ("f", B)]


@pytest.mark.parametrize(
    "raw",
    [
        [b": keep-alive\n\n", {"choices": []}, {"choices": None}, chunk({"content": "é😀"}), DONE],
        [chunk(None), chunk({"content": "é😀", "tool_calls": None}, "eos")],
        [chunk({"content": [{"type": "text", "text": "é😀"}]}, ""), DONE],
        [chunk({"content": "é\ud83d"}), chunk({"content": "\ude00"}, "stop"), DONE],
        [b'data:{"choices":[{"delta":{"content":"\xc3', b'\xa9\xf0\x9f\x98\x80"}}]}\r\n\r\n', DONE],
    ],
    ids=["extra chunks", "no DONE", "blocks", "split surrogates", "split bytes"],
)
def test_text_comes_out_whole(model, raw):
    completion = complete(model, Reply(raw=raw))
    assert ([part.text for part in completion.parts], completion.cut_off) == (["é😀"], False)


def test_a_server_that_does_not_stream_or_count_still_answers(model):
    whole = json.dumps({"choices": [{"message": {"content": "Hi."}}]}).encode()
    plain = Reply(raw=[whole], headers={"Content-Type": "application/json"})
    completion = complete(model, fail(400, "Unknown field: stream_options"), plain)
    assert (completion.parts[0].text, completion.usage.cost) == ("Hi.", None)


def test_a_later_stop_does_not_hide_a_length_limit(model):
    raw = [piece(0, "x", "f", A[:5]), chunk({}, "length"), chunk({}, "stop"), DONE]
    assert complete(model, Reply(raw=raw)).cut_off


@pytest.mark.parametrize("end", [[], [{"error": {"message": "Overloaded"}}], [b"data: {\n\n"]])
def test_a_stream_that_breaks_off_is_never_a_reply(model, monkeypatch, end):
    monkeypatch.setattr(failures, "ATTEMPTS", 1)
    with pytest.raises(Unavailable):
        complete(model, Reply(raw=[piece(0, "x", "f", A), *end]))


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.sampled_from(
        [
            ("\n<think>a <b </th</think>c <think>", ["a <b </th", "c <think>"]),
            ("<thing> c", ["<thing> c"]),
            ("<think>never closed", ["never closed"]),
        ]
    ),
    st.sets(st.integers(0, 35)),
)
def test_think_tags_become_reasoning_wherever_the_stream_is_cut(case, cuts):
    (text, parts), assembly, cuts = case, Assembly(Deaf()), sorted(cuts)
    for start, end in zip([0, *cuts], [*cuts, 99], strict=True):
        assembly._add_delta(_Delta(text[start:end]))
    assert [part.text for part in assembly.parts("m")] == parts


def test_a_signature_and_reasoning_go_back_also_after_a_restart(model, start_server):
    server, signature = start_server(), {"google": {"thought_signature": "c2lnbmVk"}}
    start = piece(None, "", "list_files", "", extra_content=signature)
    calls = [
        start,
        piece(arguments="{}"),
        piece(None, "", "run_python", A),
        piece(None, "", "run_python", B),
    ]
    model.script(Reply(raw=[chunk({"reasoning": "Hm."}), *calls, chunk({}, "stop"), DONE]))
    model.script(say("Done."), say("Other."))
    task = server.task()
    assert len(task.wait("waiting_for_user")["approvals"]) == 2
    server.restart()
    task.decide(allow=False)
    task.wait("completed")
    (sent,) = (message for message in model.requests[1].messages if "tool_calls" in message)
    assert (sent["reasoning"], sent["tool_calls"][0]["extra_content"]) == ("Hm.", signature)
    assert (task.statuses(), len(model.requests[1].results)) == (["done", "denied", "denied"], 3)

    task.send("configure", model="openai-chat:another")
    task.say("And you?")
    task.wait("completed")
    assert "c2lnbmVk" not in str(model.requests[2])


def test_a_server_that_keeps_the_stream_open_after_its_end_holds_nothing_up(model):
    def lingering():
        yield from (chunk({"content": "Hi."}), DONE)
        model.hold(Gate())

    assert complete(model, Reply(raw=lingering())).parts[0].text == "Hi."
