import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support.scripted import KEY, call, say
from support.server import TOKEN, Server, printed, until

from xagent_jupyter.protocol.secrets import Masker
from xagent_jupyter.tools import Setup
from xagent_jupyter.tools.mcp import McpServers
from xagent_jupyter.tools.mcp.config import servers_in
from xagent_jupyter.tools.mcp.remote import name_for

SCRIPT = str(Path(__file__).parents[1] / "support" / "mcp_server.py")
both = pytest.mark.parametrize("name", ["local", "web"])


@pytest.fixture(scope="module")
def marks(tmp_path_factory):
    return tmp_path_factory.mktemp("marks")


@pytest.fixture(scope="module")
def web(marks):
    with subprocess.Popen([sys.executable, SCRIPT, marks, "http"], stdout=subprocess.PIPE) as web:
        yield web
        web.kill()


@pytest.fixture(scope="module")
def jupyter(web, marks, model_server, tmp_path_factory):
    stdio = {"command": sys.executable, "args": [SCRIPT, str(marks)]}
    url = f"http://127.0.0.1:{int(web.stdout.readline())}/mcp"
    servers = {
        "local": stdio | {"env": {"DB_PASSWORD": "Hunter2-Hunter2", "COLOUR": "${SHADE}"}},
        "web": {"type": "http", "url": url, "headers": {"Authorization": "Bearer Web-0123456789"}},
        "strict": {"url": url, "strict": True, "timeout": 0.5},
        "dead": {"command": sys.executable, "args": ["-c", "raise SystemExit('No database.')"]},
        "mute": {"command": sys.executable, "args": ["-c", "import time; time.sleep(300)"]},
    }
    folder = tmp_path_factory.mktemp("mcp")
    config = folder / "config.json"
    config.write_text(json.dumps({"XAgent": {"mcp_servers": {"mcpServers": servers}}}))
    environment = model_server.environment | {"SHADE": "teal"}
    with Server(folder, environment, [f"--config={config}"]) as server:
        yield server


def offered(jupyter, model):
    model.script(say("Done."))
    jupyter.task().wait("completed")
    return [name for name in model.requests[-1].tools if "__" in name]


@pytest.fixture
def start(jupyter, model):
    def start(tool, approve="auto", **arguments):
        until(lambda: tool in offered(jupyter, model))
        model.script(call(tool, **arguments), say("Done."))
        return jupyter.task(approve=approve)

    yield start
    jupyter.tidy()
    assert "Traceback" not in jupyter.log


def result(task):
    task.wait("completed")
    return task.calls()[0]


def test_dead_and_slow_servers_cost_only_their_own_tools(jupyter, model):
    names = until(lambda: len(names := offered(jupyter, model)) == 24 and names)
    assert names == sorted(names)
    assert {name.partition("__")[0] for name in names} == {"local", "strict", "web"}
    assert jupyter.log.count("until they answer") == 1
    (line,) = (line for line in jupyter.log.splitlines() if "server dead" in line)
    assert line.endswith("It last said: No database.")


@both
def test_results_of_each_kind_reach_the_model(start, model, name):
    assert printed(result(start(f"{name}__add", a=2, b=3))) == "5"
    assert printed(result(start(f"{name}__structured"))) == '{"rows": 3}'
    assert printed(result(start(name_for(name, "files.read/all")))) == "files.read/all"
    failed = result(start(f"{name}__fail"))
    assert (failed["status"], printed(failed)) == ("error", "No such row.")
    result(start(f"{name}__picture"))
    assert "data:image/png;base64,iVBOR" in json.dumps(model.requests[-1])


@pytest.mark.parametrize(("name", "approve"), [("local", "ask"), ("strict", "auto")])
def test_a_call_asks_whatever_the_server_hints(start, name, approve):
    task = start(f"{name}__add", approve, a=1, b=1)
    (approval,) = task.until(lambda detail: detail["approvals"])["approvals"]
    assert json.loads(approval["shown"][0]["text"]) == {"a": 1, "b": 1}
    task.decide(allow=False)
    assert result(task)["status"] == "denied"


def test_a_server_gets_its_own_secrets_and_none_of_ours(start):
    local = json.loads(printed(result(start("local__whoami"))))
    assert (local["env"]["DB_PASSWORD"], local["env"]["COLOUR"]) == ("[masked secret]", "teal")
    real = psutil.Process(local["pid"]).environ()
    assert real["DB_PASSWORD"] == "Hunter2-Hunter2"
    assert not [value for value in real.values() if KEY in value or TOKEN in value]
    assert '"header": "[masked secret]"' in printed(result(start("web__whoami")))


@both
def test_stop_now_cancels_the_call_on_the_server(start, marks, name):
    task = start(f"{name}__hang", mark=name)
    until((marks / f"{name}.begun").exists)
    task.send("stop")
    task.wait("paused")
    until((marks / f"{name}.cancelled").exists)


def test_a_call_that_takes_too_long_is_an_error(start):
    task = start("strict__hang", mark="slow")
    task.decide()
    assert "gave no answer in 0.5 s" in printed(result(task))


def test_a_server_that_crashes_is_started_again(start):
    assert "has stopped" in printed(result(start("local__crash")))
    assert printed(result(start("local__add", a=1, b=1))) == "2"


def test_a_web_server_that_goes_away_loses_its_tools(start, jupyter, model):
    assert "has stopped" in printed(result(start("web__crash")))
    until(lambda: "web__add" not in offered(jupyter, model))


def test_stdio_servers_end_with_the_jupyter_server(jupyter, model):
    until(lambda: "local__add" in offered(jupyter, model))
    children = psutil.Process(jupyter.process.pid).children()
    assert children
    jupyter.process.terminate()
    jupyter.process.wait(60)
    assert not psutil.wait_procs(children, timeout=10)[1]
    assert "Traceback" not in jupyter.log


def test_names_are_safe_and_never_shared():
    pairs = [("a", "b__c"), ("a__b", "c"), ("a_", "b"), ("a", "_b"), ("a", "b.c"), ("a", "b/c")]
    pairs += [("a", "b_c"), ("1 é", "x"), ("a", "x" * 80), ("a", "x" * 81)]
    names = {name_for(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)


def test_a_server_that_is_set_up_wrongly_is_named_and_left_out(caplog):
    setting = {
        "good": {"command": "x", "autoApprove": ["all"]},
        "off": {"command": "x", "disabled": True},
        "empty": {},
        "vague": {"command": "x", "strict": "yes"},
        "unset": {"command": "${XAGENT_NEVER_SET}"},
    }
    assert list(servers_in(setting, Masker())) == ["good"]
    assert [record.args[0] for record in caplog.records] == ["empty", "unset", "vague"]


def test_a_missing_sdk_is_named_with_its_install_command(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "xagent_jupyter.tools.mcp.connection", raising=False)
    settings = type("Settings", (), {"mcp_servers": {"a": {"command": "x"}}})
    assert asyncio.run(McpServers(Setup(settings, None, Masker())).tools()) == []
    assert "pip install 'xagent-jupyter[mcp]'" in caplog.text
