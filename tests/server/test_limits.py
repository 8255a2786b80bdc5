"""Each limit at its edge and just past it. docs/limits.md states them."""

import http.client
import json
import re
import subprocess
import sys
from contextlib import closing, suppress
from itertools import repeat

import psutil
import pytest
import websocket
import yaml
from support import docs
from support.scripted import call, plan, python, say
from support.server import TOKEN, until

from xagent_jupyter.protocol import limits
from xagent_jupyter.protocol.errors import TooLarge
from xagent_jupyter.protocol.outputs import Omitted, Plain, clipped
from xagent_jupyter.protocol.record import script
from xagent_jupyter.protocol.record.mime import RECORD
from xagent_jupyter.server.routes.sockets import EVENTS_AT_ONCE

LONGEST = "é" * limits.MESSAGE_CHARACTERS
MIB = b"x" * 2**20


@pytest.fixture
def waiting(model, server):
    model.script(call("write_file", path="limits.txt", content="x"), say("Done."))
    task = server.task()
    task.wait("waiting_for_user")
    return task


@pytest.fixture
def done(model, server):
    model.script(say("Hi."))
    task = server.task()
    task.wait("completed")
    yield task
    server.json("DELETE", task.path)


def refusal(response):
    return response.status_code, response.json()["message"]


def test_the_manual_has_every_limit_with_the_codes_figure():
    page = (docs.DOCS / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(
        r"^\|[^|]+\| ([\d,]+)(?: ([MG])iB)?[^|]*\|[^|]+\| `([A-Z_]+)` \|$", page, re.M
    )
    stated = {
        name: int(n.replace(",", "")) << {"": 0, "M": 20, "G": 30}[unit] for n, unit, name in rows
    }
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}
    assert f"| {EVENTS_AT_ONCE} events |" in page
    assert f"at most {limits.result_characters(10**9):,} characters of a result" in page


def test_the_openapi_file_and_the_card_have_the_codes_figures(server):
    text = server.http.get("api/chat/openapi.yaml").text
    schemas = yaml.safe_load(text)["components"]["schemas"]
    assert schemas["Text"]["maxLength"] == limits.MESSAGE_CHARACTERS
    blank = re.sub(schemas["Text"]["pattern"], "", every := "".join(map(chr, range(2**16))))
    assert blank == "".join(filter(str.isspace, every))
    assert schemas["Name"]["maxLength"] == schemas["Path"]["maxLength"] == limits.NAME_CHARACTERS
    assert schemas["Names"]["maxItems"] == limits.LIST_ITEMS
    assert f"maxLength: {limits.EDIT_CHARACTERS}\n" in text
    card = (docs.DOCS.parent / "labextension/src/link/socket.ts").read_text()
    assert f"UPLOAD_BYTES = {limits.UPLOAD_BYTES >> 20} * 2 ** 20;" in card


def test_the_longest_prompt_is_kept_whole_and_a_longer_one_is_refused_everywhere(
    model, server, kernel
):
    said = "The prompt is over 200,000 characters. Attach it as a file."
    before = server.tasks()
    response = server.http.post("api/chat/task", json={"prompt": LONGEST + "é"})
    assert refusal(response) == (413, said)
    assert said in kernel.submit(f"%%xagent\n{LONGEST}é").wait().error
    command = [sys.executable, "-c", "from xagent_jupyter.cli import main; main()", "run", "-"]
    shell = subprocess.run(
        command,
        input="x" * (len(LONGEST) + 1),
        env=server.environment,
        capture_output=True,
        text=True,
    )
    assert (shell.returncode, shell.stderr.strip()) == (1, said)
    assert (server.tasks(), model.requests) == (before, [])

    for task in server.task(LONGEST), kernel.agent(f"%%xagent\n{LONGEST}")[1]:
        detail = task.wait("failed")  # The model's context is the next limit that it meets.
        assert detail["runs"][0]["prompt"] == LONGEST
        assert "Attach long text as a file" in detail["error"]


