"""The socket that a kernel opens to start tasks, follow them, and take jobs.

A frame from the kernel names an `op`, which is the `op_` method that takes its other fields. One
that has an `ask` number is answered under that number.
"""

import asyncio
from base64 import b64decode
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import allow_unauthenticated
from tornado.websocket import WebSocketClosedError

from ..engine.runner import Runner
from ..protocol import commands, link, view
from ..protocol import events as e
from ..protocol.chat import ToolSpec
from ..protocol.errors import Conflict, Forbidden, Refusal
from ..protocol.jobs import Result, Scene
from ..protocol.outputs import Output
from ..sharing import record
from ..store.workspace import check_name
from ..tools.python import notebook_tool
from . import cells
from .base import parse
from .link import Link
from .sockets import Socket, follow

USER = "the user"


class KernelSocket(Socket):
    _link: Link | None = None
    # A kernel that holds the GIL answers no ping, and is not dead.
    ping_interval = 0

    @property
    def max_message_size(self) -> int:
        return 256 * 2**20

    @allow_unauthenticated  # A kernel has a credential of its own in place of the user's.
    async def get(self) -> None:
        kernel_id = self.settings["xagent"].door.admit(self.request.headers.get("X-Kernel", ""))
        if kernel_id is None or "Origin" in self.request.headers:
            raise Forbidden("This socket is for kernels.")
        self._kernel_id: str = kernel_id
        self._watches: dict[tuple[str, int], Watch] = {}
        self._files: list[tuple[str, Path]] = []
        self._begun: Runner | None = None
        await super().get()

    def open(self, *args: str, **kwargs: str) -> None:
        self.set_nodelay(True)

    async def on_message(self, message: str | bytes) -> None:
        frame = parse(message, dict[str, Any])
        answer = {"type": "answer", "ask": frame.pop("ask", None)}
        try:
            answer["result"] = await ensure_async(getattr(self, f"op_{frame.pop('op')}")(**frame))
        except (Refusal, msgspec.ValidationError) as error:
            answer["error"] = str(error)
        if answer["ask"] is not None:
            self._tell(answer)

    def _tell(self, frame: dict[str, Any]) -> None:
        with suppress(WebSocketClosedError):
            self.send(frame)

    def on_close(self) -> None:
        self.op_forget()
        if self._link:
            if self._kernels.links.get(self._kernel_id) is self._link:
                del self._kernels.links[self._kernel_id]
            self._link.close()
        for watch in self._watches.values():
            watch.following.cancel()
            if watch.runner.task.blocking and not watch.runner.deleted:
                watch.runner.record(e.Awaited(False))

    @property
    def link(self) -> Link:
        assert self._link, "`hello` comes first"
        return self._link

    def _own(self, task_id: str) -> Runner:
        runner = self.service.controlled(task_id)
        if runner.task.origin.kernel_id != self._kernel_id:
            raise Forbidden("That task belongs to another kernel.")
        return runner

    def op_hello(self, protocol: int, life: str, **offerings: Any) -> None:
        if protocol != link.PROTOCOL:
            raise Conflict("The kernel and the server have different versions of xagent-jupyter.")
        self._kernels = self.service.kernels
        self._link = Link(life, self._tell, partial(self._kernels.signal, self._kernel_id))
        self._kernels.links[self._kernel_id] = self._link
        self.op_offer(**offerings)

    def op_offer(self, providers: dict[str, str], secrets: list[str], tools: Any) -> None:
        self.service.masker.learn(secrets)
        self.link.environment = providers
        self.link.tools = [notebook_tool(spec) for spec in msgspec.convert(tools, list[ToolSpec])]

    def op_scene(self, scene: Any) -> None:
        self.link.set_scene(msgspec.convert(scene, Scene))

    async def op_begin(self, origin: dict[str, Any], **fields: Any) -> dict[str, Any]:
        """With the files that have been uploaded since the last `forget`."""
        fields["origin"] = origin | {"kernel_id": self._kernel_id}
        try:
            runner = await cells.begin(
                self.service, msgspec.convert(fields, cells.Asked), self._files
            )
        except cells.UnreadableRecord as error:
            return {"refused": str(error), "kept": error.data}
        finally:
            self.op_forget()
        self._begun = runner
        return {"task_id": runner.task.id, "first_turn": runner.task.turn}

    def op_abort(self) -> None:
        """The cell was interrupted, perhaps before it had learnt its task's id."""
        if self._begun and not self._begun.task.outcome:
            self._begun.command(commands.Stop(), USER)
        self.op_forget()

    def op_forget(self) -> None:
        for _, path in self._files:
            path.unlink(missing_ok=True)
        self._files, self._begun = [], None

    def op_upload(self, name: str | None, data: str) -> None:
        """A name begins a file, and no name goes on with it."""
        if name is not None:
            self._files.append((check_name(name), self.service.staging_file()))
        with self._files[-1][1].open("ab") as file:
            file.write(b64decode(data))

    def op_attach(self, task_id: str) -> None:
        self._own(task_id)
        for name, path in self._files:
            self.service.attach(task_id, name, path)
        self.op_forget()

    async def op_command(self, task_id: str, command: Any) -> None:
        self._own(task_id)
        await self.service.command(task_id, msgspec.convert(command, commands.Command), USER)
        self._catch_up(task_id)

    def op_watch(self, task_id: str, first_turn: int, streaming: bool) -> None:
        if (task_id, first_turn) not in self._watches:
            watch = Watch(self, self._own(task_id), first_turn, streaming)
            self._watches[task_id, first_turn] = watch
        self._catch_up(task_id)

    def op_block(self, task_id: str) -> None:
        runner = self._own(task_id)
        if not runner.task.settled:
            runner.record(e.Awaited(True))
        self._catch_up(task_id)

    def op_record(self, task_id: str, first_turn: int) -> dict[str, Any]:
        return record.bundle(self._own(task_id).task, first_turn)

    def _catch_up(self, task_id: str) -> None:
        """So that the kernel knows a request's effect by the time that it has the answer."""
        for watch in self._watches.values():
            if watch.runner.task.id == task_id:
                watch.send()

    def op_claim(self, job: int) -> bool:
        return self.link.claim(job)

    def op_output(self, job: int, outputs: Any) -> None:
        if job in self.link.jobs:
            self.link.jobs[job].show(msgspec.convert(outputs, list[Output]))

    def op_done(self, job: int, result: Any) -> None:
        if job in self.link.jobs:
            self.link.jobs[job].result.set_result(msgspec.convert(result, Result))

    def op_interrupted(self, job: int) -> bool:
        """Whether the user interrupted a job, and not we. If so, that is Stop now."""
        running = self.link.jobs.get(job)
        if running and not (running.interrupted or running.by_user):
            running.by_user = True
            with suppress(Conflict):
                self.service.runner(running.task_id).command(commands.Stop(), USER)
        return running is None or running.by_user


