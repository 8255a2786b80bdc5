"""Keeps a kernel's handles up to date with their tasks."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from tornado.websocket import WebSocketClosedError

from ...engine.runner import Runner
from ...protocol import events as e
from ...protocol import view
from ...protocol.errors import NotFound, Refusal
from ...protocol.kernel import messages as m
from ..routes.sockets import follow
from ..tasks.manager import TaskManager

Send = Callable[[m.Update], "asyncio.Future[None]"]


class Watches:
    """Only the id of a task at rest is held here, so that the task can be dropped from memory."""

    def __init__(self, tasks: TaskManager, kernel_id: str, send: Send) -> None:
        self._tasks, self._kernel_id, self._send = tasks, kernel_id, send
        # This maps a task's id and a first turn to whether that watch streams.
        self._wanted: dict[str, dict[int, bool]] = {}
        self._awake: dict[tuple[str, int], _Watch] = {}
        tasks.listeners.add(self._changed)

    def add(self, task_id: str, first_turn: int, streaming: bool) -> None:
        self._wanted.setdefault(task_id, {})[first_turn] = streaming
        self.catch_up(task_id)

    def remove(self, task_id: str, first_turn: int) -> None:
        turns = self._wanted.pop(task_id, {})
        turns.pop(first_turn, None)
        if turns:
            self._wanted[task_id] = turns
        self._sleep((task_id, first_turn))

    def catch_up(self, task_id: str) -> None:
        """Send updates now, so that the kernel sees a request's effect before its answer."""
        for first_turn, streaming in self._wanted.get(task_id, {}).items():
            key = task_id, first_turn
            if key not in self._awake:
                runner, sleep = self._tasks.runner(task_id), partial(self._sleep, key)
                self._awake[key] = _Watch(runner, first_turn, streaming, self._send, sleep)
            self._awake[key].send()

    def close(self) -> None:
        self._tasks.listeners.discard(self._changed)
        self._wanted.clear()
        for key, watch in list(self._awake.items()):
            self._sleep(key)
            task = watch.runner.task
            # If it has been continued in another kernel, the cell that waits is that one's.
            if task.blocking and task.origin.kernel_id == self._kernel_id:
                with suppress(Refusal):  # The task has been deleted.
                    watch.runner.record(e.Awaited(False))

    def _sleep(self, key: tuple[str, int]) -> None:
        if watch := self._awake.pop(key, None):
            watch.following.cancel()

    def _changed(self, task_id: str) -> None:
        if task_id in self._wanted:  # Waking is put off, since the event is still being recorded.
            asyncio.get_running_loop().call_soon(self._wake, task_id)

    def _wake(self, task_id: str) -> None:
        try:
            with suppress(WebSocketClosedError):
                self.catch_up(task_id)
        except NotFound:
            for first_turn in list(self._wanted[task_id]):
                self.remove(task_id, first_turn)


class _Watch:
    """Sends a task's status, or every change if `streaming`, until the task comes to rest."""

    def __init__(
        self,
        runner: Runner,
        first_turn: int,
        streaming: bool,
        send: Send,
        sleep: Callable[[], None],
    ) -> None:
        self.runner = runner
        self._first_turn, self._streaming = first_turn, streaming
        self._send, self._sleep = send, sleep
        self._tick = 0
        self._status: object = None
        self.following = asyncio.create_task(follow(runner, self._send_news))

    async def _send_news(self) -> bool:
        sent = self.send()
        if not self.runner.task.live:
            self._sleep()
        elif sent:
            await sent
        return self._streaming and sent is not None

    def send(self) -> "asyncio.Future[None] | None":
        task = self.runner.task
        status = task.version, task.blocking, task.approvals, list(task.questions)
        if status == self._status and not (self._streaming and task.tick > self._tick):
            return None
        since, self._tick, self._status = self._tick, task.tick, status
        turn = self._first_turn
        head = view.head(task) | {"continued": view.continued(task, turn)}
        runs = [view.row(task, run) for run in task.runs[turn - 1 :]]
        approvals = [view.row(task, call) for call in task.approvals]
        patch = view.patch(task, since, turn) if self._streaming else None
        return self._send(m.Update(turn, head, runs, approvals, patch))