def over_socket(socket, command):
    socket.send(json.dumps(command))
    frames = iter(lambda: json.loads(socket.recv()), None)
    answer = next(frame for frame in frames if frame["type"] in ("ack", "error"))
    return answer.get("status", 200), answer.get("message")


def follow(task):
    path = f"{task.path}/events?after={task.get()['seq']}"
    return closing(task.server.socket(path, skip_utf8_validation=True))


def test_text_past_its_limit_is_refused_alike_over_rest_and_a_socket(server, waiting):
    waiting.say(LONGEST, "hold")
    before = waiting.get()
    assert before["inbox"][0]["text"] == LONGEST
    text, decide = LONGEST + "é", {"type": "decide", "ids": ["c1"]}
    with follow(waiting) as socket:
        for command in (
            {"type": "message", "text": text, "delivery": "steer"},
            {"type": "edit_message", "id": before["inbox"][0]["id"], "text": text},
            {"type": "answer", "id": "q", "text": text},
            decide | {"allow": False, "reason": text},
            decide | {"allow": True, "edited": "x" * (limits.EDIT_CHARACTERS + 1)},
        ):
            refused = refusal(server.http.post(f"{waiting.path}/command", json=command))
            assert refused == over_socket(socket, command)
            assert (refused[0], "characters" in refused[1]) == (413, True)
    assert waiting.get() == before


