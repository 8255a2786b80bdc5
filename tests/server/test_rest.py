import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from typing import get_args

import jsonschema
import psutil
import pytest
import websocket
import yaml
from openapi_spec_validator import validate
from support.routes import operations
from support.scripted import Gate, call, python, say
from support.server import printed

from xagent_jupyter.protocol import commands


def test_a_task_runs_with_no_page_open_and_gets_a_kernel_on_first_need(model, server):
    kernels = len(server.json("GET", "api/kernels"))
    model.script(say("No code needed."), python("import os; os.getcwd()"), say("There."))
    task = server.task("Hi.")
    assert task.wait("completed")["answer"] == "No code needed."
    assert len(server.json("GET", "api/kernels")) == kernels

    task.say("Where are you?")
    task.decide()
    detail = task.wait("completed")
    assert printed(detail["steps"][0]["calls"][0]) == repr(str(server.root))
    assert (detail["turn"], detail["error"], detail["usage"]["input_tokens"]) == (2, None, 3000)

    assert server.http.delete(task.path).status_code == 204
    assert server.http.get(task.path).status_code == 404
    assert len(server.json("GET", "api/kernels")) == kernels


def test_a_task_works_in_a_given_kernel_that_has_not_loaded_the_magic(model, server):
    kernel = server.kernel()
    kernel.run("base = 20")
    model.script(python("more = base + 1"), say("Done."))
    server.task(kernel_id=kernel.id, approve="auto").wait("completed")
    assert "- base: int, 20" in model.requests[0].text
    assert kernel.value("[more, len(Out)]") == [21, 0]
    kernel.close()


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"", 400, "malformed"),
        (b"{nope", 400, "malformed"),
        (b"[]", 400, "Expected `object`"),
        (b'{"prompt": "\xff"}', 400, "malformed"),
        ({}, 400, "missing required field `prompt`"),
        ({"prompt": " \n"}, 400, "The prompt is empty."),
        ({"prompt": 5}, 400, "$.prompt"),
        ({"prompt": "x" * 200_001}, 413, "over 200,000 characters"),
        ({"prompt": "x", "mode": "quick"}, 400, "$.mode"),
        ({"prompt": "x", "colour": "red"}, 400, "unknown field `colour`"),
        ({"prompt": "x", "model": "gpt"}, 400, "Unknown model 'gpt'"),
        ({"prompt": "x", "model": "no:such"}, 400, "there is no provider 'no'"),
        ({"prompt": "x", "model": "local:/no/such.gguf"}, 400, "/no/such.gguf"),
        ({"prompt": "x", "kernel_id": "gone"}, 404, "There is no kernel 'gone'."),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_one_line_and_starts_nothing(server, body, status, message):
    before = server.tasks()
    content = body if isinstance(body, bytes) else json.dumps(body)
    response = server.http.post("api/chat/task", content=content)
    assert (response.status_code, list(response.json())) == (status, ["message"])
    assert message in response.json()["message"]
    assert "\n" not in response.json()["message"]
    assert server.tasks() == before


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ({"type": "dance"}, 400),
        ({"type": "message", "text": ""}, 400),
        ({"type": "message", "text": "x", "delivery": "post"}, 400),
        ({"type": "decide", "ids": [], "allow": True}, 400),
        ({"type": "decide", "ids": ["c1", "c9"], "allow": True}, 404),
        ({"type": "remove_message", "id": "m"}, 404),
        ({"type": "answer", "id": "q", "text": "x"}, 409),
        ({"type": "configure", "model": "gpt"}, 400),
    ],
)
def test_a_bad_command_changes_nothing(model, server, command, status):
    model.script(python("1"))
    task = server.task()
    before = task.wait("waiting_for_user")
    assert server.http.post(f"{task.path}/command", json=command).status_code == status
    assert task.get() == before


def test_an_unknown_task_is_404_on_every_route(server):
    for method, path in (name.split() for name in operations() if "{id}" in name):
        path = "api/chat/" + path.format(id="nothing", path="uploads/a.txt")
        if method == "WS":
            with pytest.raises(websocket.WebSocketBadStatusException, match="404"):
                server.socket(path)
        else:
            response = server.http.request(method, path)
            assert response.status_code == 404, path
            assert response.json() == {"message": "There is no task 'nothing'."}


def test_the_socket_streams_text_and_takes_commands(model, server):
    gate = Gate()
    model.script(say("Let me look.", reasoning="Hm.", gate=gate) + python("1"), say("Fine."))
    task = server.task()
    socket = server.socket(f"{task.path}/events")
    frames = iter(lambda: json.loads(socket.recv()), None)
    text = ""
    while text != "Let me look.":
        frame = next(frames)
        text += frame["text"] if frame["type"] == "delta" else ""
    gate.open()
    proposed = next(frame for frame in frames if frame["type"] == "call_proposed")
    socket.send("{nope")
    assert next(frame for frame in frames if "seq" not in frame)["status"] == 400
    socket.send(json.dumps({"type": "decide", "ids": [proposed["id"]], "allow": False}))
    assert next(frame for frame in frames if "seq" not in frame)["type"] == "ack"
    assert next(frame for frame in frames if frame.get("outcome"))["outcome"] == "completed"


