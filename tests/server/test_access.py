"""Every route and socket, for every kind of caller. docs/approvals.md says who may call which."""

import json
import os
import re
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import get_args
from uuid import uuid4

import httpx2
import pytest
import websocket
from support import access, docs, fuzz
from support.routes import operations
from support.scripted import NAME, call, say
from support.server import TOKEN, Server

from xagent_jupyter.protocol import commands, limits
from xagent_jupyter.protocol.kernel import link, messages

FOREIGN = "http://elsewhere.invalid"  # Only ever a header's value.
ACTIONS = {
    operation: action.strip("`")
    for action, _, listed in docs.table("approvals.md", "Who can do what")[1:]
    for operation in re.findall(r"`([A-Z]+ [^`]+)`", listed)
}
COMMANDS = [
    *({"type": kind} for kind in ("pause", "resume", "cancel", "stop", "background")),
    {"type": "update_answer"},
    *({"type": "message", "text": "x", "delivery": how} for how in get_args(commands.Delivery)),
    *({"type": kind, "id": "x", "text": "x"} for kind in ("edit_message", "answer")),
    *({"type": kind, "id": "x"} for kind in ("remove_message", "send_message", "stop_process")),
    {"type": "decide", "ids": ["c1"], "allow": True},
    {"type": "configure", "approve": "bypass"},
]


