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
from tornado.ioloop import PeriodicCallback
from tornado.websocket import WebSocketClosedError

from ...engine.runner import Runner
from ...protocol import commands, limits
from ...protocol import events as e
from ...protocol.chat import ToolSpec
from ...protocol.errors import Conflict, Forbidden, Refusal
from ...protocol.kernel import link
from ...protocol.kernel.jobs import Result, Scene
from ...protocol.outputs import Output
from ...sharing import record
from ...store.workspace import Workspace, check_name
from ...tools.python import notebook_tool
from ..routes.base import USER, parse
from ..routes.sockets import Socket
from ..tasks import cells
from . import mirror
from .link import Link
from .watches import Watches

MISMATCH = "The kernel and the server have different versions of xagent-jupyter."


class KernelSocket(Socket):
    _link: Link | None = None
    # A kernel that holds the GIL answers no ping, and is not dead.
    ping_interval = 0

    @property
    def max_message_size(self) -> int:
        return limits.KERNEL_FRAME_BYTES

    @allow_unauthenticated  # A kernel has a credential of its own in place of the user's.
    async def get(self) -> None:
        name = self.settings["xagent"].door.admit(self.request.headers.get("X-Kernel", "")) or ""
        self._kernel_id: str = name.removeprefix(link.REMOTE)
        self._remote = name != self._kernel_id
        # A credential that has left this machine ends with its kernel.
        expired = self._remote and self._kernel_id not in self.kernel_manager
        if not name or expired or "Origin" in self.request.headers:
            raise Forbidden("This socket is for kernels.")
        self._files: list[tuple[str, Path]] = []
        self._begun: str | None = None
        self._beats = PeriodicCallback(self._beat, link.BEAT_SECONDS * 1000)
        await super().get()

    def open(self, *args: str, **kwargs: str) -> None:
        self.set_nodelay(True)

    async def on_message(self, message: str | bytes) -> None:
        frame = parse(message, dict[str, Any])
        answer = {"type": "answer", "ask": frame.pop("ask", None)}
        try:
            if not (op := getattr(self, f"op_{frame.pop('op', '')}", None)):
                raise Conflict(MISMATCH)
            answer["result"] = await ensure_async(op(**frame))
        except (Refusal, OSError, msgspec.ValidationError) as error:
            answer["error"] = str(error)
        if answer["ask"] is not None:
            self._tell(answer)

    def _tell(self, frame: dict[str, Any]) -> None:
        with suppress(WebSocketClosedError):
            self.send(frame)

    def _beat(self) -> None:
        """Proxies drop a quiet socket, and a gateway culls a quiet kernel."""
        self._tell({"type": "beat", "needed": self._kernels.needed(self._kernel_id)})

    def on_close(self) -> None:
        self._beats.stop()
        self.op_forget()
        if self._link:
            if self._kernels.links.get(self._kernel_id) is self._link:
                del self._kernels.links[self._kernel_id]
            self._link.lose()
            self._staged.unlink(missing_ok=True)
            self._watches.close()

    @property
    def link(self) -> Link:
        assert self._link, "`hello` comes first"
        return self._link

    def _own(self, task_id: str) -> Runner:
        return self.service.of_kernel(task_id, self._kernel_id)

    def op_hello(self, protocol: int, life: str, **offerings: Any) -> None:
        if protocol != link.PROTOCOL:
            raise Conflict(MISMATCH)
        self._kernels = self.service.kernels
        self._watches = Watches(self.service, self._kernel_id, self.send)
        self._staged = self.service.staging_file()
        signal = partial(self._kernels.signal, self._kernel_id)
        process = self._kernels.process(self._kernel_id)
        self._link = Link(life, self._tell, signal, self.close, process)
        self._kernels.links[self._kernel_id] = self._link
        if self._remote:
            self.service.masker.learn([self.request.headers["X-Kernel"].rpartition(":")[2]])
            self._beats.start()
        self.op_offer(**offerings)

    def op_offer(self, providers: dict[str, str], secrets: list[str], tools: Any) -> None:
        self.service.masker.learn(secrets, "kernel")
        self.link.environment = providers
        self.link.tools = [notebook_tool(spec) for spec in msgspec.convert(tools, list[ToolSpec])]

    def op_scene(self, scene: Any) -> None:
        self.link.set_scene(msgspec.convert(scene, Scene))

    async def op_begin(self, origin: dict[str, Any], **fields: Any) -> dict[str, Any]:
        """With the files that have been uploaded since the last `forget`."""
        # Only the sessions say which notebook a kernel has, and a remote one has no paths here.
        trusted = ["asks", "cell_id"] + ["folder"] * (not self._remote)
        fields["origin"] = {name: origin[name] for name in trusted if name in origin}
        fields["origin"]["kernel_id"] = self._kernel_id
        if self._remote and fields["cell"]:
            fields["cell"]["file"] = None
        try:
            runner = await cells.begin(
                self.service, msgspec.convert(fields, cells.Asked), self._files
            )
        except cells.UnreadableRecord as error:
            return {"refused": str(error), "kept": error.data}
        finally:
            self.op_forget()
        self._begun = runner.task.id
        return {"task_id": runner.task.id, "first_turn": runner.task.turn}

    def op_abort(self) -> None:
        """The cell was interrupted, perhaps before it had learnt its task's id."""
        if self._begun and not (runner := self.service.runner(self._begun)).task.outcome:
            runner.command(commands.Stop(), USER)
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
            size = file.tell() + file.write(b64decode(data))
        try:
            commands.check_upload(size)
        except Refusal:
            self.op_forget()
            raise

    def op_attach(self, task_id: str) -> None:
        self._own(task_id)
        for name, path in self._files:
            self.service.attach(task_id, name, path)
        self.op_forget()

    async def op_command(self, task_id: str, command: Any) -> None:
        self._own(task_id)
        await self.service.command(task_id, msgspec.convert(command, commands.Command), USER)
        self._watches.catch_up(task_id)

    def op_watch(self, task_id: str, first_turn: int, streaming: bool) -> None:
        self._own(task_id)
        self._watches.add(task_id, first_turn, streaming)

    def op_unwatch(self, task_id: str, first_turn: int) -> None:
        self._watches.remove(task_id, first_turn)

    def op_block(self, task_id: str) -> None:
        runner = self._own(task_id)
        if not runner.task.settled:
            runner.record(e.Awaited(True))
        self._watches.catch_up(task_id)

    def op_record(self, task_id: str, first_turn: int) -> dict[str, Any]:
        return record.bundle(self._own(task_id).task, first_turn)

    async def op_claim(self, job: int) -> bool:
        return await self.link.claim(job)

    def op_output(self, job: int, outputs: Any) -> None:
        if running := self.link.open_job(job):
            running.show(msgspec.convert(outputs, list[Output]))

    def op_done(self, job: int, result: Any) -> None:
        if running := self.link.open_job(job):
            running.result.set_result(msgspec.convert(result, Result))

    def op_interrupted(self, job: int) -> bool:
        """Whether the user interrupted a job, and not we. If so, that is Stop now."""
        if running := self.link.open_job(job):
            self._kernels.interrupted(running)
        return running is None or running.by_user

    # A remote kernel's copy of the workspace, which it may touch only during a job of that task.

    def _workspace(self, job: int) -> Workspace:
        running = self.link.open_job(job)
        if not (running and running.claimed):
            raise Conflict("The call has ended.")
        return self.service.workspace(self.service.runner(running.task_id).task)

    def op_workspace(self, job: int) -> str:
        return str(self._workspace(job).root)

    async def op_files(self, job: int) -> dict[str, str]:
        return await asyncio.to_thread(mirror.listing, self._workspace(job))

    async def op_fetch(self, job: int, name: str, offset: int) -> str:
        return await asyncio.to_thread(mirror.read, self._workspace(job), name, offset)

    async def op_stage(self, job: int, name: str, offset: int, data: str) -> None:
        workspace = self._workspace(job)
        await asyncio.to_thread(mirror.receive, workspace, name, self._staged, offset, data)

    async def op_store(self, job: int, name: str) -> str:
        return await asyncio.to_thread(mirror.store, self._workspace(job), name, self._staged)

    async def op_remove(self, job: int, name: str) -> None:
        await asyncio.to_thread(mirror.remove, self._workspace(job), name)


ROUTES: list[tuple[Any, ...]] = [(f"/{link.ROUTE}", KernelSocket)]
