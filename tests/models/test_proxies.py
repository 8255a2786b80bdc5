"""A company's network: a proxy, and certificates from a private CA."""

import socket
import ssl
from base64 import b64decode
from urllib.parse import unquote

import pytest
import trustme
from support import providers
from support.network import Proxy, Socks, Watch
from support.scripted import Handler, ScriptedModel, say

from xagent_jupyter.models.catalog import OFFERS
from xagent_jupyter.models.wires.addresses import parsed, proxy_for
from xagent_jupyter.protocol.chat import ModelError, Unavailable

HOST = "models.test"  # Only the proxy can find it.
CLAUDE, GPT, GEMINI = (f"{provider}:{name}" for provider, _, name, _ in OFFERS)
BEDROCK = "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0"
HANDLERS = {
    "vllm:m": Handler,
    CLAUDE: providers.Anthropic,
    GPT: providers.Responses,
    GEMINI: providers.Gemini,
    BEDROCK: providers.Bedrock,
}


class Network:
    def __init__(self, folder):
        authority, self._tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(HOST).configure_cert(self._tls)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        self.proxy = ScriptedModel(Proxy)
        self.servers = [self.proxy]
        self.environment = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), self.proxy.address) | {
            "SSL_CERT_FILE": str(folder / "ca.pem"),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(folder / "none"),
            "AWS_SHARED_CREDENTIALS_FILE": str(folder / "none"),
        }

    def serve(self, handler):
        self.servers.append(model := ScriptedModel(handler, self._tls))
        model.address = f"https://{HOST}:{model.server_port}"
        model.script(say("Hi."))
        return model

    def connect(self, talk, name):
        model = self.serve(HANDLERS[name])
        self.environment["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"] = model.address
        where = {"region_name": "eu-west-1"} if name == BEDROCK else {"base_url": model.address}
        talk.use(name, api_key="sk-0123456789", **where)
        return model


@pytest.fixture
def network(tmp_path):
    yield (network := Network(tmp_path))
    for server in network.servers:
        server.shutdown()


@pytest.fixture
def inside(network, monkeypatch):
    """This process is on the network."""
    monkeypatch.setattr("os.environ", network.environment)
    return network


def test_model_traffic_uses_the_proxy_and_the_kernels_link_does_not(
    network, start_server, tmp_path
):
    model, watch = network.serve(Handler), Watch(tmp_path)
    variables = network.environment | watch.environment | {"OPENAI_BASE_URL": f"{model.address}/v1"}
    server = start_server(environment=variables | {"http_proxy": network.proxy.address})
    kernel = server.kernel()
    kernel.run("%load_ext xagent_jupyter")
    kernel.run("%xagent --out answer Hello.")
    assert kernel.value("answer") == "Hi."
    assert network.proxy.requests == [f"{HOST}:{model.server_port}"]
    ports = network.proxy.server_port, server.port
    assert watch.addresses() == {f"127.0.0.1:{port}" for port in ports}


@pytest.mark.parametrize("name", HANDLERS)
def test_each_format_uses_the_proxy_and_the_ca(inside, talk, name):
    model = inside.connect(talk, name)
    assert talk.ask().parts[0].text == "Hi."
    assert (len(inside.proxy.requests), model.keys) == (1, ["sk-0123456789"])
    assert "sk-0123456789" not in str(inside.proxy.headers)
    assert name.partition(":")[2] in f"{unquote(model.requests[0].path)} {model.requests[0]}"


@pytest.mark.parametrize("name", HANDLERS)
def test_without_the_ca_there_is_one_clear_error_and_no_retry(inside, talk, name):
    del inside.environment["SSL_CERT_FILE"]
    inside.connect(talk, name)
    with pytest.raises(ModelError, match=r"is not trusted\. Set SSL_CERT_FILE"):
        talk.ask()
    assert (len(inside.proxy.requests), talk.ear.waits) == (1, [])


def test_a_ca_file_that_is_not_there_is_named(inside, talk):
    inside.environment["SSL_CERT_FILE"] += ".gone"
    with pytest.raises(ModelError, match="Check that SSL_CERT_FILE names a file"):
        inside.connect(talk, "vllm:m")
        talk.ask()


