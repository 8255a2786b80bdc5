"""The sockets on which people follow a task: its events, or its view."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from jupyter_server.auth.decorator import authorized, ws_authenticated
from tornado.websocket import WebSocketClosedError

from ...engine.runner import Runner
from ...protocol import commands, view
from ...protocol.errors import Refusal
from ...protocol.task import Call, Reply
from ...protocol.throttle import Throttle
from .base import parse, rendered
from .revocation import Socket

FRAME_SECONDS = 0.04
EVENTS_AT_ONCE = 16  # This is all the backlog that a client of the events can have.
_frames = Throttle(8)


async def follow(runner: Runner, send_news: Callable[[], Awaitable[bool]]) -> None:
    """Call `send_news` after each change, but no faster than a viewer can read.

    A viewer is only a position in the task, so one that stops reading costs no memory and holds
    no one up. `send_news` says whether to let a frame's time pass before the next.
    """
    changed = asyncio.Event()
    runner.watchers.add(changed.set)
    try:
        with suppress(WebSocketClosedError):
            while not runner.deleted:
                await _frames.wait()
                changed.clear()
                if await send_news():
                    await asyncio.sleep(FRAME_SECONDS)
                await changed.wait()
    finally:
        runner.watchers.discard(changed.set)


class TaskSocket(Socket):
    _following: asyncio.Task[None] | None = None

    @ws_authenticated
    @authorized
    async def get(self, task_id: str) -> None:
        self.runner = await self.service.tasks.load(task_id)
        self.tick = 0
        self.read_position()
        await super().get(task_id)

    def read_position(self) -> None:
        raise NotImplementedError

    async def send_news(self) -> bool:
        raise NotImplementedError

    def open(self, *args: str, **kwargs: str) -> None:
        super().open(*args, **kwargs)
        self.set_nodelay(True)
        self._following = asyncio.create_task(follow(self.runner, self.send_news))
        self._following.add_done_callback(lambda _: self.close())

    def on_close(self) -> None:
        if self._following:
            self._following.cancel()

    async def on_message(self, message: str | bytes) -> None:
        try:
            await self.check_control()
            command = parse(message, commands.Command)
            task = await self.service.actions.command(self.runner.task.id, command, self.user)
            answer = {"type": "ack"} | view.status(task)
        except Refusal as error:
            answer = {"type": "error", "status": error.status, "message": str(error)}
        with suppress(WebSocketClosedError):
            await self.send(answer)  # Waiting here stops us reading from a peer that reads nothing.


class ViewSocket(TaskSocket):
    def read_position(self) -> None:
        self._first_turn = self.number("first_turn", 1)

    async def send_news(self) -> bool:
        task = self.runner.task
        render = partial(view.patch, task, self.tick, self._first_turn)
        patch = render() if self.tick else await rendered(task, render)
        self.tick = task.tick
        await self.send({"type": "view", "view": patch, "now": time.time()})
        return True


class EventSocket(TaskSocket):
    """Sends the log's numbered events, and what streams between them, which has no number."""

    def read_position(self) -> None:
        self._seq = self.number("after", 0)
        if self._seq > self.runner.task.seq:
            raise Refusal(f"The task has only {self.runner.task.seq} events.")
        self._sent: dict[Reply, dict[str, str]] = {}

    async def send_news(self) -> bool:
        task = self.runner.task
        while self._seq < task.seq:
            events = self.service.tasks.log.read(task.id, self._seq, limit=EVENTS_AT_ONCE)
            if not events:
                return False
            self._seq += len(events)
            await asyncio.gather(*map(self.write_message, events))
        entities, self.tick = list(task.touched(self.tick)), task.tick
        self._sent = {reply: sent for reply, sent in self._sent.items() if reply.streaming}
        stamp = {"turn": task.turn, "version": task.version}
        frames = [frame | stamp for entity in entities if (frame := self._streamed(entity))]
        await asyncio.gather(*map(self.send, frames))
        return bool(frames)

    def _streamed(self, entity: object) -> dict[str, Any] | None:
        if isinstance(entity, Call) and entity.open and entity.outputs:
            outputs = view.row(self.runner.task, entity)["outputs"]
            return {"type": "output", "id": entity.id, "outputs": outputs}
        if not (isinstance(entity, Reply) and entity.streaming):
            return None
        now = {"text": entity.text, "reasoning": entity.reasoning}
        old = self._sent.get(entity, dict.fromkeys(now, ""))
        self._sent[entity] = now
        restart = not all(now[name].startswith(old[name]) for name in now)
        new = now if restart else {name: now[name][len(old[name]) :] for name in now}
        progress = view.row(self.runner.task, entity)["progress"]
        if not (restart or progress or any(new.values())):
            return None
        return {
            "type": "delta",
            "lane": entity.lane,
            "restart": restart,
            "progress": progress,
        } | new
