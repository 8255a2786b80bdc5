"""Each provider's format, against a server that enforces its rules."""

import json
import os
import re
import sys
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from email.utils import formatdate
from importlib import import_module
from itertools import permutations

import pytest
from support import providers
from support.network import Watch
from support.scripted import Gate, Handler, Reply, ScriptedModel, call, fail, python, say
from support.server import Server

from xagent_jupyter.models import failures
from xagent_jupyter.models.catalog import OFFERS
from xagent_jupyter.models.credentials import credentials
from xagent_jupyter.models.providers import connect
from xagent_jupyter.protocol.chat import (
    ModelError,
    ModelMessage,
    Overflow,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    Unavailable,
    UserMessage,
)

KEY = "sk-provider-0123456789abcdef"
OFFERED = {provider: f"{provider}:{name}" for provider, _, name, _ in OFFERS}
THINKING = replace(say("Drawing.") + python("1") + python("2"), reasoning="Thought 1.")


@dataclass
class Format:
    name: str
    handler: type
    address: str  # The variable that holds it,
    path: str  # what follows the host there,
    key: str  # and the variable for the key.
    signature: str = ""  # The field in which one goes back.
    server: ScriptedModel = None

    @property
    def environment(self):
        return {self.address: self.server.address + self.path, self.key: KEY}

    @property
    def sent(self):
        return json.dumps(self.server.requests[-1])

    def got_back(self, label):
        """Whether what `reasoned(label)` was signed with has come back. Gemini signs the call."""
        if self.handler is not providers.Gemini:
            return f"Thought {label}." in self.sent
        parts = (part for turn in self.server.requests[-1]["contents"] for part in turn["parts"])
        (part,) = (p for p in parts if p.get("functionCall", {}).get("args") == {"code": label})
        return not part["thoughtSignature"].startswith("c2tpcF90aG91Z2h0")  # Its stand-in.


def reasoned(label):
    return replace(python(label), reasoning=f"Thought {label}.")


FORMATS = {
    "anthropic": Format(
        OFFERED["anthropic"],
        providers.Anthropic,
        *("ANTHROPIC_BASE_URL", "", "ANTHROPIC_API_KEY", '"signature"'),
    ),
    "responses": Format(
        OFFERED["openai"],
        providers.Responses,
        *("OPENAI_BASE_URL", "/v1", "OPENAI_API_KEY", '"encrypted_content"'),
    ),
    "gemini": Format(
        OFFERED["google"],
        providers.Gemini,
        *("GOOGLE_GEMINI_BASE_URL", "", "GEMINI_API_KEY", '"thoughtSignature"'),
    ),
    "bedrock": Format(
        "bedrock:us.anthropic.claude-sonnet-5-6",
        providers.Bedrock,
        *("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "", "AWS_SECRET_ACCESS_KEY", '"signature"'),
    ),
    "chat": Format("vllm:lab/m:8b-q4", Handler, "VLLM_BASE_URL", "/v1", "VLLM_API_KEY"),
}
SIGNING = ["anthropic", "responses", "gemini", "bedrock"]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    nowhere = str(tmp_path_factory.mktemp("aws") / "none")
    variables = {"AWS_CONFIG_FILE": nowhere, "AWS_SHARED_CREDENTIALS_FILE": nowhere}
    variables |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "us-east-1"}
    variables |= {"AWS_ACCESS_KEY_ID": "AKIAEXAMPLE"}
    for each in FORMATS.values():
        each.server = ScriptedModel(each.handler)
        variables |= each.environment
    yield variables
    for each in FORMATS.values():
        each.server.shutdown()


@pytest.fixture(autouse=True)
def use(talk, environment, monkeypatch):
    """Has the conversation go on with a provider, which is to give these replies."""
    monkeypatch.setattr("os.environ", {"PATH": os.environ["PATH"]} | environment)
    models = {}

    def use(kind, *replies, name=None):
        name = name or FORMATS[kind].name
        if name not in models:
            models[name] = talk.use(name, **credentials(name.partition(":")[0], {})).model
        talk.model = models[name]
        FORMATS[kind].server.script(*replies)
        return FORMATS[kind]

    yield use
    faults = [fault for each in FORMATS.values() for fault in each.server.faults]
    for each in FORMATS.values():
        each.server.reset()
    assert not faults


