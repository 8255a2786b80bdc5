"""100 tasks stream at once, each with a viewer, while Jupyter's /api/status is timed.

Each makes three replies of 200 chunks, at 40 chunks a second, and reads a file between them."""

import asyncio
import json
import tempfile
import threading
import time
from contextlib import closing
from functools import partial

from support.scripted import Handler, ScriptedModel, call, say
from support.server import TOKEN, Server
from tornado.httpclient import HTTPRequest
from tornado.websocket import websocket_connect

from .probe import probing

TASKS, REPLIES, CHUNKS, CHUNKS_A_SECOND = 100, 3, 200, 40
TEXT = "".join(f" w{number:05}" for number in range(CHUNKS)).strip()  # A chunk has 7 characters.


class Paced(Handler):
    def emit(self, data):
        time.sleep(1 / CHUNKS_A_SECOND)
        super().emit(data)


def respond(request, together):
    if not (done := len(request.results)):
        together.wait(120)
    return say(TEXT) + call("read_file", path=f"{done}.txt") if done < REPLIES - 1 else say(TEXT)


async def frames(server, path):
    url = server.url.replace("http", "ws", 1) + path
    request = HTTPRequest(url, headers={"Authorization": f"token {TOKEN}"})
    with closing(await websocket_connect(request)) as socket:
        while True:
            yield json.loads(await socket.read_message())


async def events(server, task):
    """The replies that a client of the API has, and the last event. None may be left out."""
    texts, seq = [], 0
    async for frame in frames(server, f"{task.path}/events"):
        if "seq" in frame:
            seq += 1
            assert frame["seq"] == seq
            texts += [frame["parts"][0]["text"]] if frame["type"] == "replied" else []
            if frame.get("state") == "completed":
                return texts, seq
    raise AssertionError


async def cards(server, task):
    """The same, as a card has them."""
    texts = {}
    async for frame in frames(server, f"{task.path}/view"):
        texts |= {reply["id"]: reply["text"] for reply in frame["view"]["replies"]}
        if frame["view"]["head"]["state"] == "completed":
            return list(texts.values()), frame["view"]["head"]["seq"]
    raise AssertionError


async def crowd(server, model, viewer, size):
    model.respond = partial(respond, together=threading.Barrier(size))
    tasks, viewers = [], []
    for _ in range(size):
        tasks.append(await asyncio.to_thread(server.task))
        viewers.append(asyncio.create_task(viewer(server, tasks[-1])))
    seen = await asyncio.wait_for(asyncio.gather(*viewers), 300)
    assert seen == [([TEXT] * REPLIES, task.get()["seq"]) for task in tasks]


def main():
    model = ScriptedModel(Paced)
    with tempfile.TemporaryDirectory() as folder, Server(folder, model.environment) as server:
        for number in range(REPLIES):
            (server.root / f"{number}.txt").write_text("some words of text\n" * 50)
        with probing(server) as timings:
            asyncio.run(crowd(server, model, cards, 1))
        print(f"  a new server's first task: {timings}")
        for viewer in cards, events:
            with probing(server) as timings:
                asyncio.run(crowd(server, model, viewer, TASKS))
            print(f"  {TASKS} at once, viewed as {viewer.__name__}, none lost: {timings}")


if __name__ == "__main__":
    main()