@pytest.fixture(scope="module")
def guarded(model_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    (folder / "denied").touch()
    variables = {"DENIED": str(folder / "denied"), "PYTHONPATH": str(Path(__file__).parents[1])}
    arguments = ["--ServerApp.authorizer_class=support.authorizer.FromFile"]
    arguments.append(access.checked_often(folder))
    with Server(folder, model_server.environment | variables | fuzz.OFFLINE, arguments) as server:
        yield server


class Site:
    """A finished task with a file, one that waits for approval, and a sound request for each
    operation. So a refusal can only be about who asks."""

    def __init__(self, server, model):
        self.server, self.model = server, model
        self.made = server.root / uuid4().hex
        model.script(call("write_file", path=self.made.name, content="x"), when="Write.")
        model.script(*[say("Hi.")] * 20)
        self.waiting, self.done = server.task("Write."), server.task()
        self.waiting.wait("waiting_for_user")
        self.done.wait("completed")
        self.reply = self.done.view()["replies"][0]["id"]
        server.json("PUT", f"api/chat/workspace/{self.done.id}/files/uploads/a.txt", content=b"a")
        saved = {"data": server.json("GET", f"{self.done.path}/record")}
        self.bodies = {
            "POST task": {"prompt": "Hi."},
            "POST task/{id}/command": {"type": "message", "text": "Later.", "delivery": "hold"},
            "POST task/{id}/suggestions": {"text": "@"},
            "POST cells": saved,
            "POST adoption": saved,
            "POST skills": saved | {"name": self.done.id, "description": "Hi.", "overwrite": True},
            "POST model-test": {"model": NAME},
            "PATCH settings": {"bypassed_tools": [self.done.id]},
        }

    def status(self, operation, headers):
        method, path = operation.split()
        path = f"api/chat/{path.format(id=self.done.id, path='uploads/a.txt')}?reply={self.reply}"
        if method != "WS":
            request = httpx2.Request(
                method, self.server.url + path, headers=headers, json=self.bodies.get(operation)
            )
            return self.server.http.send(request).status_code  # With no header of the client's.
        try:
            self.server.socket(path, header=headers, suppress_origin=True).close()
        except websocket.WebSocketBadStatusException as error:
            return error.status_code
        return 101

    def state(self):
        paths = "tasks", "settings", f"workspace/{self.done.id}/files"
        answers = [self.server.json("GET", f"api/chat/{path}") for path in paths]
        return answers, self.done.get(), self.waiting.get(), len(self.model.requests)

    def refuses(self, which, headers, statuses=(403,), denied=()):
        before = self.state()
        with self.denying(*denied):
            got = {operation: self.status(operation, headers) for operation in which}
        assert got
        assert {name: status for name, status in got.items() if status not in statuses} == {}
        assert self.state() == before

    def allows(self, which, headers, denied=()):
        # What deletes goes last, and the task after its file.
        order = sorted(which, key=lambda name: (name.startswith("DELETE"), -len(name)))
        with self.denying(*denied):
            got = {operation: self.status(operation, headers) for operation in order}
        assert got
        assert {name: status for name, status in got.items() if status >= 300} == {}

    @contextmanager
    def denying(self, *patterns):
        file = self.server.folder / "denied"
        file.write_text(" ".join(patterns))
        try:
            yield
        finally:
            file.write_text("")

    def log_in(self):
        """The headers of a page of the server's own, after its login form."""
        with httpx2.Client(base_url=self.server.url, trust_env=False) as browser:
            xsrf = browser.get("login").cookies["_xsrf"]
            assert browser.post("login", data={"_xsrf": xsrf, "password": TOKEN}).is_redirect
            cookie = "; ".join(f"{name}={value}" for name, value in browser.cookies.items())
        return {"Cookie": cookie, "X-XSRFToken": xsrf, "Origin": self.server.url.rstrip("/")}


@pytest.fixture
def site(guarded, model):
    seen = len(guarded.log)
    yield Site(guarded, model)
    guarded.tidy()
    assert "xagent_jupyter/" not in guarded.log[seen:], guarded.log[seen:]


OWNER = {"Authorization": f"token {TOKEN}"}
EVERYTHING = operations()
FOR_PEOPLE = EVERYTHING - {"WS kernel"}


def needing(*actions):
    return {name for name in FOR_PEOPLE if ACTIONS[name] in actions}


def test_the_manual_says_who_may_use_every_route_and_socket():
    assert set(ACTIONS) == FOR_PEOPLE
    tags = {kind.__struct_config__.tag for kind in get_args(commands.Command)}
    assert {command["type"] for command in COMMANDS} == tags


def test_nothing_is_open_without_credentials_and_all_is_with_the_token(site):
    site.refuses(EVERYTHING, {})
    site.refuses(EVERYTHING, {"Authorization": "token wrong", "X-Kernel": "some-kernel:00"})
    # Anyone can make up a matching pair, so the XSRF check must not be all that stands there.
    site.refuses(EVERYTHING, {"Cookie": "_xsrf=abcd", "X-XSRFToken": "abcd"})
    site.refuses({"WS kernel"}, OWNER)
    site.allows(FOR_PEOPLE, OWNER)


def test_a_login_cookie_works_only_from_our_origin_and_changes_nothing_without_xsrf(site):
    page = site.log_in()
    for origin in FOREIGN, "null", page["Origin"].rpartition(":")[0] + ":1":
        site.refuses(EVERYTHING, page | {"Origin": origin}, statuses=(403, 404))
    site.refuses(EVERYTHING, page | {"Host": "elsewhere.invalid", "Origin": FOREIGN}, (400, 403))
    changing = {name for name in EVERYTHING if name.split()[0] not in ("GET", "WS")}
    site.refuses(changing, {"Cookie": page["Cookie"]})
    site.refuses(changing, page | {"X-XSRFToken": "abcd"})
    site.allows(FOR_PEOPLE, page)


def test_a_reader_may_watch_everything_and_change_nothing(site):
    denied = "write:*", "execute:*"
    site.refuses(needing("write", "execute"), OWNER, denied=denied)
    site.allows(needing("read"), OWNER, denied=denied)


@pytest.mark.parametrize(
    "right", ["read:xagent", "write:xagent", "execute:xagent", "execute:kernels"]
)
def test_each_right_opens_its_own_routes_and_no_others(site, right):
    closed = needing(right.partition(":")[0])
    site.refuses(closed, OWNER, denied=[right])
    site.allows(FOR_PEOPLE - closed, OWNER, denied=[right])


def answer_to(socket, command):
    socket.send(json.dumps(command))
    frames = iter(lambda: json.loads(socket.recv()), None)
    return next(frame for frame in frames if frame["type"] in ("ack", "error"))


@pytest.mark.parametrize("kind", ["events", "view"])
def test_a_socket_asks_the_authorizer_about_every_command(site, kind):
    task, made = site.waiting, site.made
    before = site.state()
    with closing(site.server.socket(f"{task.path}/{kind}")) as socket:
        for right in "execute:xagent", "execute:kernels":  # Taken away while it is open.
            with site.denying(right):
                assert {answer_to(socket, command).get("status") for command in COMMANDS} == {403}
                posted = [site.server.http.post(f"{task.path}/command", json=c) for c in COMMANDS]
                assert {response.status_code for response in posted} == {403}
        assert (site.state(), made.exists()) == (before, False)
        assert answer_to(socket, {"type": "decide", "ids": ["c1"], "allow": True})["type"] == "ack"
    task.wait("completed")
    assert made.exists()


def sockets_of(site, stack, headers):
    """One of each that people use, by the right that it takes."""
    paths = {"read": ["api/chat/feed", f"{site.done.path}/events", f"{site.waiting.path}/view"]}
    paths["execute"] = ["api/chat/page"]
    return {
        right: [
            stack.enter_context(
                closing(site.server.socket(path, header=headers, suppress_origin=True))
            )
            for path in paths[right]
        ]
        for right in paths
    }


@pytest.mark.parametrize("right", ["read:xagent", "execute:xagent", "execute:kernels"])
def test_an_idle_socket_ends_when_its_own_right_is_withdrawn(site, right):
    kernel = AsKernel(site.server, "mine")
    with ExitStack() as stack, closing(kernel.socket):
        callers = [sockets_of(site, stack, headers) for headers in (OWNER, site.log_in())]
        with site.denying(right):
            for sockets in callers:
                ending = sockets.pop(right.partition(":")[0])
                assert {access.close_code(socket) for socket in ending} == {4403}
            for (others,) in map(dict.values, callers):
                assert all(map(access.is_open, others))
            assert access.is_open(kernel.socket)


def test_a_socket_ends_when_the_authorizer_breaks(site):
    file = site.server.folder / "denied"
    with closing(site.server.socket("api/chat/feed")) as feed, site.denying():
        file.unlink()
        assert access.close_code(feed) == 4403
    assert "could not be checked: FileNotFoundError" in site.server.log


def test_logging_out_ends_that_browsers_sockets_and_no_others(site):
    page, other_page = site.log_in(), site.log_in()
    with ExitStack() as stack:
        mine, *others = (
            [*chain(*sockets_of(site, stack, headers).values())]
            for headers in (page, other_page, OWNER)
        )
        site.server.http.send(httpx2.Request("GET", f"{site.server.url}logout"))
        assert all(map(access.is_open, mine))

        # Jupyter gives the browser another login cookie when its user changes their profile.
        with httpx2.Client(base_url=site.server.url, trust_env=False) as browser:
            renamed = browser.patch("api/me", headers=page, json={"color": "red"})
            renamed.raise_for_status()
            browser.cookies["_xsrf"] = page["X-XSRFToken"]
            browser.get("logout").raise_for_status()
        assert {access.close_code(socket) for socket in mine} == {4401}
        assert all(map(access.is_open, chain(*others)))


def test_generated_requests_get_only_the_answers_that_the_openapi_file_allows(guarded, model):
    """`python -m benchmarks fuzz` is the long form of this."""
    seen, kernels = len(guarded.log), guarded.json("GET", "api/kernels")
    done = fuzz.run(guarded, model, "--seed=1", "--phases=fuzzing", "--max-examples=4")
    guarded.tidy()
    defaults = dict.fromkeys(commands.SettingsChange.__struct_fields__)
    guarded.json("PATCH", "api/chat/settings", json=defaults)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in guarded.log[seen:]
    assert len(guarded.json("GET", "api/kernels")) == len(kernels)


class AsKernel:
    """The kernel's socket, on the credential that the server would hand to a kernel."""

    def __init__(self, server, kernel_id):
        (file,) = (server.folder / "runtime").glob("xagent-*.json")
        door = link.Door(**json.loads(file.read_text()))
        self.headers = {"X-Kernel": door.address(kernel_id).credential}
        self.socket = server.socket(link.ROUTE, header=self.headers, suppress_origin=True)
        self.ask("hello", protocol=link.PROTOCOL, life="1", providers={}, secrets=[], tools=[])

    def ask(self, op, **fields):
        self.socket.send(json.dumps({"op": op, "ask": 1, **fields}))
        frames = iter(lambda: json.loads(self.socket.recv()), None)
        return next(frame for frame in frames if frame["type"] == "answer")

    def begin(self, **changes):
        fields = {"task": {"prompt": "Hi."}, "origin": {}, "cell": None, "last": None}
        return self.ask("begin", **fields | {"follow_up": False} | changes)


def test_a_kernels_credential_opens_only_its_socket_and_only_for_its_own_id(site):
    kernel = AsKernel(site.server, "mine")
    kernel.socket.close()
    site.refuses(FOR_PEOPLE, kernel.headers)
    site.refuses(EVERYTHING, {"Authorization": f"token {kernel.headers['X-Kernel']}"})
    site.refuses({"WS kernel"}, kernel.headers | {"Origin": FOREIGN})
    site.refuses({"WS kernel"}, {"X-Kernel": kernel.headers["X-Kernel"].replace("mine", "other")})


def test_the_server_holds_a_kernel_to_the_limits_too(guarded):
    kernel = AsKernel(guarded, "mine")
    kernel.ask("upload", name="grows.csv", data="")
    (staged,) = filter(Path.is_file, guarded.data.glob("staging/**/*"))
    os.truncate(staged, limits.UPLOAD_BYTES - 1)
    assert "error" not in kernel.ask("upload", name=None, data="eA==")
    assert "over 200 MiB" in kernel.ask("upload", name=None, data="eA==")["error"]
    assert not staged.exists()
    kernel.socket.sock.sendall(b"\x81\xff" + (limits.KERNEL_FRAME_BYTES + 1).to_bytes(8))
    assert int.from_bytes(kernel.socket.recv_frame().data[:2]) == 1009
    kernel.socket.close()


def test_a_kernels_credential_is_good_for_that_kernels_tasks_only(site):
    neighbour = site.server.kernel("neighbour.ipynb")
    theirs = site.server.task(kernel_id=neighbour.id)
    before = theirs.wait("completed"), site.waiting.get()
    assert before[0]["notebook"] == "neighbour.ipynb"
    kernel = AsKernel(site.server, "mine")
    own = kernel.begin()["result"]["task_id"]
    values = {
        "command": COMMANDS[-1],
        "first_turn": 1,
        "streaming": False,
        "turn": 1,
        "changes": [],
    }
    ops = {r.__struct_config__.tag: r.__struct_fields__ for r in get_args(messages.ToServer)}
    ops = {op: set(fields) for op, fields in ops.items() if "task_id" in fields}
    del ops["unwatch"]  # It drops only what this socket itself watches.
    assert {"command", "watch", "record", "attach"} <= ops.keys()
    for op, parameters in ops.items():
        fields = {name: values[name] for name in parameters - {"ask", "task_id"}}
        for task in theirs, site.waiting:
            assert "another kernel" in kernel.ask(op, task_id=task.id, **fields)["error"], op
        assert "error" not in kernel.ask(op, task_id=own, **fields), op

    assert "another kernel" in kernel.begin(follow_up=True, last=theirs.id)["error"]
    claim = {"notebook": "neighbour.ipynb", "kernel_id": neighbour.id}
    assert "error" in kernel.begin(follow_up=True, origin=claim)
    begun = kernel.begin(origin=claim)["result"]["task_id"]
    assert site.server.json("GET", f"api/chat/task/{begun}")["notebook"] is None
    assert (theirs.get(), site.waiting.get()) == before
    kernel.socket.close()
    neighbour.close()
