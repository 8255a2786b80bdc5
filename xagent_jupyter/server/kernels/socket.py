"""The socket that a kernel opens to start tasks, watch them, and take jobs."""

import asyncio
from functools import partial
from pathlib import Path

import msgspec
from jupyter_server.auth.decorator import allow_unauthenticated
from tornado.ioloop import PeriodicCallback

from ...protocol import commands, limits
from ...protocol import events as e
from ...protocol.errors import Conflict, Forbidden, Refusal
from ...protocol.kernel import link
from ...protocol.kernel import messages as m
from ...sharing import record
from ...store.workspace import check_name
from ...tools.python import notebook_tool
from .. import USER
from ..routes.base import parse
from ..routes.revocation import Socket
from . import mirror
from .link import CellTask, Link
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
        try:
            frame = parse(message, m.Json)
        except Refusal:
            self.close(1007, "A frame must be a JSON object.")
            return
        result, problem = None, None
        try:
            # This comes first, since another version's `Hello` may have other fields.
            if frame.get("protocol", link.PROTOCOL) != link.PROTOCOL:
                raise Conflict(MISMATCH)
            result = await self._serve(msgspec.convert(frame, m.ToServer))
        except (Refusal, OSError, msgspec.ValidationError) as error:
            problem = str(error)
        if isinstance(number := frame.get("ask"), int):
            self.tell(m.Answer(number, result, problem))

    def _beat(self) -> None:
        """Proxies drop a quiet socket, and a gateway culls a quiet kernel."""
        self.tell(m.Beat(self._kernels.needed(self._kernel_id)))

    def on_close(self) -> None:
        self._beats.stop()
        self._forget()
        if self._link:
            if self._kernels.links.get(self._kernel_id) is self._link:
                del self._kernels.links[self._kernel_id]
            self._link.lose()
            self._staged.unlink(missing_ok=True)
            self._watches.close()

    async def _serve(self, request: m.ToServer) -> object:
        if isinstance(request, m.Hello) != (self._link is None):
            raise Conflict("A kernel says hello once, before anything else.")
        if isinstance(request, m.Hello):
            self._open_link(request.life)
        assert self._link
        if isinstance(request, m.Share):
            self.service.masker.learn(request.secrets, "kernel")
            self._link.environment = request.providers
            self._link.tools = [notebook_tool(spec) for spec in request.tools]
        elif isinstance(request, m.Unwatch):
            self._watches.remove(request.task_id, request.first_turn)
        elif isinstance(request, m.AboutStart):
            return await self._serve_start(self._link, request)
        elif isinstance(request, m.AboutTask):
            return await self._serve_task(request)
        elif isinstance(request, m.AboutJob):
            return await self._serve_job(self._link, request)
        else:
            # A kernel may touch a workspace only while it runs a job of that task.
            job = self._link.open_job(request.job)
            if not (job and job.claimed):
                raise Conflict("The call has ended.")
            workspace = self.service.folder.workspace(self.service.tasks.runner(job.task_id).task)
            return await asyncio.to_thread(mirror.serve, request, workspace, self._staged)
        return None

    def _open_link(self, life: str) -> None:
        self._kernels = self.service.kernels
        self._watches = Watches(self.service.tasks, self._kernel_id, self.send)
        self._staged = self.service.folder.staging_file()
        signal = partial(self._kernels.signal, self._kernel_id)
        process = self._kernels.process(self._kernel_id)
        self._link = Link(life, self.tell, signal, self.close, process)
        self._kernels.links[self._kernel_id] = self._link
        if self._remote:
            self.service.masker.learn([self.request.headers["X-Kernel"].rpartition(":")[2]])
            self._beats.start()

    async def _serve_start(self, link: Link, request: m.AboutStart) -> object:
        match request:
            case m.Described(state):
                link.set_state(state)
            case m.Upload(name, data):
                self._upload(name, data)
            case m.Begin():
                return await self._begin(request)
            case m.Abort():
                runner = self.service.tasks.runner(self._begun) if self._begun else None
                if runner and not runner.task.outcome:
                    runner.command(commands.Stop(), USER)
                self._forget()
            case m.Forget():
                self._forget()
        return None

    async def _begin(self, request: m.Begin) -> m.Begun | m.Unreadable:
        if self._remote:  # Its paths are those of another machine.
            request.origin.folder = None
            if request.cell:
                request.cell.file = None
        try:
            begun = await self.service.cell_runs.begin(request, self._kernel_id, self._files)
        finally:
            self._forget()
        self._begun = begun.task_id if isinstance(begun, m.Begun) else None
        if self._link and request.cell and isinstance(begun, m.Begun):
            where = request.origin.cell_id, request.task.prompt
            self._link.begun.append(CellTask(*where, begun.task_id, begun.first_turn))
        return begun

    def _upload(self, name: str | None, data: bytes) -> None:
        if name is not None:
            self._files.append((check_name(name), self.service.folder.staging_file()))
        elif not self._files:
            raise Conflict("No upload has begun.")
        with self._files[-1][1].open("ab") as file:
            size = file.tell() + file.write(data)
        try:
            commands.check_upload(size)
        except Refusal:
            self._forget()
            raise

    def _forget(self) -> None:
        for _, path in self._files:
            path.unlink(missing_ok=True)
        self._files, self._begun = [], None

    async def _serve_task(self, request: m.AboutTask) -> object:
        runner = self.service.tasks.of_kernel(request.task_id, self._kernel_id)
        match request:
            case m.Attach(task_id):
                for name, path in self._files:
                    self.service.actions.attach(task_id, name, path)
                self._forget()
            case m.Control(task_id, command):
                await self.service.actions.command(task_id, command, USER)
                self._watches.catch_up(task_id)
            case m.Watch(task_id, first_turn, streaming):
                self._watches.add(task_id, first_turn, streaming)
            case m.Block(task_id):
                if not runner.task.settled:
                    runner.record(e.Awaited(True))
                self._watches.catch_up(task_id)
            case m.Record(_, first_turn):
                return record.bundle(runner.task, first_turn)
            case m.Outdated(_, turn, changes) if 1 <= turn <= runner.task.turn:
                places = self.service.settings.places(runner.task)
                runner.record(e.Outdated(turn, [places.portable(change) for change in changes]))
        return None

    async def _serve_job(self, link: Link, request: m.AboutJob) -> bool | None:
        job = link.open_job(request.job)
        match request:
            case m.Claim(number):
                return await link.claim(number)
            case m.Outputs(_, outputs) if job:
                job.show(outputs)
            case m.Done(_, result) if job:
                job.result.set_result(result)
            case m.Interrupted():
                if job:
                    self._kernels.lifecycle.interrupted(job)
                return job is None or job.by_user
        return None
