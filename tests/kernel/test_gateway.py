"""Kernels on a real Kernel Gateway, which share neither disk nor environment with the server."""

import re
import socket
from types import SimpleNamespace

import httpx2
import pytest
import websocket
from jupyter_server.gateway.connections import GatewayWebSocketConnection
from support.forked import ForkedServer
from support.gateway import Gateway
from support.scripted import KEY, call, python, say
from support.server import printed, until

from xagent_jupyter.kernel.errors import AgentError
from xagent_jupyter.kernel.link.connection import Connection
from xagent_jupyter.protocol.kernel.link import Door
from xagent_jupyter.server.kernels import gateway as addressing

AUTO = "%%xagent --approve auto\nGo."
HELD = "import os, time\nprint('holding')\nwhile not os.path.exists('go'): time.sleep(0.02)\n"
QUICK_BEATS = "import xagent_jupyter.protocol.kernel.link as link; link.BEAT_SECONDS = 0.2"


@pytest.fixture(scope="module")
def both(model_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("near")
    (folder / "config.py").write_text(QUICK_BEATS)
    with Gateway(tmp_path_factory.mktemp("far"), folder) as gateway:
        arguments = [*gateway.arguments, f"--config={folder / 'config.py'}"]
        with ForkedServer(folder, model_server.environment, arguments) as server:
            gateway.wait()
            yield gateway, server, server.kernel()


@pytest.fixture
def gateway(both):
    return both[0]


@pytest.fixture
def server(both, gateway, model):
    server, seen = both[1], len(both[1].log)
    yield server
    server.tidy()
    (gateway.work / "go").unlink(missing_ok=True)
    assert "xagent_jupyter/" not in server.log[seen:], server.log[seen:]
    assert gateway.trespasses.read_text() == ""


@pytest.fixture
def kernel(both, server):
    both[2].run("%reset -f\n%load_ext xagent_jupyter")
    return both[2]


def attached(request):
    return re.findall(r"attached the file (\S+)", request.text)[-1]


def holding(task):
    until(lambda: "holding" in map(printed, task.calls()))


def test_the_kernel_has_neither_the_servers_files_nor_its_environment(gateway, server, kernel):
    assert "on the server" in kernel.submit(f"open('{server.folder}/server.log')").wait().error
    assert "server.log" in gateway.trespasses.read_text()
    gateway.trespasses.write_text("")
    seen = str(kernel.value("dict(__import__('os').environ)"))
    assert "XAGENT" not in seen
    assert KEY not in seen


def test_the_magic_asks_and_works_in_the_kernel(model, server, kernel):
    model.script(python("z = n * 7"), python("z = 0"), say("Set."))
    cell, task = kernel.agent("n = 6\n%xagent Set z.")
    task.decide()
    task.until(lambda detail: [call["id"] for call in detail["approvals"]] == ["c2"])
    task.decide(allow=False)
    assert cell.wait().status == "ok"
    assert kernel.value("z") == 42
    assert "- n: int" in model.requests[0].text
    assert kernel.value("__import__('psutil').Process().children()") == []  # No private server.


def test_stop_lets_the_call_finish_and_starts_no_other(model, gateway, kernel):
    model.script(python(HELD + "first = 1") + python("second = 1"))
    cell, task = kernel.agent(AUTO)
    holding(task)
    task.send("cancel")
    (gateway.work / "go").touch()
    assert cell.wait().error == "AgentError: Stopped."
    assert task.statuses() == ["done", "not_run"]
    assert kernel.value("['first' in dir(), 'second' in dir()]") == [True, False]


@pytest.mark.parametrize("how", ["card", "interrupt", "the server's signal"])
def test_stop_now_interrupts_the_code_and_variables_survive(model, kernel, how):
    # The kernel's signal to itself does not end this one, since it misses the child.
    child = "print('holding', flush=True); __import__('os').system('sleep 100'); 1 / 0\n"
    model.script(python((child if "signal" in how else HELD) + "done = 1"))
    cell, task = kernel.agent("kept = 1\n%xagent --approve auto Go.")
    holding(task)
    kernel.control("interrupt") if how == "interrupt" else task.send("stop")
    assert cell.wait().error == "AgentError: Stopped."
    assert task.statuses() == ["interrupted"]
    assert kernel.value("[kept, 'done' in dir()]") == [1, False]


def test_python_reads_attachments_and_uploads(model, gateway, kernel):
    (gateway.work / "near.csv").write_text("a,b\n")
    big = bytes(range(256)) * 2**13  # Exactly two chunks.

    def respond(request):
        path = attached(request)
        if len(request.results) == 2:
            return say("Read.")
        if not request.results:
            return python(f"text = open({path!r}).read()")
        return python(f"data = open({path!r}, 'rb').read(); print({path!r})")

    model.respond = respond
    cell, task = kernel.agent("%%xagent --attach near.csv\nRead it.")
    task.wait("waiting_for_user")
    task.server.json("PUT", f"api/chat/workspace/{task.id}/files/uploads/big.bin", content=big)
    task.decide()
    task.until(lambda detail: [call["id"] for call in detail["approvals"]] == ["c2"])
    task.decide()
    assert cell.wait().status == "ok"
    assert kernel.value("[text, data == bytes(range(256)) * 2**13]") == ["a,b\n", True]
    assert model.requests[2].results[1].strip() == attached(model.requests[2])
    assert "another machine" in model.requests[0].text


def test_the_workspace_is_one_for_python_and_the_other_tools(model, gateway, server, kernel):
    def respond(request):
        home = re.search(r"temporary files in (\S+)/scratch", request.text)[1]
        return [
            call("write_file", path=f"{home}/scratch/in/a.txt", content="one"),
            python(
                f"from pathlib import Path\nhome = Path('{home}')\n"
                "(home / 'output/b.txt').write_text((home / 'scratch/in/a.txt').read_text() * 2)\n"
                "(home / 'scratch/in/a.txt').unlink()\n"
                "(home / 'output/empty').touch()\n"
                "open(home / 'scratch/huge', 'wb').truncate(2**30);"
            ),
            call("edit_file", path=f"{home}/output/b.txt", old="oneone", new="two"),
            python("text = (home / 'output/b.txt').read_text()"),
            say("Done."),
        ][len(request.results)]

    model.respond = respond
    cell, task = kernel.agent(AUTO)
    assert cell.wait().status == "ok"
    assert kernel.value("text") == "two"
    files = server.json("GET", f"api/chat/workspace/{task.id}/files")["files"]
    assert [file["path"] for file in files] == ["output/b.txt", "output/empty"]
    assert "scratch/huge was not copied to the server: It is over" in model.requests[2].results[1]

    server.json("DELETE", task.path)
    until(lambda: not list(gateway.temporary.rglob("b.txt")))


def test_an_isolated_step_gets_a_kernel_of_its_own_on_the_gateway(model, gateway, kernel):
    (gateway.work / "notes.txt").write_text("attached")
    steps = [{"id": "a", "title": "Do a.", "depends_on": [], "isolated": True}]

    def respond(request):
        if request.step and not request.results:
            return python(f"alone = 1; print('mine' in dir(), open({attached(request)!r}).read())")
        return say("Done.") if request.results else call("plan", steps=steps)

    model.respond, before = respond, set(gateway.kernels())
    cell, task = kernel.agent("mine = 1\n%xagent --approve auto --attach notes.txt Go.")
    assert cell.wait().status == "ok"
    assert printed(task.calls()[-1]) == "False attached"
    assert kernel.value("'alone' in dir()") is False
    until(lambda: set(gateway.kernels()) == before)


def test_a_restart_fails_the_call_and_the_magic_works_right_after(model, server, kernel):
    model.script(python("x = 1"), python(HELD), say("Gone."), say("Hello."))
    task = server.task(approve="auto", kernel_id=kernel.id)
    holding(task)
    kernel.control("restart")
    task.wait("completed")
    assert "The kernel was restarted while this call ran." in model.requests[2].results[1]
    assert "gone" in model.requests[2].text
    page = type(kernel)(server, kernel.session)
    page.run("%load_ext xagent_jupyter\n%xagent Hello.")
    page.socket.close()


def test_a_kernel_that_the_gateway_culls_is_replaced_and_its_credential_ends(
    model, gateway, server
):
    credential = "__import__('xagent_jupyter').kernel.session.current().address.credential"
    keep = f"open('credential', 'w').write({credential}); print({credential})"
    model.script(python(keep), say("Kept."), python("6 * 7"), say("Again."))
    first = server.json("POST", "api/kernels")["id"]
    task = server.task(approve="auto", kernel_id=first)
    task.wait("completed")
    header = {"X-Kernel": (gateway.work / "credential").read_text()}
    assert header["X-Kernel"][-20:] not in model.requests[1].text
    server.socket("api/chat/kernel", header=header, suppress_origin=True).close()
    assert httpx2.get(server.url + task.path, headers=header, trust_env=False).status_code == 403

    gateway.http.delete(f"api/kernels/{first}")
    task.say("Again.")
    task.until(lambda detail: detail["answer"] == "Again.")
    assert "gone" in model.requests[2].text
    assert printed(task.calls()[-1]) == "42"
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        server.socket("api/chat/kernel", header=header, suppress_origin=True)


def test_a_kernel_whose_run_waits_for_approval_looks_active(model, gateway, server, kernel):
    def last_activity():
        return gateway.kernels()[kernel.id]["last_activity"]

    model.script(python("1"))
    server.task(kernel_id=kernel.id).wait("waiting_for_user")
    seen = set()
    until(lambda: seen.add(last_activity()) or len(seen) > 4)


def test_a_kernel_without_this_package_says_so(model, server):
    model.script(python("1"), say("It cannot."))
    bare = server.json("POST", "api/kernels", json={"name": "bare"})["id"]
    server.task(approve="auto", kernel_id=bare).wait("completed")
    assert "It needs Python, with xagent-jupyter installed." in model.requests[1].results[0]


def test_an_address_that_the_kernel_cannot_reach_names_the_setting(model, gateway, start_server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        server = start_server(
            *gateway.arguments, f"--XAgent.connect_url={url}", "--ServerApp.base_url=/user/ana/"
        )
        kernel = server.kernel()
        error = kernel.submit("%load_ext xagent_jupyter\n%xagent Hi.").wait().error
        model.script(python("1"), say("It cannot."))
        server.task(approve="auto", kernel_id=kernel.id).wait("completed")
    for told in error, model.requests[1].results[0]:
        assert f"{url}/user/ana/api/chat/kernel did not answer" in told
        assert "XAgent.connect_url" in told


def test_a_kernel_on_another_machine_is_never_sent_to_its_own_localhost():
    server = SimpleNamespace(
        gateway_config=SimpleNamespace(url="https://gateway.invalid"),
        kernel_manager=None,
        web_app=SimpleNamespace(
            settings={"kernel_websocket_connection_class": GatewayWebSocketConnection}
        ),
    )
    address = addressing.Gateway(server, Door("http://localhost:1/", "secret"), "").address("k")
    assert address.url == ""
    with pytest.raises(AgentError, match=r"XAgent\.connect_url"):
        Connection(address, print)
