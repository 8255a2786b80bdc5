"""The server's dealings with kernels that are awkward to bring about for real."""

import asyncio
import json
import shutil
import sys
from types import SimpleNamespace

import pytest
import websocket
from support.scripted import python, say

from xagent_jupyter.protocol import events as e
from xagent_jupyter.protocol.kernel.link import PROTOCOL, ROUTE, Door
from xagent_jupyter.protocol.task import Task
from xagent_jupyter.server.kernels.connect import Connector
from xagent_jupyter.server.kernels.watches import Watches
from xagent_jupyter.tools import ToolError

AGREEABLE = """
from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel

class Agreeable(Kernel):
    implementation = implementation_version = banner = ""
    language_info = {"name": "text"}

    async def do_execute(self, code, silent, *more, **options):
        return {"status": "ok", "execution_count": 0, "payload": [], "user_expressions": {}}

IPKernelApp.launch_instance(kernel_class=Agreeable)
"""


def test_a_call_fails_in_a_kernel_that_is_not_python_and_says_ok_to_anything(server, model):
    spec = server.folder / "home/.ipython/kernels/agreeable"
    spec.mkdir(parents=True)
    argv = [sys.executable, "-c", AGREEABLE, "-f", "{connection_file}"]
    (spec / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "Agreeable"}))
    kernel_id = server.json("POST", "api/kernels", json={"name": "agreeable"})["id"]
    try:
        model.script(python("1"), say("Done."))
        server.task(approve="auto", kernel_id=kernel_id).wait("completed")
    finally:
        server.json("DELETE", f"api/kernels/{kernel_id}")
        shutil.rmtree(spec)
    assert "it is not Python. It needs Python" in model.requests[1].results[0]


@pytest.mark.parametrize(
    "reply",
    [
        {"status": "error", "ename": "", "evalue": "2"},
        {"status": "error"},
        {"status": "ok"},
        {"status": "ok", "user_expressions": []},
        {"status": "ok", "user_expressions": {"python": "Not evaluated."}},
        {"status": "ok", "user_expressions": {"python": {"status": "error"}}},
    ],
)
def test_a_kernel_of_another_language_is_not_dialled_for_ever(reply):
    async def execute(kernel_id, content):
        return reply

    gateway = SimpleNamespace(address=Door("", "secret").address, execute=execute)
    with pytest.raises(ToolError, match="It needs Python"):
        asyncio.run(Connector({}, None, gateway).request_link("shell"))


@pytest.mark.parametrize(("closing", "releases"), [("its own", 1), ("an earlier", 0)])
def test_a_kernel_that_goes_releases_only_its_own_cell(closing, releases):
    task, recorded = Task("task", origin=e.Origin(kernel_id="its own"), blocking=True), []
    runner = SimpleNamespace(task=task, deleted=False, watchers=set(), record=recorded.append)
    service = SimpleNamespace(listeners=set(), runner=lambda _: runner)

    async def watch_and_go():
        watches = Watches(service, closing, lambda frame: None)
        watches.add("task", 1, streaming=False)
        watches.close()

    asyncio.run(watch_and_go())
    assert recorded == [e.Awaited(False)] * releases


@pytest.fixture
def socket(server):
    (file,) = (server.folder / "runtime").glob("xagent-*.json")
    credential = Door(**json.loads(file.read_text())).address("mine").credential
    socket = server.socket(ROUTE, header={"X-Kernel": credential}, suppress_origin=True)
    yield socket
    socket.close()


def error_of(socket, op, **fields):
    socket.send(json.dumps({"op": op, "ask": 1, **fields}))
    return json.loads(socket.recv()).get("error")


def test_a_kernel_of_another_version_is_told_so_whatever_its_hello_holds(socket):
    assert "different versions" in error_of(socket, "hello", protocol=PROTOCOL + 1, life=[])


def test_a_malformed_message_is_refused_and_the_link_goes_on(server, socket):
    hello = {"protocol": PROTOCOL, "life": "1", "providers": {}, "secrets": [], "tools": []}
    assert "before anything else" in error_of(socket, "claim", job=1)
    assert error_of(socket, "hello", **hello) is None
    assert "once" in error_of(socket, "hello", **hello)
    assert "$.op" in error_of(socket, "dance")
    assert "missing required field `job`" in error_of(socket, "claim")
    assert "$.job" in error_of(socket, "claim", job="one")
    assert "$.data" in error_of(socket, "upload", name="a", data="?")
    assert "No upload" in error_of(socket, "upload", name=None, data="")
    assert error_of(socket, "claim", job=1) is None
    socket.send("[")
    assert socket.recv_frame().opcode == websocket.ABNF.OPCODE_CLOSE
    assert "Uncaught exception" not in server.log
