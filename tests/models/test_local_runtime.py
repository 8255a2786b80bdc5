"""The real runtime on a real, tiny model. It solves nothing, but speaks the whole protocol."""

import asyncio
import hashlib
import json
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import psutil
import pytest

from xagent_jupyter.engine.context import kernel_summary
from xagent_jupyter.models.local import DEFAULT, Runtime
from xagent_jupyter.models.local.model import SAMPLING
from xagent_jupyter.protocol.chat import (
    ModelError,
    ModelMessage,
    Overflow,
    Request,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    Unavailable,
    UserMessage,
)
from xagent_jupyter.protocol.kernel.state import Column, KernelState, RanCell, Variable

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
HELLO = Request("", [UserMessage("Hello")], [])
# A schema with one instance makes the reply certain, and short.
STEPS = {"type": "object", "properties": {"steps": {"const": []}}, "required": ["steps"]}
KERNEL = KernelState(
    [Variable("df", "pandas DataFrame", "table", [2, 1], columns=[Column("a", "int64")])],
    cells=[RanCell("df = pd.read_csv('a.csv')")],
)
TABLE = UserMessage(kernel_summary.note(0, KERNEL).text, False, KERNEL)
PLAN = Request("", [UserMessage("Plan")], [ToolSpec("plan", "Plan.", STEPS)], wants="plan")


class Ear:
    def __init__(self, on_progress=lambda label, fraction: None):
        self.prose = self.source = ""
        self.labels = []
        self.on_progress = on_progress

    def text(self, delta):
        self.prose += delta

    def code(self, delta):
        self.source += delta

    def restart(self):
        self.prose = self.source = ""

    def progress(self, label, fraction=None):
        self.labels.append(label)
        self.on_progress(label, fraction)


def children(parent=None):
    return [
        child
        for child in psutil.Process(parent).children()
        if child.status() != psutil.STATUS_ZOMBIE and ".models.local." in " ".join(child.cmdline())
    ]


def using(folder, name, scenario):
    async def main():
        runtime = Runtime(folder)
        try:
            return await scenario(runtime.model(name))
        finally:
            await runtime.close()

    return asyncio.run(main())


async def cancel_at(model, request, prefix):
    """Start a reply, and cancel it once work with this label is partly done. Say how far."""
    fractions = []

    def on_progress(label, fraction):
        if label.startswith(prefix) and fraction and not fractions:
            fractions.append(fraction)
            task.cancel()

    task = asyncio.create_task(model.complete(request, Ear(on_progress)))
    with pytest.raises(asyncio.CancelledError):
        await task
    return fractions[0]