def test_a_socket_that_reconnects_has_no_gap_and_no_repeat(model, server, kernel):
    model.script(*[python(f"print({n})") for n in range(8)], say("Done."))
    task = server.task(approve="auto", kernel_id=kernel.id)
    events = []
    while not (events and events[-1].get("state") == "completed"):
        with closing(server.socket(f"{task.path}/events?after={len(events)}")) as socket:
            frames = iter(lambda socket=socket: json.loads(socket.recv()), None)
            events.append(next(frame for frame in frames if "seq" in frame))
    assert [event["seq"] for event in events] == list(range(1, task.get()["seq"] + 1))
    assert {event["turn"] for event in events} == {0, 1}
    versions = [event["version"] for event in events]
    assert versions == sorted(versions)
    changes = [event["version"] for event in events if event["type"] == "status"]
    assert len(set(changes)) == len(changes)


def test_the_openapi_file_describes_every_route_command_and_answer(model, server):
    spec = yaml.safe_load(server.http.get("api/chat/openapi.yaml").text)
    validate(spec)
    assert operations() - {"WS kernel"} == {
        f"{'WS' if '101' in operation['responses'] else method.upper()} "
        + path.removeprefix("/api/chat/")
        for path, item in spec["paths"].items()
        for method, operation in item.items()
        if method != "parameters"
    }
    described = {
        name: set(shape["properties"])
        for shape in spec["components"]["schemas"]["Command"]["oneOf"]
        for name in shape["properties"]["type"]["enum"]
    }
    assert described == {
        kind.__struct_config__.tag: {"type", *kind.__struct_fields__}
        for kind in get_args(commands.Command)
    }
    model.script(python("1"))
    detail = server.task().wait("waiting_for_user")
    jsonschema.validate(detail, spec | {"$ref": "#/components/schemas/Task"})


@pytest.mark.parametrize("damage", ["newer", "garbage"])
def test_a_log_that_cannot_be_read_is_kept_and_named(start_server, tmp_path, damage):
    log = tmp_path / "events.sqlite"
    if damage == "newer":
        with closing(sqlite3.connect(log)) as database:
            database.execute("PRAGMA user_version = 99")
    else:
        log.write_bytes(b"not a database" * 100)
    before = log.read_bytes()
    server = start_server(f"--XAgent.data_dir={tmp_path}")
    response = server.http.post("api/chat/task", json={"prompt": "Hi."})
    assert (response.status_code, log.read_bytes()) == (503, before)
    assert str(log) in response.json()["message"]


@pytest.mark.parametrize("tls", [False, True])
def test_a_kernel_reaches_its_own_server_whatever_its_address(model, start_server, tmp_path, tls):
    arguments = ["--ServerApp.base_url=/user/a%40b/"]
    if tls:
        import trustme

        trustme.CA().issue_cert("hub.example").private_key_and_cert_chain_pem.write_to_path(
            tmp_path / "cert.pem"
        )
        arguments.append(f"--ServerApp.certfile={tmp_path / 'cert.pem'}")
    server = start_server(*arguments)
    kernel = server.kernel()
    kernel.run("%env http_proxy=http://127.0.0.1:9\n%env https_proxy=http://127.0.0.1:9")
    kernel.run("%load_ext xagent_jupyter")
    model.script(say("Hi."))
    cell, task = kernel.agent("%xagent Hi.")
    assert (cell.wait().status, server.tasks()) == ("ok", [task])


def test_a_blocked_cell_does_not_outwait_its_server(model, start_server, tmp_path):
    server = start_server()
    (link,) = (server.folder / "runtime").glob("xagent-*.json")
    gate = Gate()
    model.script(say("Never", gate=gate))
    # Not one of the server's own kernels, since those end with it.
    command = [sys.executable, "-m", "IPython", "--ext=xagent_jupyter", "-c", "%xagent Go."]
    environment = server.environment | {"XAGENT_LINK_FILE": str(link)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as shell:
        gate.wait()
        server.process.kill()
        assert "The connection to the Jupyter server was lost." in shell.communicate()[0]


def test_with_a_full_disk_nothing_runs_and_the_log_has_no_gap_afterwards(model, start_server):
    server = start_server()
    model.script(call("write_file", path="out.txt", content="x"), say("Going on."))
    task = server.task()
    task.wait("waiting_for_user")
    process = psutil.Process(server.process.pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))
    assert task.post("decide", ids=["c1"], allow=True).status_code == 503
    upload = server.http.put(f"api/chat/workspace/{task.id}/files/a.txt", content=b"abc")
    assert (upload.status_code, "cannot be stored" in upload.text) == (503, True)
    assert "Is the disk full?" in task.wait("failed")["error"]
    assert (task.statuses(), (server.root / "out.txt").exists()) == (["not_run"], False)

    process.rlimit(psutil.RLIMIT_FSIZE, limits)
    task.send("resume")
    before = task.wait("completed")
    server.restart()
    assert task.get() == before