@pytest.mark.parametrize("kind", FORMATS)
def test_reasoning_streams_and_goes_back_with_its_signature_and_a_plot(talk, use, kind):
    provider, talk.plots = use(kind, THINKING, say("It rises.")), True
    first = talk.ask()
    assert (talk.ear.thought, talk.ear.said) == ("Thought 1.", "Drawing.")
    calls = [part.parsed() for part in first.parts if isinstance(part, ToolCall)]
    assert calls == [{"code": "1"}, {"code": "2"}]
    assert talk.ask().parts[-1].text == "It rises."
    assert provider.got_back("1")
    assert all(part in provider.sent for part in (provider.signature, "iVBORw0K"))
    assert provider.server.keys[-1] == KEY or "Credential=AKIAEXAMPLE/" in provider.server.keys[-1]


@pytest.mark.parametrize("kind", SIGNING)
def test_the_cache_is_asked_for_and_its_share_is_counted_and_priced(talk, use, kind):
    provider = use(kind, say("Hi."))
    usage = talk.ask().usage
    assert kind == "gemini" or "cache" in provider.sent  # Gemini's needs no asking.
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (1000, 800, 100)
    assert 0 < usage.cost < 0.01


def test_the_cost_counts_cached_and_written_tokens_at_their_own_prices(talk, use):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 2000, "output_tokens": 1}
    usage |= {"cache_creation_input_tokens": 400}
    raw = [
        {"type": "message_start", "message": {"usage": usage}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
        {"type": "message_delta", "usage": {"output_tokens": 50, "input_tokens": None}},
    ]
    use("anthropic", Reply(raw=raw), name="anthropic:claude-sonnet-4-5")
    assert talk.ask().usage.cost == pytest.approx((300 + 2000 * 0.3 + 400 * 3.75 + 50 * 15) / 1e6)


@pytest.mark.parametrize("kind", ["anthropic", "gemini", "chat"])
def test_an_unknown_price_is_unknown(talk, use, kind):
    use(kind, say("Hi."), name=FORMATS[kind].name.partition(":")[0] + ":unheard-of")
    assert talk.ask().usage.cost is None


@pytest.mark.parametrize("kind", FORMATS)
def test_an_overload_and_a_broken_stream_are_tried_again_and_nothing_is_doubled(talk, use, kind):
    halves = (say("It ris", finish=how) for how in ("broken", "dropped"))
    provider = use(kind, fail(429, "Slow down"), fail(503), *halves, say("It rises."))
    assert (talk.ask().parts[-1].text, talk.ear.said) == ("It rises.", "It rises.")
    # Each try is one that the card has shown: no SDK has made any of its own.
    assert (len(provider.server.requests), len(talk.ear.waits)) == (5, 4)
    assert talk.ear.waits[0].startswith("HTTP 429: Slow down. Try 2 of 5")


@pytest.mark.parametrize("kind", FORMATS)
def test_retry_after_is_heeded_unless_it_is_too_far_off(talk, use, kind, monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 200)
    provider = use(kind, fail(429, Retry_After=0), fail(429, "Tomorrow", Retry_After=86400))
    with pytest.raises(Unavailable, match="Tomorrow"):
        talk.ask()
    assert len(provider.server.requests) == 2
    assert talk.ear.waits[0].endswith("Try 2 of 5, after a wait of 0 s.")


@pytest.mark.parametrize("kind", FORMATS)
def test_stop_does_not_wait_for_a_silent_provider(talk, use, kind):
    use(kind, say("It rises and rises", gate=Gate()))
    assert talk.ask_and_stop()


@pytest.mark.parametrize("kind", FORMATS)
def test_a_stalled_stream_is_tried_again(talk, use, kind, monkeypatch):
    monkeypatch.setattr(failures, "STALL_SECONDS", 0.25)
    monkeypatch.setattr(failures, "ATTEMPTS", 50)  # A busy machine can stall a try too.
    use(kind, say("It ris", gate=Gate()), *[say("It rises.")] * 50)
    assert (talk.ask().parts[-1].text, talk.ear.said) == ("It rises.", "It rises.")
    assert talk.ear.waits[0].startswith("Nothing came for 0.25 s.")


@pytest.mark.parametrize("kind", FORMATS)
def test_a_wrong_key_or_name_fails_at_once_with_the_fix(talk, use, kind):
    provider = use(kind, fail(401, "Bad key"), fail(404, "No such model"))
    with pytest.raises(ModelError, match=r"Check (\w+_API_KEY|the AWS cred.*). HTTP 401: Bad key."):
        talk.ask()
    with pytest.raises(
        ModelError, match=f"Check its name, and the address {provider.server.address}"
    ):
        talk.ask()
    assert len(provider.server.requests) == 2


@pytest.mark.parametrize("kind", FORMATS)
def test_a_reply_at_the_length_limit_is_cut_off(talk, use, kind):
    use(kind, replace(python("1"), finish="length"))
    assert talk.ask().cut_off


@pytest.mark.parametrize(
    ("kind", "words", "window"),
    [
        ("anthropic", "prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        ("responses", "Your input exceeds the context window of this model", None),
        ("gemini", "The input token count exceeds the maximum number of tokens allowed", None),
        ("bedrock", "Input is too long for requested model", None),
        ("chat", "This model's maximum context length is 8192 tokens", 8192),
    ],
)
def test_an_overflow_is_known_by_its_words(talk, use, kind, words, window):
    use(kind, fail(400, words))
    with pytest.raises(Overflow) as raised:
        talk.ask()
    assert raised.value.window == window


@pytest.mark.parametrize("kind", FORMATS)
def test_an_untidy_history_is_never_refused(talk, use, kind):
    arguments = "", '{"code": "a\nb"}', "[1]", '{"code": ', "[" * 5000
    calls = [ToolCall("tools.run<|x|>", a, f"functions.f:{n}" * 9) for n, a in enumerate(arguments)]
    talk.messages += [
        UserMessage(" "),
        ModelMessage([Text("One.")]),
        ModelMessage([Reasoning("Unsigned."), Text("\n\n"), *calls]),
        *(ToolResult(each, "Not run.", failed=True) for each in calls),
        ModelMessage([Text("Two.")]),
    ]
    talk.tools = []
    provider = use(kind, say("Fine."))
    assert talk.ask().parts[-1].text == "Fine."
    assert "Unsigned." not in provider.sent


def test_any_model_can_take_over_from_any_other(talk, use):
    for pair in permutations(FORMATS, 2):
        del talk.messages[1:]
        for kind in (*pair, pair[0]):
            provider = use(kind, reasoned(kind))
            talk.ask()
        assert [*map(provider.got_back, pair)] == [True, False]


@pytest.mark.parametrize(
    ("kind", "other"),
    [("anthropic", "claude-opus-5-6"), ("responses", "gpt-5.6"), ("gemini", "gemini-3-pro")],
)
def test_signatures_do_not_go_to_another_model_of_the_same_provider(talk, use, kind, other):
    provider = use(kind, THINKING, say("Done."))
    talk.ask()
    use(kind, name=f"{provider.name.partition(':')[0]}:{other}")
    talk.ask()
    assert not provider.got_back("1")


@pytest.mark.parametrize("kind", SIGNING)
@pytest.mark.parametrize("change", ["system", "tools", "result", "thought"])
def test_after_a_change_only_reasoning_that_is_still_valid_goes_back(talk, use, kind, change):
    provider = use(kind, *map(reasoned, "1234"))
    talk.ask()
    talk.ask()
    if change == "system":
        talk.system = "Another."
    elif change == "tools":
        talk.tools = [*talk.tools, type(talk.tools[0])("more", "More.", {"type": "object"})]
    elif change == "result":
        talk.messages[2] = ToolResult(talk.messages[2].call, "Shortened.")
    else:  # As when a secret in it is masked.
        thought, *rest = talk.messages[3].parts
        masked = Reasoning("Thought [masked].", opaque=thought.opaque)
        talk.messages[3] = ModelMessage([masked, *rest], provider.name)
    talk.ask()
    talk.ask()
    binds = kind in ("anthropic", "bedrock")
    kept = "123"
    if binds or (change, kind) == ("thought", "responses"):
        kept = "3" if change in ("system", "tools") else "13"
    assert "".join(filter(provider.got_back, "123")) == kept


@pytest.mark.parametrize("kind", SIGNING)
def test_signatures_that_are_refused_all_the_same_are_left_out_from_then_on(talk, use, kind):
    provider = use(kind, THINKING, fail(400, "Invalid signature"), reasoned("3"), say("Done."))
    for _ in range(3):
        talk.ask()
    assert [*map(provider.got_back, "13")] == [False, True]


def test_redacted_thinking_goes_back_and_an_error_in_the_stream_is_retried(talk, use):
    redacted = {"type": "redacted_thinking", "data": "c2VjcmV0"}
    raw = [
        {"type": "content_block_start", "index": 0, "content_block": redacted},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "A"}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    ]
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    provider = use("anthropic", Reply(raw=[*raw[:2], overloaded]), Reply(raw=raw), say("B"))
    talk.ask()
    assert talk.ear.waits[0].startswith("Overloaded. Try 2")
    talk.ask()
    assert provider.server.requests[-1].messages[1]["content"][0] == redacted


def test_anthropics_cache_is_read_where_the_last_request_wrote_it(talk, use):
    provider = use("anthropic", *[Reply(calls=[("run_python", {})] * 15)] * 3)
    marks = []
    for _ in range(3):
        talk.ask()
        messages = provider.server.requests[-1].messages
        marks.append([n for n, m in enumerate(messages) if "cache_control" in m["content"][-1]])
    assert marks == [[0], [0, 2], [2, 4]]


def test_responses_stores_nothing_and_does_without_summaries_that_it_may_not_have(talk, use):
    refusal = fail(400, "Your organization must be verified to generate reasoning summaries")
    provider = use("responses", refusal, THINKING, say("Done."))
    talk.ask()
    talk.ask()
    requests = provider.server.requests
    assert ["summary" in request.get("reasoning", {}) for request in requests] == [1, 0, 0]
    assert ({request["store"] for request in requests}, provider.signature in provider.sent) == (
        {False},
        True,
    )


@pytest.mark.parametrize(
    ("kind", "name", "variables", "path", "header"),
    [
        (
            "chat",
            "azure:my-gpt",
            {"AZURE_OPENAI_ENDPOINT": "", "OPENAI_API_VERSION": "2024-10-21"},
            "/openai/deployments/my-gpt/chat/completions?api-version=2024-10-21",
            "api-key",
        ),
        (
            "responses",
            "azure-responses:my-gpt",
            {"AZURE_OPENAI_ENDPOINT": "/openai/v1/"},
            "/openai/v1/responses",
            "Authorization",
        ),
        (
            "chat",
            "openrouter:anthropic/claude-sonnet-4.5:nitro",
            {"OPENROUTER_BASE_URL": "/api/v1"},
            "/api/v1/chat/completions",
            "Authorization",
        ),
        ("chat", "vllm:a/b:c", {"VLLM_BASE_URL": "/v1"}, "/v1/chat/completions", "Authorization"),
        (
            "chat",
            "ollama:a/b:c",
            {"OLLAMA_BASE_URL": "/v1"},
            "/v1/chat/completions",
            "Authorization",
        ),
        ("chat", "ollama:a/b:c", {"OLLAMA_BASE_URL": ""}, "/v1/chat/completions", "Authorization"),
    ],
    ids=["azure", "azure-responses", "openrouter", "vllm", "ollama", "ollama with no path"],
)
def test_a_provider_is_reached_at_its_address_with_its_key_and_the_name_intact(
    talk, kind, name, variables, path, header
):
    server, (provider, _, model) = FORMATS[kind].server, name.partition(":")
    address, *_ = variables
    key = address.replace("ENDPOINT", "API_KEY").replace("BASE_URL", "API_KEY")
    notebook = variables | {address: server.address + variables[address], key: "sk-its-own"}
    server.script(python("1"), say("Done."))
    talk.use(name, **credentials(provider, notebook)).ask()
    assert talk.ask().parts[-1].text == "Done."
    request = server.requests[-1]
    assert (request.path, request["model"]) == (path, model)
    assert request.headers[header].removeprefix("Bearer ") == "sk-its-own"
    assert ("cache_control" in str(request)) == (provider == "openrouter")


def test_the_sdks_own_settings_and_a_password_in_the_address_are_heeded(talk, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: lab")
    server = FORMATS["anthropic"].server
    server.script(say("Hi."))
    address = server.address.replace("//", "//me:word@") + "/gateway/"
    monkeypatch.setenv("ANTHROPIC_BASE_URL", address)
    talk.use(OFFERED["anthropic"], **credentials("anthropic", os.environ)).ask()
    (request,) = server.requests
    assert (request.path, request.headers["X-Team"]) == ("/gateway/v1/messages", "lab")
    assert request.headers["Authorization"] == "Basic bWU6d29yZA=="


@pytest.mark.parametrize(
    ("kind", "name", "client"),
    [("anthropic", "anthropic:m", "Anthropic"), ("chat", "openai-chat:m", "OpenAI")],
)
def test_our_own_wires_address_a_provider_as_its_sdk_does(talk, monkeypatch, kind, name, client):
    vendor, server = client.upper(), FORMATS[kind].server
    for variable in "CUSTOM_HEADERS", "ORG_ID", "PROJECT_ID", "API_KEY":
        monkeypatch.setenv(f"{vendor}_{variable}", f"X-Team: {variable}")
    monkeypatch.delenv(f"{vendor}_BASE_URL", raising=False)
    sdk = getattr(import_module(client.lower()), client)()
    given = credentials(name.partition(":")[0], {})
    assert connect(name, given, AsyncExitStack()).facts.address == str(sdk.base_url).rstrip("/")

    monkeypatch.setenv(f"{vendor}_BASE_URL", server.address)
    server.script(say("Hi."))
    talk.use(name, **credentials(name.partition(":")[0], {})).ask()
    theirs = {
        header: value
        for header, value in (sdk.auth_headers | sdk.default_headers).items()
        if not re.match("X-Stainless|User-Agent|Accept", header)
    }
    assert {header: server.requests[0].headers[header] for header in theirs} == theirs


def test_retry_after_may_be_a_date(talk, use):
    use("chat", fail(429, "Tomorrow", Retry_After=formatdate(time.time() + 86400, usegmt=True)))
    with pytest.raises(Unavailable, match="Tomorrow"):
        talk.ask()
    assert talk.ear.waits == []


@pytest.mark.parametrize("kind", ["anthropic", "responses", "gemini", "chat"])
def test_an_address_from_a_notebook_gets_no_key_that_its_kernel_has_only_inherited(
    talk, monkeypatch, kind
):
    for sdk in "ANTHROPIC", "OPENAI":
        monkeypatch.setenv(f"{sdk}_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    each = FORMATS[kind]
    kernel = os.environ | {each.address: f"{os.environ[each.address]}/"}
    each.server.script(fail(401, "Bad key"))
    with pytest.raises(ModelError) as raised:
        talk.use(each.name, **credentials(each.name.partition(":")[0], kernel)).ask()
    assert KEY not in str(each.server.requests[0].headers)
    assert "not sent to an address that a notebook set" in str(raised.value)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_redirect_to_another_server_is_not_followed(talk, use, kind):
    other = FORMATS["anthropic" if kind == "chat" else "chat"].server
    provider = use(kind, fail(307, Location=f"{other.url}/elsewhere"))
    with pytest.raises(ModelError, match=f"redirects to {other.url}/elsewhere|307"):
        talk.ask()
    assert (len(provider.server.requests), other.keys) == (1, [])


def test_a_redirect_within_the_server_is_followed(talk, use):
    provider = use("anthropic", fail(307, Location="/moved"), say("Hi."))
    assert (talk.ask().parts, provider.server.requests[1].path) == ([Text("Hi.")], "/moved")


def test_a_reply_that_gemini_ends_for_a_reason_that_it_does_not_give_is_cut_off(talk, use):
    content = {"role": "model", "parts": [{"text": "It ri"}]}
    use("gemini", Reply(raw=[{"candidates": [{"content": content, "finishReason": "OTHER"}]}]))
    assert talk.ask().cut_off


def test_a_rate_limit_in_the_stream_is_not_taken_for_an_overflow(talk, use):
    error = {"type": "rate_limit_error", "message": "Reduce the maximum tokens requested"}
    use("anthropic", Reply(raw=[{"type": "error", "error": error}]), say("Hi."))
    assert talk.ask().parts == [Text("Hi.")]


@pytest.mark.parametrize(
    ("name", "lacking", "fix"),
    [
        ("bedrock:m", "AWS_REGION", "Set AWS_REGION"),
        ("bedrock:m", "AWS_(ACCESS|SECRET)", "Set AWS_PROFILE, AWS's access keys or AWS_BEARER"),
        ("google:m", "GEMINI_API_KEY", "Set GOOGLE_API_KEY"),
        ("openrouter:a/m", "OPENROUTER", "Set OPENROUTER_API_KEY"),
        ("azure:m", "AZURE", "Set AZURE_OPENAI_ENDPOINT"),
        ("vllm:m", "VLLM", "Set VLLM_BASE_URL"),
        ("anthropic:m", "ANTHROPIC_API_KEY", "Set ANTHROPIC_API_KEY"),
        ("openai-chat:m", "OPENAI", "Set OPENAI_API_KEY"),
        ("gateway/openai:m", "PYDANTIC", "Set PYDANTIC_AI_GATEWAY_API_KEY"),  # Not OpenAI's own.
    ],
)
def test_a_missing_setting_is_named(talk, environment, monkeypatch, name, lacking, fix):
    left = {k: v for k, v in environment.items() if not re.match(lacking, k)}
    monkeypatch.setattr("os.environ", left)
    with pytest.raises(ModelError, match=f"{name} is not set up. {fix}"):
        talk.use(name, **credentials(name.partition(":")[0], {}))


@pytest.mark.parametrize(
    ("provider", "sdk", "package"),
    [
        ("bedrock", "boto3", "xagent-jupyter[bedrock]"),
        ("google", "google.genai.client", "xagent-jupyter[google]"),
        ("groq", "groq", "pydantic-ai-slim[groq]"),
        ("gateway/anthropic", "anthropic", "pydantic-ai-slim[anthropic]"),
    ],
)
def test_a_missing_extra_is_named_with_its_command(talk, monkeypatch, provider, sdk, package):
    vendor = provider.removeprefix("gateway/")
    monkeypatch.delitem(sys.modules, f"pydantic_ai.providers.{vendor}", raising=False)
    monkeypatch.setitem(sys.modules, sdk, None)
    with pytest.raises(ModelError, match=re.escape(f"pip install '{package}'")):
        talk.use(f"{provider}:m")


def test_one_task_goes_through_every_provider_a_restart_and_compactions_and_nowhere_else(
    environment, tmp_path
):
    watch = Watch(tmp_path)
    settings = ["--XAgent.context_tokens=16000", "--XAgent.max_rounds=9"]
    with Server(tmp_path, environment | watch.environment, settings) as server:
        for n in range(6):
            (server.root / f"{n}.txt").write_text(f"Line of {n}.\n" * 500)
        for kind, each in FORMATS.items():
            reads = (call("read_file", path=f"{n}.txt") for n in range(6))
            each.server.script(*(replace(read, reasoning=f"Read, {kind}.") for read in reads))
            asking = reasoned("last")
            each.server.script(asking, say(f"Done, {kind}."))
        tasks = {kind: server.task(model=each.name) for kind, each in FORMATS.items()}
        for task in tasks.values():
            task.wait("waiting_for_user")
        server.restart()
        for kind, task in tasks.items():
            task.decide(allow=False)
            assert task.wait("completed")["answer"] == f"Done, {kind}."
            view = task.view()
            assert view["replies"][0]["reasoning"] == f"Read, {kind}."
            assert "compaction" in [remark["kind"] for remark in view["remarks"]]
            assert FORMATS[kind].got_back("last")
        # Where it is not bound to what came before, the newest reasoning outlives a compaction.
        assert all(
            "encrypted_content':" in str(r) for r in FORMATS["responses"].server.requests[1:]
        )

        for kind, each in FORMATS.items():
            each.server.script(replace(call("list_files"), reasoning="Look."), say(f"Also {kind}."))
            task.send("configure", model=each.name)
            task.say("And you?")
            task.until(lambda detail, kind=kind: detail["answer"] == f"Also {kind}.")
    assert watch.addresses() == {f"127.0.0.1:{f.server.server_port}" for f in FORMATS.values()}
