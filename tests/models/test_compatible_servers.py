"""The ways in which OpenAI-compatible servers bend the stream, over real HTTP."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.scripted import NAME, Gate, Reply, call, chunk, fail, python, say

from xagent_jupyter.models import failures
from xagent_jupyter.models.wires.chat_text import ThinkTags
from xagent_jupyter.protocol.chat import (
    ModelError,
    Overflow,
    Reasoning,
    Text,
    ToolCall,
    Unavailable,
    Usage,
    UserMessage,
)

DONE = b"data: [DONE]\n\n"
WHOLE = json.dumps(chunk({"content": "é😀"})).encode()
A, B = '{"code": "a"}', '{"code": "b"}'


def piece(index=None, id=None, name=None, arguments=None, **more):
    fields = {"index": index, "id": id, "function": {"name": name, "arguments": arguments}} | more
    return chunk({"tool_calls": [{k: v for k, v in fields.items() if v is not None}]})


@pytest.fixture
def complete(model, talk):
    talk.use(NAME, base_url=model.url, api_key="none")

    def complete(*replies, **how):
        model.script(*replies)
        return talk.ask(**how)

    return complete


def saying(*contents):
    return Reply(raw=[*(chunk({"content": text}) for text in contents), chunk({}, "stop"), DONE])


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
        [piece(0, "x", "f", A), piece(0, "y", "f", ""), piece(1, arguments=B)],
        [piece(0, "x", "f", A[:4]), piece(1, "x", None, A[4:]), piece(2, "y", "f", B)],
        [piece(0, 0, "f", A), piece(0, 1, "f", B)],
        [piece(0, "null", "f", A), piece(0, "null", "f", B)],
        [piece(0, "x", "f", json.dumps(A)), piece("1", "y", "f", B)],
        [piece(0, "x", "f", A), piece(0, arguments="{}"), piece(1, "y", "f", B)],
        [chunk({"function_call": {"name": "f", "arguments": a}}) for a in (A, B)],
        [
            chunk({"content": f'<tool_call>{{"name": "f", "arguments": {a}}}</tool_call>\n'})
            for a in (A, B)
        ],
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
        "head and tail under different indexes",
        "one id under new indexes",
        "numbers for ids",
        "null for ids",
        "arguments encoded twice",
        "placeholder last",
        "function_call",
        "left in the text",
    ],
)
def test_two_calls_come_out_as_two_calls(complete, pieces):
    parts = complete(Reply(raw=[*pieces, chunk({}, "stop"), DONE])).parts
    assert [(part.tool, part.arguments) for part in parts] == [("f", A), ("f", B)]


@pytest.mark.parametrize(
    "raw",
    [
        [b": keep-alive\n\n", {"choices": []}, {"choices": None}, chunk({"content": "é😀"}), DONE],
        [chunk(None), chunk({"content": "é😀", "tool_calls": None}, "eos")],
        [chunk({"content": [{"type": "text", "text": "é😀"}]}, ""), DONE],
        [chunk({"content": "é\ud83d"}), chunk({"content": "\ude00"}, "stop"), DONE],
        [b'data:{"choices":[{"delta":{"content":"\xc3', b'\xa9\xf0\x9f\x98\x80"}}]}\r\n\r\n', DONE],
        [b"\xef\xbb\xbfdata: " + WHOLE + b"\r\r", b"data: [DONE]"],
        [b"event: ping\nid: 1\ndata: ping\n\ndata:\n\n:\ndata: " + WHOLE + b"\n", DONE],
        [WHOLE + b"\n", b'{"choices": [{"finish_reason": "STOP"}]}'],
        [b"data: " + WHOLE.replace(b"[", b"[\ndata: ") + b"\n\n", DONE],
        [chunk({"content": "é"}, "stop"), chunk({"content": "😀"}, "stop"), DONE],
        [chunk({"content": "é😀"}), {"choices": [{"message": {"content": "é😀"}}]}, DONE],
        [chunk({"content": "é😀"}, "stop") | {"usage": {"prompt_tokens": "many"}}],
    ],
    ids=[
        "extra chunks",
        "no DONE",
        "blocks",
        "split surrogates",
        "split bytes",
        "a BOM and CRs",
        "pings",
        "no prefix",
        "an event on two lines",
        "stop in every chunk",
        "the whole again",
        "bad counts",
    ],
)
def test_text_comes_out_whole(complete, raw):
    completion = complete(Reply(raw=raw))
    assert ([part.text for part in completion.parts], completion.cut_off) == (["é😀"], False)


def test_a_server_that_does_not_stream_or_count_still_answers(complete):
    whole = json.dumps({"choices": [{"message": {"content": "Hi."}}]}, indent=1).encode()
    plain = Reply(raw=[whole], headers={"Content-Type": "application/json"})
    completion = complete(fail(400, "Unknown field: stream_options"), plain, tokens=70)
    assert (completion.parts[0].text, completion.usage) == ("Hi.", Usage(70, 1, 0, None))


@pytest.mark.parametrize(
    "counts",
    [
        {"completion_tokens": 30, "prompt_tokens_details": {"cached_tokens": 80}},
        {"completion_tokens": "30", "prompt_cache_hit_tokens": 80, "prompt_tokens_details": None},
        {"completion_tokens": 10, "total_tokens": 130, "cached_tokens": 80},
    ],
)
def test_counts_are_found_under_each_of_their_names(complete, counts):
    end = {
        "choices": [
            {"finish_reason": "stop", "usage": {"prompt_tokens": 100, "cost": 0.5} | counts}
        ]
    }
    assert complete(Reply(raw=[chunk({"content": "Hi."}), end])).usage == Usage(100, 30, 80, 0.5)


def test_a_stated_cost_of_nothing_is_not_an_unknown_one(complete):
    end = chunk({"content": "Hi."}, "stop") | {"usage": {"prompt_tokens": 100, "cost": 0}}
    assert complete(Reply(raw=[end])).usage.cost == 0


@pytest.mark.parametrize("reason", ["length", "MAX_TOKENS", "content_filter"])
def test_a_later_stop_does_not_hide_a_length_limit(complete, reason):
    raw = [piece(0, "x", "f", A[:5]), chunk({}, reason), chunk({}, "stop"), DONE]
    assert complete(Reply(raw=raw)).cut_off


@pytest.mark.parametrize(
    "end",
    [
        [],
        [{"error": {"message": "Overloaded"}}],
        [b"data: {\n\n"],
        [b"data: {\n\n", chunk({}, "stop"), DONE],
        [chunk({}, "error"), DONE],
        [b"error: out of memory\n\n", DONE],
        [b"event: error\ndata: upstream timed out\n\n", DONE],
        [b'event: error\ndata: {"reason": "upstream timed out"}\n\n', DONE],
        [{"object": "error", "message": "Oops"}, DONE],
        [chunk({}, "stop"), chunk({"content": "a"}, "stop")],
    ],
)
def test_a_stream_that_breaks_off_is_never_a_reply(complete, monkeypatch, end):
    monkeypatch.setattr(failures, "ATTEMPTS", 1)
    with pytest.raises(Unavailable):
        complete(Reply(raw=[piece(0, "x", "f", A), *end]))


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
    (text, parts), tags, cuts = case, ThinkTags(), sorted(cuts)
    pieces = (text[start:end] for start, end in zip([0, *cuts], [*cuts, 99], strict=True))
    heard = [("", piece) if tags.decided else tags.feed(piece) for piece in pieces]
    assert [*filter(None, map("".join, zip(*heard, tags.flush(), strict=True)))] == parts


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
    shown = server.json("GET", f"{task.path}/sent?reply={task.view()['replies'][-1]['id']}")
    assert "Hm." not in f"{model.requests[2]} {shown}"


def test_a_server_that_keeps_the_stream_open_after_its_end_holds_nothing_up(model, complete):
    def lingering():
        yield from (chunk({"content": "Hi."}), DONE)
        model.hold(Gate())

    assert complete(Reply(raw=lingering())).parts[0].text == "Hi."


@pytest.mark.parametrize(
    "raw", [[], [DONE], [chunk({}, "tool_calls"), DONE], [b"<html>Sign in to the hotel's wifi"]]
)
def test_a_stream_with_no_reply_in_it_is_asked_for_again(complete, talk, raw):
    assert complete(Reply(raw=raw), say("Hi.")).parts == [Text("Hi.")]
    assert ("wifi" in talk.ear.waits[0]) == ("wifi" in str(raw))


def test_a_connection_that_is_lost_costs_a_try_only_if_the_reply_was_not_over(complete, talk):
    def lost(*chunks):
        yield from chunks
        raise ConnectionError

    half, whole = chunk({"content": "H"}), chunk({"content": "Hi."}, "stop")
    assert complete(Reply(raw=lost(half)), Reply(raw=lost(whole))).parts == [Text("Hi.")]
    assert (len(talk.ear.waits), talk.ear.said) == (1, "Hi.")
    assert talk.ear.waits[0].startswith("The connection was lost.")


def test_a_connection_that_closes_as_it_is_used_again_costs_no_wait(complete, model, talk):
    replies = iter([say("One."), None, say("Two.")])
    model.respond = lambda _: next(replies)  # With no reply, the server hangs up.
    complete()
    assert (complete().parts, talk.ear.waits) == ([Text("Two.")], [])


def test_keeping_the_line_alive_in_mid_reply_is_a_stall(complete, talk, monkeypatch):
    monkeypatch.setattr(failures, "STALL_SECONDS", 0.05)  # The client's own is left long.
    ping = b": keep-alive\n\n"
    stalled = Reply(raw=[chunk({"content": "H"}), *[ping] * 9999], pace=0.01)
    queued = Reply(raw=[*[ping] * 10, b"data: " + WHOLE + b"\n\n" + DONE], pace=0.01)
    assert (complete(stalled, queued).parts, talk.ear.said) == ([Text("é😀")], "é😀")
    assert talk.ear.waits[0].startswith("Nothing came for")


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (
            Reply(raw=[b'error: {"code": 400, "message": "exceeds the context size"}\n']),
            Overflow,
            "",
        ),
        (Reply(raw=[b'{"error": {"code": "401", "message": "No"}}']), ModelError, "OPENAI_API_KEY"),
        (fail(429, "You have no credit: insufficient_quota"), ModelError, "refused the request"),
        (fail(429, "Come back tomorrow", Retry_After=86400), Unavailable, "tomorrow"),
    ],
)
def test_what_another_try_would_not_mend_fails_at_once(complete, model, reply, kind, words):
    with pytest.raises(kind, match=words or None):
        complete(reply)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        saying("Hm.</th", "ink>\nHi."),
        Reply(raw=[chunk({"reasoning_text": "Hm.", "content": "Hi."}, "stop")]),
        Reply(
            raw=[chunk({"reasoning": "Hm.", "reasoning_content": "Hm.", "content": "Hi."}), DONE]
        ),
        saying([{"type": "thinking", "thinking": [{"text": "Hm."}]}], "Hi."),
    ],
    ids=["no opening tag", "reasoning_text", "in two fields", "in a block"],
)
def test_reasoning_is_kept_out_of_the_answer(complete, reply):
    parts = complete(reply).parts
    assert [(type(part), part.text) for part in parts] == [(Reasoning, "Hm."), (Text, "Hi.")]


def test_reasoning_details_go_back_whole_with_their_signature(complete, model):
    kind = {"type": "reasoning.text", "index": 0}
    details = [
        kind | {"text": "H", "signature": ""},
        kind | {"text": "m."},
        kind | {"signature": "s"},
    ]
    raw = [*(chunk({"reasoning_details": [d]}) for d in details), piece(0, "x", "f", A), DONE]
    assert complete(Reply(raw=raw)).parts[0].text == "Hm."
    complete(say("Done."))
    sent = model.requests[1].messages[2]["reasoning_details"]
    assert sent == [kind | {"text": "Hm.", "signature": "s"}]


def test_an_emoji_that_is_split_in_reasoning_details_can_be_stored_and_sent(complete, model):
    details = ({"type": "reasoning.text", "text": half} for half in ("\ud83d", "\ude00"))
    complete(Reply(raw=[*(chunk({"reasoning_details": [d]}) for d in details), *saying("A").raw]))
    complete(say("B"))
    assert model.requests[1].messages[2]["reasoning_details"][0]["text"] == "😀"


def test_a_model_that_repeats_a_bracket_without_end_breaks_nothing(complete):
    deep = '{"code": ' + "[" * 20_000
    assert complete(saying(deep)).parts == [Text(deep)]
    pieces = [piece(0, "x", "f", deep), piece(0, "x", "f", "{}"), chunk({}, "length")]
    unreadable = Reply(raw=[f"data: {deep}\n\n".encode()])
    assert complete(unreadable, Reply(raw=pieces)).cut_off


def test_a_call_that_is_all_of_the_text_is_a_call(complete):
    reply = saying(f'{{"name": "run_python", "parameters": {A}}}')
    assert complete(reply).parts == [ToolCall("run_python", A)]


@pytest.mark.parametrize(
    "text",
    [
        f'```\n<tool_call>{{"name": "run_python", "arguments": {A}}}</tool_call>',
        f'<tool_call>{{"name": "run_python", "arguments": {A}}}</tool_call> is how it looks.',
        f'{{"name": "Ann", "arguments": {A}}}',
        "It ends with `</think>\n`.",
    ],
)
def test_tags_and_calls_that_are_only_talked_about_stay_text(complete, text):
    assert complete(saying(text)).parts == [Text(text)]


def calls_in(request):
    return [made for message in request.messages for made in message.get("tool_calls", ())]


def replies_in(request):
    return [message for message in request.messages if message["role"] == "assistant"]


@pytest.mark.parametrize(
    ("refusal", "accepts"),
    [
        (
            "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.",
            lambda r: all(len(c["id"]) == 9 and c["id"].isalnum() for c in calls_in(r)),
        ),
        (
            "Function call is missing a thought_signature in functionCall parts.",
            lambda r: all("extra_content" in made for made in calls_in(r)),
        ),
        (
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
            lambda r: all("reasoning_content" in reply for reply in replies_in(r)),
        ),
        (
            "'messages.2': property 'reasoning_content' is unsupported",
            lambda r: not any("reasoning_content" in reply for reply in replies_in(r)),
        ),
        (
            "Unexpected role 'user' after role 'tool'",
            lambda r: (
                not {"tu", "uu"} & {a["role"][0] + b["role"][0] for a, b in pairwise(r.messages)}
            ),
        ),
        ("This model is not multimodal", lambda r: "image_url" not in str(r)),
        ("content must be a string", lambda r: "image_url" not in str(r)),
    ],
    ids=["ids", "signatures", "reasoning", "no reasoning", "roles", "images", "images, unsaid"],
)
def test_what_a_server_insists_on_is_learnt_from_one_refusal(
    complete, model, talk, refusal, accepts
):
    replies = iter([Reply("", [("f", {})], "Hm."), python("1"), python("2"), say("Done.")])
    model.respond = lambda request: next(replies) if accepts(request) else fail(400, refusal)
    talk.plots = True
    for _ in range(3):
        complete()
        talk.messages.append(UserMessage("Steer."))
    assert complete().parts == [Text("Done.")]
    assert (len(model.requests), model.requests[-1].text.count("Steer.")) == (5, 3)


def test_an_image_that_is_refused_blinds_no_other_task(complete, model, talk):
    talk.plots = True
    complete(python("1"))
    complete(fail(400, "The image is too large"), say("Done."))
    talk.memo = {}
    complete(say("Done."))
    assert ["image_url" in str(request) for request in model.requests] == [0, 1, 0, 1]


def test_ollamas_context_is_taken_to_be_small_until_it_says_otherwise(model, talk):
    model.loaded = {"other:latest": 2048, "qwen3:latest": 65536}
    assert talk.use("ollama:qwen3", base_url=model.url).model.context_tokens == 4096
    model.script(say("Hi."))
    talk.ask()
    assert talk.model.context_tokens == 65536


def test_an_answer_to_a_request_that_ollama_has_cut_is_not_used(model, server):
    """It is known by its fingerprint, where its context is taken to be far larger."""
    model.loaded = {"cut:8b": 4096}
    (server.root / "long.txt").write_text("A line of some words.\n" * 900)

    def respond(request):
        if not request.results:
            return call("read_file", path="long.txt")
        text = "Guessed." if len(json.dumps(request)) > 4 * 4096 else "Read."
        return Reply(raw=[chunk({"content": text}, "stop") | {"system_fingerprint": "fp_ollama"}])

    model.respond = respond
    task = server.task(model="openai-chat:cut:8b")
    assert (task.wait("completed")["answer"], len(model.requests)) == ("Read.", 3)
    assert "Guessed." not in str(task.view())