def kept(folder):
    return [file.name for file in folder.iterdir() if file.suffix != ".lock"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The GGUF file, converted by the runtime itself."""
    folder = tmp_path_factory.mktemp("models")
    using(folder, TINY, lambda model: model.complete(PLAN, Ear()))
    [file] = kept(folder)
    return folder / file


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0].removeprefix("/")
        repository, _, file = path.removeprefix("api/models/").partition(f"/resolve/{'a' * 40}/")
        files = self.server.repositories.get(repository)
        if files is None:
            return self.send_error(404)
        listing = {"id": repository, "sha": "a" * 40, "siblings": [{"rfilename": f} for f in files]}
        body = files[file] if file else json.dumps(listing).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(path.encode()).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        if self.command == "GET" and file:
            self.server.downloads.append(file)
        if self.command == "GET":
            self.wfile.write(body[:-1])
            if file:
                self.server.flowing.wait()
            self.wfile.write(body[-1:])
        return None

    do_HEAD = do_GET


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.repositories, server.downloads, server.flowing = {}, [], threading.Event()
    server.flowing.set()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path_factory.mktemp("hub")))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.flowing.set()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    "name", ["granite", "a/b/c", "../up", "a/b c", "a--b/c", "no.gguf", "a/no.gguf", "\0.gguf"]
)
def test_a_bad_name_is_refused_at_once(tmp_path, name):
    with pytest.raises(ModelError):
        Runtime(tmp_path).model(name)


def test_the_offer_says_whether_there_is_a_download(tmp_path):
    runtime = Runtime(tmp_path)
    assert runtime.model("").name == f"local:{DEFAULT}"
    assert "GB" in runtime.offer()
    (tmp_path / f"{DEFAULT.replace('/', '--')}.gguf").touch()
    assert "already downloaded" in runtime.offer()


def test_without_the_extra_the_error_names_it(tmp_path):
    script = """
import asyncio, pathlib, sys, unittest.mock
sys.modules.update(dict.fromkeys(["gguf", "huggingface_hub", "numpy", "xllamacpp"]))
from xagent_jupyter.models.local import Runtime
asyncio.run(Runtime(pathlib.Path()).model("").complete(None, unittest.mock.Mock()))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stderr.strip().endswith(b"pip install 'xagent-jupyter[local]'")


def test_prose_code_and_plans_stream_past_any_proxy_and_limits_are_reported(tiny, hub, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{hub.server_port}")
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setitem(SAMPLING, "n_predict", 24)

    async def scenario(model):
        python = ToolSpec("run_python", "", {})
        question = Request("", [UserMessage("What is the capital of France?")], [python])
        reply = await model.complete(question, ear := Ear())
        assert reply.parts == [Text(ear.prose)]
        assert "Paris" in ear.prose  # A wrong conversion gives gibberish.
        assert ear.labels[-1] == ""

        call = ToolCall("run_python", '{"code": "print(x"}')
        history = [UserMessage("Print x"), ModelMessage([call]), ToolResult(call, "Error", True)]
        reply = await model.complete(Request("", history, [python]), ear := Ear())
        assert reply.parts == [ToolCall("run_python", json.dumps({"code": ear.source}))]
        assert 0 < reply.usage.cached_tokens < reply.usage.input_tokens
        assert reply.usage.output_tokens > 0

        order = UserMessage("Calculate the sum of a. Format: total[sum] rows[count]")
        [code] = (await model.complete(Request("", [TABLE, order], [python]), Ear())).parts
        assert code.tool == "run_python"  # And llama.cpp has taken our grammars.
        history = [TABLE, order, ModelMessage([code]), ToolResult(code, "7 2")]
        [answer] = (await model.complete(Request("", history, [python]), Ear())).parts
        assert "total[" in answer.text

        [plan] = (await model.complete(PLAN, Ear())).parts
        assert (plan.tool, json.loads(plan.arguments)) == ("plan", {"steps": []})

        monkeypatch.setitem(SAMPLING, "n_predict", 2)
        assert (await model.complete(PLAN, Ear())).cut_off
        with pytest.raises(Overflow):
            await model.complete(Request("", [UserMessage("1 " * 9000)], []), Ear())

    using(tiny.parent, TINY, scenario)


def test_words_and_code_arrive_letter_for_letter(tiny, monkeypatch):
    call = ToolCall("run_python", '{"code": "print(p)"}')
    history = [TABLE, UserMessage("Test it."), ModelMessage([call])]
    request = Request("", [*history, ToolResult(call, "0.0587")], [ToolSpec("run_python", "", {})])

    async def scenario(model):
        async def saying(reply):
            monkeypatch.setitem(SAMPLING, "grammar", f"root ::= {json.dumps(reply)}")
            return (await model.complete(request, Ear())).parts

        assert await saying("p is above 0.05.") == [Text("p is above 0.05.")]
        code = "np.log(pd.read_csv('a.csv')) - df.mean()"
        [proposed] = await saying(f"```python\n{code}\n```")
        assert json.loads(proposed.arguments) == {"code": code}

    using(tiny.parent, TINY, scenario)


def test_the_server_is_on_loopback_needs_its_key_and_drops_cancelled_work(tiny):
    async def scenario(model):
        long = Request("", [UserMessage("1 " * 3000)], [])
        await cancel_at(model, long, "Reading")
        [child] = children()
        [address] = [c.laddr for c in child.net_connections() if c.status == psutil.CONN_LISTEN]
        assert address.ip == "127.0.0.1"
        assert model._server._key not in str([child.cmdline(), child.environ()])
        url = f"http://127.0.0.1:{address.port}/completion"
        async with httpx2.AsyncClient(trust_env=False) as client:
            assert (await client.post(url, json={"prompt": "a"})).status_code == 401

        # Had the cancelled request gone on, all of its prompt would now be in the cache.
        assert await cancel_at(model, long, "Reading") < 1

    using(tiny.parent, TINY, scenario)
    assert children() == []


def test_a_server_that_dies_fails_its_reply_and_is_started_again(tiny):
    def kill(label, fraction):
        if fraction == 0:
            children()[0].kill()

    async def scenario(model):
        with pytest.raises(Unavailable):
            await model.complete(HELLO, Ear(kill))
        assert (await model.complete(PLAN, Ear())).parts

    using(tiny.parent, str(tiny), scenario)


def test_the_server_ends_with_a_parent_that_is_killed(tiny):
    script = """
import asyncio, pathlib, sys
from xagent_jupyter.models.local.runtime.server import Server
async def main():
    server = Server(pathlib.Path(sys.argv[1]), None)
    await server.ready(lambda label, fraction: None)
    print(flush=True)
    sys.stdin.read()
asyncio.run(main())
"""
    command = [sys.executable, "-c", script, tiny]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [child] = children(parent.pid)
        parent.kill()
    # In a container there may be nobody to collect an orphan.
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            psutil.wait_procs([child], timeout=0.1)


def test_a_broken_file_gets_one_line(tmp_path):
    (file := tmp_path / "broken.gguf").write_text("not a model")
    with pytest.raises(ModelError, match=r"^.*broken\.gguf could not be loaded.*$"):
        using(tmp_path, str(file), lambda model: model.complete(HELLO, Ear()))


def test_cancelling_a_conversion_leaves_nothing(tmp_path):
    async def scenario(model):
        await cancel_at(model, HELLO, "Converting")
        assert (kept(tmp_path), children()) == ([], [])

    using(tmp_path, TINY, scenario)


def test_cancelling_a_download_leaves_nothing(tmp_path, hub):
    hub.repositories["maker/model"] = {"model.gguf": bytes(1000)}
    hub.flowing.clear()

    async def scenario(model):
        begun = asyncio.Event()
        ear = Ear(lambda label, fraction: label.startswith("Downloading") and begun.set())
        task = asyncio.create_task(model.complete(HELLO, ear))
        await begun.wait()
        task.cancel()
        await asyncio.wait([task])
        assert (kept(tmp_path), children()) == ([], [])

    using(tmp_path, "maker/model", scenario)


def test_tasks_and_servers_share_one_download_of_the_publishers_gguf(tiny, tmp_path, hub):
    hub.repositories["maker/model"] = {"model.safetensors": b""}
    hub.repositories["maker/model-GGUF"] = {"m-F16.gguf": b"", "m-Q4_K_M.gguf": tiny.read_bytes()}

    locked = asyncio.Event()

    async def scenario(model):
        other = Runtime(tmp_path)
        try:
            # The task that set the download off leaves, and the others must not mind.
            await asyncio.gather(
                cancel_at(model, PLAN, "Downloading"),
                model.complete(PLAN, Ear(lambda label, fraction: locked.set())),
                later(other.model("maker/model")),
            )
        finally:
            await other.close()

    async def later(model):
        await locked.wait()
        await model.complete(PLAN, Ear())

    using(tmp_path, "maker/model", scenario)
    assert hub.downloads == ["m-Q4_K_M.gguf"]
    assert kept(tmp_path) == ["maker--model.gguf"]


@pytest.mark.parametrize(
    ("name", "reason"), [("maker/none", "has no maker/none"), ("maker/other", "OtherForCausalLM")]
)
def test_an_unusable_repository_is_refused_before_its_weights_download(tmp_path, hub, name, reason):
    config = json.dumps({"architectures": ["OtherForCausalLM"]}).encode()
    hub.repositories["maker/other"] = {"config.json": config, "model.safetensors": b"weights"}
    with pytest.raises(ModelError, match=reason):
        using(tmp_path, name, lambda model: model.complete(HELLO, Ear()))
    assert "model.safetensors" not in hub.downloads
    assert kept(tmp_path) == []
