"""A real JupyterHub with two users."""

import re
from contextlib import closing
from pathlib import Path

import pytest
import websocket
import yaml
from support import access
from support.hub import Hub
from support.scripted import python, say

import xagent_jupyter

API = yaml.safe_load((Path(xagent_jupyter.__file__).parent / "server/openapi.yaml").read_text())
METHODS = {"get", "post", "put", "patch", "delete"}
CREDENTIAL = "__import__('xagent_jupyter').kernel.session.current().address.credential"


@pytest.fixture(scope="module")
def users(model_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    # Without JupyterLab's own extensions, which only slow the start.
    names = "jupyterlab", "notebook", "notebook_shim", "jupyter_lsp", "jupyter_server_terminals"
    arguments = [f"--ServerApp.jpserver_extensions={name}=False" for name in names]
    with Hub(folder, model_server.environment, [*arguments, access.checked_often(folder)]) as hub:
        yield hub.users("one", "two")


def test_each_user_has_their_own_tasks_and_is_refused_the_others(model, users):
    model.respond = lambda request: say("Set.") if request.results else python("z = mine")
    kernels = [user.kernel() for user in users]
    runs = [
        kernel.agent(f"mine = {number}\n%load_ext xagent_jupyter\n%xagent Set z.")
        for number, kernel in enumerate(kernels)
    ]
    for user, other, (_, task) in zip(users, users[::-1], runs, strict=True):
        task.wait("waiting_for_user")
        assert [own.id for own in user.tasks()] == [task.id]
        assert other.http.get(task.path).status_code == 404
        theirs = {"Authorization": f"token {other.token}"}
        for route, operations in API["paths"].items():
            path = re.sub(r"\{\w+\}", task.id, route).lstrip("/")
            for method in METHODS & operations.keys():
                body = {"type": "decide", "ids": ["c1"], "allow": True}
                answer = user.http.request(method, path, headers=theirs, json=body)
                assert answer.status_code == 403, (method, route)
        for path in f"{task.path}/view", f"{task.path}/events", "api/chat/feed":
            user.socket(path).close()
            with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
                user.socket(path, header=theirs)
        assert task.statuses() == ["pending_approval"]

    for number, (cell, task) in enumerate(runs):
        task.decide()
        assert cell.wait().status == "ok"
        assert kernels[number].value("z") == number
        user, other = users[number], users[1 - number]
        assert (user.root / ".local/share/jupyter/xagent/workspaces" / task.id).is_dir()
        header = {"X-Kernel": kernels[number].value(CREDENTIAL)}
        user.socket("api/chat/kernel", header=header, suppress_origin=True).close()
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            other.socket("api/chat/kernel", header=header, suppress_origin=True)
    assert "xagent_jupyter/" not in users[0].log


@pytest.mark.parametrize("place", ["hub/logout", "user/one/logout"])
def test_logging_out_ends_that_browsers_socket_for_good(model, users, place):
    user, model.respond = users[0], lambda request: say("Hi.")

    def hears_of_a_new_task(feed):
        task = user.task()
        task.wait("completed")
        heard = any(task.id in frame for frame in iter(feed.recv, ""))
        user.json("DELETE", task.path)
        return heard

    with user.browser() as browser, closing(user.socket("api/chat/feed")) as program:
        cookies = browser.build_request("GET", user.url).headers["Cookie"]
        header = {"Cookie": cookies, "Sec-Fetch-Mode": "websocket"}
        with closing(user.socket("api/chat/feed", header=header)) as feed:
            assert hears_of_a_new_task(feed)
            browser.get(place).raise_for_status()
            assert access.announced_code(feed) == 4403  # This proxy passes no closing on.
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            user.socket("api/chat/feed", header=header)
        assert hears_of_a_new_task(program)
