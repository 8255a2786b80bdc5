"""Our own wires' HTTP: addresses and keys as users write them, and servers that answer oddly."""

import socket
from base64 import b64decode

import pytest
from support.scripted import Handler, Reply, ScriptedModel, fail, say

from xagent_jupyter.models import failures
from xagent_jupyter.models.catalog import Catalog
from xagent_jupyter.protocol.chat import ModelError, Unavailable


class Raw(Handler):
    def refuse(self, reply):
        self.wfile.write(b"HTTP/1.1 %d No\r\n%s" % (reply.status, reply.raw))
        self.close_connection = True


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.setattr("os.environ", {})


@pytest.mark.parametrize(
    ("provider", "written", "sent"),
    [
        ("vllm", "/v1/?sig=a%2Fb+%3D/", "/v1/chat/completions?sig=a%2Fb+%3D/"),
        ("vllm", "/a%2Fb/é//#top", "/a%2Fb/%C3%A9/chat/completions"),
        ("ollama", "?key=1", "/v1/chat/completions?key=1"),
    ],
)
def test_an_address_is_used_as_it_is_written(talk, model, provider, written, sent):
    model.script(say("Hi."))
    talk.use(f"{provider}:m", base_url=model.address.upper() + written).ask()
    assert model.requests[0].path == sent


def test_any_password_in_the_address_is_sent_as_utf8_also_after_a_redirect(talk, model):
    model.script(fail(307, Location=model.address.replace("//", "//a:b@")), say("Hi."))
    talk.use("vllm:m", base_url=model.url.replace("//", "//me:[é€@%2F@")).ask()
    assert [b64decode(key.removeprefix("Basic ")).decode() for key in model.keys] == [
        "me:[é€@/"
    ] * 2


@pytest.mark.parametrize(
    "address", ["me:hunter2@localhost", "http://me:hunter2/@localhost", "http://[::1:99999"]
)
def test_an_address_that_cannot_be_read_is_refused_without_being_quoted(talk, tmp_path, address):
    with pytest.raises(ModelError, match="must start with http") as raised:
        talk.use("vllm:m", base_url=address)
    assert "hunter2" not in str(raised.value)
    notebook = {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": "sk-1"}
    assert len(Catalog(tmp_path).choices(notebook)) == 2


@pytest.mark.parametrize("name", ["openai-chat:m", "openai:m"])
@pytest.mark.parametrize("key", ["sk-1\n2", "“sk-1”"])
def test_a_key_that_was_pasted_wrongly_is_named(talk, model, name, key):
    with pytest.raises(ModelError, match="OPENAI_API_KEY has a line break, or a character"):
        talk.use(name, base_url=model.url, api_key=key)


def test_a_name_is_looked_up_as_any_other_program_would(talk, model, monkeypatch):
    asked, real = [], socket.getaddrinfo

    def look_up(host, *rest, **more):
        asked.append(host)
        return real("127.0.0.1", *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    model.script(say("Hi."))
    talk.use("vllm:m", base_url=model.url.replace("127.0.0.1", "localhost")).ask()
    assert asked == ["localhost"]


def test_a_long_cookie_and_a_wild_retry_after_do_no_harm(talk, model):
    wild = fail(429, Retry_After=f"Wed, {'9' * 20} Oct 2015 07:28:00 GMT")
    model.script(wild, say("Hi.", headers={"Set-Cookie": "a=" + "b" * 20_000}))
    assert talk.use("vllm:m", base_url=model.url).ask().parts[0].text == "Hi."


@pytest.mark.parametrize(
    ("status", "rest", "words"),
    [
        (401, b"Content-Length: 99\r\n\r\nBroken of", "key for vllm:m was refused"),
        (400, b"Content-Type: text/plain; charset=hex\r\n\r\nNo \xff", "HTTP 400: No \ufffd"),
        (400, b"\r\n" + b"[" * 3_000_000, r"HTTP 400: \[{400}\.$"),
        (307, b"Location: /\r\nConnection: close\r\n\r\n", "redirects in a circle"),
        (307, b"Location: ftp://127.0.0.1/a?key=1\r\n\r\n", r"to ftp://127.0.0.1/a\. If"),
    ],
    ids=["broken off", "not text", "huge", "circle", "not HTTP"],
)
def test_an_odd_refusal_is_one_clear_error(talk, status, rest, words):
    server = ScriptedModel(Raw)
    server.respond = lambda _: Reply(status=status, raw=rest)
    try:
        with pytest.raises(ModelError, match=words):
            talk.use("vllm:m", base_url=server.url).ask()
    finally:
        server.shutdown()
    assert talk.ear.waits == []


def test_a_server_that_takes_no_request_is_given_up_and_its_query_is_not_shown(talk, monkeypatch):
    monkeypatch.setattr(failures, "ATTEMPTS", 1)
    talk.system = "x" * 20_000_000  # More than the sockets hold.
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        monkeypatch.setattr(failures, "STALL_SECONDS", 0.05)
        with pytest.raises(Unavailable, match=r"Nothing came for 0\.05 s"):
            talk.use("vllm:m", base_url=address).ask()
    fault = failures.Dropped("The connection failed")
    fault.__cause__ = TimeoutError(f"Connection timeout to host {address}?key=hunter2")
    assert failures.said(fault) == f"Connection timeout to host {address}."