def test_the_longest_edit_fits_in_a_frame_however_it_is_escaped(server, waiting):
    edited = ("😀" * 999 + "\n") * (limits.EDIT_CHARACTERS // 1000)
    with follow(waiting) as socket:
        command = {"type": "decide", "ids": ["c1"], "allow": True, "edited": edited}
        assert over_socket(socket, command) == (200, None)
    until(lambda: server.json("GET", f"{waiting.path}/status")["outcome"])
    assert (server.root / "limits.txt").read_text(encoding="utf-8") == edited
    (server.root / "limits.txt").unlink()
    server.json("DELETE", waiting.path)


@pytest.mark.parametrize("text", ["x", LONGEST], ids=["many", "long"])
def test_a_full_inbox_refuses_more_and_keeps_what_it_has(waiting, text):
    room = min(limits.INBOX_MESSAGES, limits.INBOX_CHARACTERS // len(text))
    for number in range(room):
        waiting.say(text, ("queue", "hold")[number % 2])
    inbox = waiting.get()["inbox"]
    assert [message["text"] for message in inbox] == [text] * room
    for delivery in "queue", "hold":
        status, said = refusal(waiting.post("message", text="y", delivery=delivery))
        assert (status, "Send or remove one first." in said) == (413, True)
    assert waiting.get()["inbox"] == inbox

    waiting.say("Steering needs no room.", "steer")
    waiting.send("edit_message", id=inbox[0]["id"], text="y" * len(text))
    waiting.send("stop")  # Which moves all that is queued to the held list.
    assert len(waiting.wait("paused")["inbox"]) == room
    waiting.send("remove_message", id=inbox[0]["id"])
    waiting.say(text, "hold")


def test_names_and_lists_have_a_limit(server, done):
    name = "x" * limits.NAME_CHARACTERS
    for allowed, status in (
        ([name], 200),
        ([name + "x"], 400),
        (["x"] * limits.LIST_ITEMS, 200),
        (["x"] * (limits.LIST_ITEMS + 1), 400),
    ):
        assert done.post("configure", allowed=allowed).status_code == status
    for limit, status in (limits.LISTED_TASKS, 200), (limits.LISTED_TASKS + 1, 400):
        assert server.http.get(f"api/chat/tasks?limit={limit}").status_code == status
    url = f"api/chat/workspace/{done.id}/files/{'é' * (limits.FILE_NAME_BYTES // 2)}"
    assert server.http.put(url).status_code == 201
    assert refusal(server.http.put(url + "x")) == (400, "The file's name is over 200 bytes.")


def send(server, method, path, chunks=(), length=None, token=TOKEN):
    """With no length the body is chunked, and is never ended: the answer must come first."""
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        framing = {"Content-Length": length} if length else {"Transfer-Encoding": "chunked"}
        connection.putrequest(method, f"/{path}")
        for header in ({"Authorization": f"token {token}"} | framing).items():
            connection.putheader(*header)
        connection.endheaders()
        with suppress(ConnectionError):
            for chunk in chunks:
                connection.send(chunk if length else b"%x\r\n%s\r\n" % (len(chunk), chunk))
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def test_a_body_past_its_limit_is_refused_before_any_of_it_is_sent(server, done):
    for method, path, most in (
        ("POST", "api/chat/task", limits.REQUEST_BYTES),
        ("POST", "api/chat/cells", limits.RECORD_REQUEST_BYTES),
        ("POST", "api/chat/adoption", limits.RECORD_REQUEST_BYTES),
        ("POST", "api/chat/skills", limits.RECORD_REQUEST_BYTES),
        ("PUT", f"api/chat/workspace/{done.id}/files/big", limits.UPLOAD_BYTES),
    ):
        for length in most + 1, 10**12:
            status, answer = send(server, method, path, length=length)
            assert (status, f"is over {most >> 20} MiB" in answer["message"]) == (413, True)
        assert send(server, method, path, length=most, token="wrong")[0] == 403


def test_a_body_or_a_frame_may_be_as_large_as_its_limit_and_no_larger(server, done):
    body = b'{"type": "background"}'.ljust(limits.REQUEST_BYTES)
    path = f"{done.path}/command"
    assert send(server, "POST", path, [body], len(body))[0] == 200
    assert send(server, "POST", path, [body, b" "]) == (
        413,
        {"message": "The request is over 32 MiB."},
    )
    with follow(done) as socket:
        # The head of a text frame, with a mask that changes nothing.
        socket.sock.sendall(b"\x81\xff" + len(body).to_bytes(8) + bytes(4) + body)
        assert json.loads(socket.recv())["type"] == "ack"
        socket.sock.sendall(b"\x81\xff" + (len(body) + 1).to_bytes(8))
        frame = socket.recv_frame()
        assert (frame.opcode, int.from_bytes(frame.data[:2])) == (websocket.ABNF.OPCODE_CLOSE, 1009)


def test_the_largest_upload_streams_both_ways_and_one_more_byte_leaves_nothing(server, done):
    url, most = f"api/chat/workspace/{done.id}/files", limits.UPLOAD_BYTES
    process, held = psutil.Process(server.process.pid), []

    def watching(chunks):
        for chunk in chunks:
            held.append(process.memory_info().rss)
            yield chunk

    status, file = send(server, "PUT", f"{url}/big", watching(repeat(MIB, most >> 20)), most)
    assert (status, file["size"]) == (201, most)
    with server.http.stream("GET", file["url"]) as download:
        assert sum(map(len, watching(download.iter_raw()))) == most
    assert max(held) - held[0] < most / 4

    assert send(server, "PUT", f"{url}/bigger", [*repeat(MIB, most >> 20), b"x"])[0] == 413
    assert server.json("GET", url)["files"] == [file]
    until(lambda: not list(server.data.glob("staging/*")))


def test_the_magic_refuses_a_file_past_the_limit_before_it_starts_a_task(server, kernel, tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    before = server.tasks()
    assert "is over 200 MiB" in kernel.submit(f"%xagent --attach {file.name} Go.").wait().error
    assert server.tasks() == before


def test_a_listing_says_when_there_are_more_files(server, done):
    scratch = server.data / "workspaces" / done.id / "scratch"
    url = f"api/chat/workspace/{done.id}/files"
    (scratch / "0").touch()
    for number in range(1, limits.LISTED_FILES):
        (scratch / str(number)).hardlink_to(scratch / "0")
    answer = server.json("GET", url)
    assert (len(answer["files"]), answer["more"]) == (limits.LISTED_FILES, False)
    uploaded = server.json("PUT", f"{url}/mine")
    answer = server.json("GET", url)
    assert (len(answer["files"]), answer["more"]) == (limits.LISTED_FILES, True)
    assert uploaded in answer["files"]


def test_the_largest_plan_runs_and_a_larger_one_goes_back_to_the_model(model, server):
    steps = [f"s{number}" for number in range(limits.PLAN_STEPS + 1)]
    model.script(plan(*steps), plan(*steps[1:]), *[say("Done.")] * len(steps))
    detail = server.task(mode="think").wait("completed")
    assert model.requests[1].results == ["The plan has 51 steps. The most is 50."]
    assert len(detail["runs"][0]["plan"]) == limits.PLAN_STEPS


@pytest.mark.parametrize("most", [limits.SHOWN_CHARACTERS, limits.KEPT_CHARACTERS])
def test_output_is_whole_at_its_limit_and_past_it_says_what_is_left_out(most):
    assert clipped([Plain("x" * most)], most) == [Plain("x" * most)]
    half = Plain("x" * (most // 2))
    assert clipped([Plain("x" * (most + 1))], most) == [half, Omitted(0, 1), half]


def test_tables_and_plots_past_the_limit_are_left_out_and_the_model_is_told(model, server, kernel):
    show = "from IPython.display import HTML\nfor _ in range({}): display(HTML({!r}))"
    table = "<table><tr><th>a</th></tr><tr><td>1</td></tr></table>"
    counts = limits.RICH_OUTPUTS, limits.RICH_OUTPUTS + 1
    model.script(*[python(show.format(count, table)) for count in counts], say("Done."))
    task = server.task(approve="auto", kernel_id=kernel.id)
    task.wait("completed")
    at, past = ([output["kind"] for output in made["outputs"]] for made in task.calls())
    assert (at, past) == (["table"] * limits.RICH_OUTPUTS, [*at, "text"])


def test_a_record_is_read_up_to_its_limits(model, server):
    model.script(call("list_files"), say("Done."))
    task = server.task()
    task.wait("completed")
    data = server.json("GET", f"{task.path}/record")
    room = limits.RECORD_BYTES - len(json.dumps(data, ensure_ascii=False, separators=",:").encode())
    assert script.read(data | {"text/plain": data["text/plain"] + "x" * room}).calls
    with pytest.raises(TooLarge, match="over 50 MiB"):
        script.read(data | {"text/plain": data["text/plain"] + "x" * (room + 1)})

    calls = data[RECORD]["view"]["calls"]
    calls[:] = [calls[0] | {"outputs": []}] * limits.RECORD_CALLS
    assert server.http.post("api/chat/cells", json={"data": data}).status_code == 200
    calls.append(calls[0])
    before = server.tasks()
    for route in "cells", "adoption":
        response = server.http.post(f"api/chat/{route}", json={"data": data})
        assert refusal(response) == (413, "The cell's saved run has over 5,000 calls.")
    assert server.tasks() == before


def test_a_file_and_an_image_are_taken_up_to_their_limits(model, server):
    replies = []
    for extra in 0, 1:
        image, text = server.root / f"limit{extra}.png", server.root / f"limit{extra}.txt"
        image.write_bytes(b"\x89PNG\r\n\x1a\n".ljust(limits.IMAGE_BYTES + extra))
        text.write_bytes(b"old\n\n\n\n\n".ljust(limits.FILE_BYTES + extra))
        replies += [call("read_file", path=image.name)]
        replies += [call("edit_file", path=text.name, old="old", new="new")]
    model.script(*replies, say("Done."))
    task = server.task(approve="auto")
    task.wait("completed")
    assert task.statuses() == ["done", "done", "error", "error"]
    assert "over 3 MiB" in model.requests[-1].results[2]
    assert "over 20 MiB" in model.requests[-1].results[3]
    server.json("DELETE", task.path)
    for path in server.root.glob("limit[01].*"):
        path.unlink()