class Watch:
    """Keeps a kernel's handle up to date: with the status, or with every change if `streaming`."""

    def __init__(self, socket: Socket, runner: Runner, first_turn: int, streaming: bool) -> None:
        self.runner = runner
        self._socket, self._first_turn, self._streaming = socket, first_turn, streaming
        self._tick = 0
        self._status: object = None
        self.following = asyncio.create_task(follow(runner, self._send_news))

    async def _send_news(self) -> bool:
        if sent := self.send():
            await sent
        return self._streaming and sent is not None

    def send(self) -> "asyncio.Future[None] | None":
        task = self.runner.task
        status = task.version, task.blocking, task.approvals, list(task.questions)
        if status == self._status and not (self._streaming and task.tick > self._tick):
            return None
        since, self._tick, self._status = self._tick, task.tick, status
        frame: dict[str, Any] = {
            "type": "update",
            "first_turn": self._first_turn,
            "head": view.head(task) | {"continued": view.continued(task, self._first_turn)},
            "runs": [view.row(task, run) for run in task.runs[self._first_turn - 1 :]],
            "approvals": [view.row(task, call) for call in task.approvals],
        }
        if self._streaming:
            frame["patch"] = view.patch(task, since, self._first_turn)
        return self._socket.send(frame)


ROUTES: list[tuple[Any, ...]] = [(f"/{link.ROUTE}", KernelSocket)]