def test_a_proxy_that_wants_a_password_is_not_tried_again(inside, talk):
    inside.proxy.refusal = 407
    inside.connect(talk, "vllm:m")
    with pytest.raises(ModelError, match=r"Check HTTPS_PROXY and NO_PROXY\. 407"):
        talk.ask()
    assert len(inside.proxy.requests) == 1


@pytest.mark.parametrize("name", ["vllm:m", GPT])
@pytest.mark.parametrize("status", [407, 502])
def test_a_proxys_password_is_in_no_message(inside, talk, name, status):
    inside.proxy.refusal = status
    inside.environment["HTTPS_PROXY"] = inside.proxy.address.replace("//", "//me:hunter2@")
    inside.connect(talk, name)
    with pytest.raises(ModelError, match=str(status)) as raised:
        talk.ask()
    assert "hunter2" not in f"{raised.value} {talk.ear.waits}"


def test_a_socks_proxy_is_used_and_resolves_the_name(inside, talk):
    inside.servers.append(socks := ScriptedModel(Socks))
    inside.environment["HTTPS_PROXY"] = socks.address.replace("http", "socks5h")
    model = inside.connect(talk, "vllm:m")
    assert talk.ask().parts[0].text == "Hi."
    assert socks.requests == [f"{HOST}:{model.server_port}"]


def test_a_proxy_gets_its_own_password_and_the_server_its_key(inside, talk):
    inside.environment["HTTPS_PROXY"] = inside.proxy.address.replace("//", "//me:€[%2F@")
    model = inside.connect(talk, "vllm:m")
    talk.ask()
    basic = inside.proxy.headers["Proxy-Authorization"].removeprefix("Basic ")
    assert (b64decode(basic).decode(), model.keys) == ("me:€[/", ["sk-0123456789"])


@pytest.mark.parametrize("proxy", ["socks://me:hunter2@127.0.0.1", "me:hunter2/@127.0.0.1"])
def test_a_proxy_that_cannot_be_used_is_named(inside, talk, proxy):
    inside.environment["HTTPS_PROXY"] = proxy
    with pytest.raises(ModelError, match="HTTPS_PROXY must start with") as raised:
        inside.connect(talk, "vllm:m")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("entry", "inner", "outer"),
    [
        ("lab.test", "a.LAB.test", "slab.test"),
        (".lab.test", "a.lab.test", "lab.test.example"),
        ("*.lab.test", "a.lab.test", "slab.test"),
        ("lab.test:8000", "lab.test:8000", "lab.test"),
        ("http://lab.test/", "lab.test:8000", "slab.test"),
        ("10.0.0.0/8", "10.1.2.3", "11.1.2.3"),
        ("::1", "[::1]:8000", "[::2]"),
        ("[::1]:8000", "[::1]:8000", "[::1]"),
        ("fd00::/8", "[fd00::5]", "10.1.2.3"),
        ("*", "lab.test", None),
    ],
)
def test_each_form_of_no_proxy_covers_what_it_says(monkeypatch, entry, inner, outer):
    monkeypatch.setattr("os.environ", {"ALL_PROXY": "proxy.test:1", "NO_PROXY": f"a.test, {entry}"})
    assert proxy_for(parsed(f"http://{inner}")) is None
    assert not outer or str(proxy_for(parsed(f"http://{outer}"))) == "http://proxy.test:1"


def test_no_proxy_is_heeded(inside, talk, model):
    inside.environment["NO_PROXY"] = "example.org, 127.0.0.0/8"
    model.script(say("Hi."))
    assert talk.use("vllm:m", base_url=model.url).ask().parts[0].text == "Hi."
    assert inside.proxy.requests == []


def test_a_server_that_is_not_running_is_named_without_its_password(talk, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(Unavailable, match=f"There is no connection to http://{place}. "):
            talk.use("ollama:m", base_url=f"http://me:word@{place}").ask()
        with pytest.raises(ModelError, match="must start with http:// or https://"):
            talk.use("ollama:m", base_url=place).ask()
