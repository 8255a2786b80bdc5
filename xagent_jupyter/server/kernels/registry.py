"""Which kernel each lane of a task works in, and how to reach it."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from typing import TYPE_CHECKING, Any

from jupyter_core.utils import ensure_async
from msgspec.structs import replace

from ...protocol.commands import Cancel, Stop
from ...protocol.errors import Conflict, Refusal
from ...protocol.events import MAIN, Moved, Origin
from ...protocol.kernel.link import Door
from ...protocol.task import Task
from ...tools import ToolError
from ..routes.base import USER
from .connect import Dialler
from .gateway import Gateway
from .link import BUSY_SECONDS, Job, Link
from .manager_hooks import Endings

if TYPE_CHECKING:
    from ..service import Service

IDLE_SECONDS = 3600  # After this long, a kernel that was started for a finished task is ended.


class Kernels:
    def __init__(self, server: Any, door: Door, service: "Service") -> None:
        self.links: dict[str, Link] = {}
        self.manager = server.kernel_manager
        self._sessions = server.session_manager
        self._root = Path(server.root_dir)
        self._service = service
        remote = server.gateway_config.gateway_enabled
        gateway = Gateway(server, door, service.settings.connect_url) if remote else None
        self._dialler = Dialler(self.manager, door, gateway)
        self._endings = Endings(
            self.manager, self.links, self.needed, self.interrupted, self._ending
        )
        self.is_busy = self._dialler.is_busy
        self._ours: dict[tuple[str, int], str] = {}  # Those that we started, by task and lane.
        self._idle: dict[str, asyncio.TimerHandle] = {}
        self._dialling: dict[str, asyncio.Task[Link]] = {}
        self._chores: set[asyncio.Task[None]] = set()

    def id_of(self, task: Task, lane: int) -> str | None:
        kernel_id = task.origin.kernel_id if lane == MAIN else self._ours.get((task.id, lane))
        return kernel_id if kernel_id in self.links or kernel_id in self.manager else None

    async def locate(self, origin: Origin) -> Origin:
        """Follow a notebook that was renamed, or that has been given another kernel."""
        origin = self.rooted(origin)
        sessions = [s for s in await self._sessions.list_sessions() if s["type"] == "notebook"]
        found = [s for s in sessions if s["kernel"]["id"] == origin.kernel_id]
        found.sort(key=lambda session: session["path"] != origin.notebook)
        if not found and origin.kernel_id not in self.manager:
            found = [s for s in sessions if s["path"] == origin.notebook]
        for session in found[:1]:
            kernel = session["kernel"]
            origin = replace(
                origin, notebook=session["path"], kernel_id=kernel["id"], kernel_name=kernel["name"]
            )
        if origin.notebook:
            return self.at(origin, origin.notebook)
        return replace(origin, folder=origin.folder or str(self._root))

    def at(self, origin: Origin, notebook: str) -> Origin:
        return replace(origin, notebook=notebook, folder=str((self._root / notebook).parent))

    def is_here(self, origin: Origin) -> bool:
        """Servers with other roots share the log, so a notebook's path alone does not say."""
        return bool(origin.notebook and origin == self.at(origin, origin.notebook))

    def rooted(self, origin: Origin) -> Origin:
        """With its notebook's path under this server's root. Raises if it is outside that."""
        if not (origin.notebook and origin.folder) or self.is_here(origin):
            return origin
        file = Path(origin.folder).resolve() / Path(origin.notebook).name
        if file.is_relative_to(root := self._root.resolve()):
            return self.at(origin, file.relative_to(root).as_posix())
        if file.parent.exists():
            raise Conflict(f"This task works in {file}. Go on with it from a server that has that.")
        return origin  # The project has been moved, and its root with it.

    async def environment(self, task: Task) -> dict[str, str]:
        link = await self.reach_soon(task, MAIN)
        return link.environment if link else {}

    def known_environment(self, task: Task) -> dict[str, str]:
        """As `environment`, but it waits for no kernel."""
        link = self.links.get(task.origin.kernel_id or "")
        return link.environment if link else {}

    async def reach_soon(self, task: Task, lane: int) -> Link | None:
        """As `link_to`, but a task whose kernel has gone moves to its notebook's new one."""
        link = await self.link_to(task, lane)
        if self.id_of(task, lane) is None and lane == MAIN and task.origin.notebook:
            self._move(task, await self.locate(task.origin))
            return await self.link_to(task, lane)
        return link

    async def link_to(self, task: Task, lane: int) -> Link | None:
        """The link to a kernel that is running and not too busy to make one."""
        await self._endings.over(kernel_id := self.id_of(task, lane))
        if kernel_id and kernel_id not in self.links:
            await self._dialler.refresh(kernel_id)
        kernel_id = self.id_of(task, lane)
        if kernel_id is None or kernel_id in self.links:
            return self.links.get(kernel_id or "")
        busy = self.is_busy(kernel_id)
        await asyncio.wait([self._dial(kernel_id)], timeout=BUSY_SECONDS if busy else 30)
        return self.links.get(kernel_id)

    async def reach(self, task: Task, lane: int) -> Link:
        await self.reach_soon(task, lane)
        # Steps that overlap may all find the task without a kernel. They share one start.
        name = self.id_of(task, lane) or f"{task.id}/{lane}"
        if link := self.links.get(name):
            return link
        return await asyncio.shield(self._dial(name, lambda: self._start(task, lane)))

    def _dial(
        self, name: str, start: Callable[[], Coroutine[None, None, str]] | None = None
    ) -> asyncio.Task[Link]:
        async def dial() -> Link:
            if start and name not in self.manager:
                return await self._dial(await start())
            return await self._connect(name)

        def forget(done: asyncio.Task[Link]) -> None:
            del self._dialling[name]
            _ = done.cancelled() or done.exception()  # Nobody may be waiting any more.

        if name not in self._dialling:
            self._dialling[name] = asyncio.create_task(dial())
            self._dialling[name].add_done_callback(forget)
        return self._dialling[name]

    async def _start(self, task: Task, lane: int) -> str:
        origin = task.origin
        if lane == MAIN and origin.notebook and await self._start_in_page(task, origin.notebook):
            return str(task.origin.kernel_id)
        if lane == MAIN and origin.notebook:
            # As the notebook's own, so that the user finds the variables on opening it.
            session = await self._sessions.create_session(
                origin.notebook, Path(origin.notebook).name, "notebook", origin.kernel_name
            )
            kernel_id: str = session["kernel"]["id"]
        else:
            name = {"kernel_name": origin.kernel_name} if origin.kernel_name else {}
            kernel_id = await ensure_async(self.manager.start_kernel(cwd=origin.folder, **name))
            self._ours[task.id, lane] = kernel_id
            self.tidy(task)
        if lane == MAIN:
            moved = Moved(replace(origin, kernel_id=kernel_id), unattached=bool(origin.notebook))
            self._service.runner(task.id).record(moved)
        return kernel_id

    async def _start_in_page(self, task: Task, notebook: str) -> bool:
        """A page that has the notebook open would never notice a kernel that the server started."""
        if page := self._service.settings.pages.holding(notebook):
            with suppress(ToolError):
                await page.ask({"path": notebook, "kernel": task.origin.kernel_name})
            self._move(task, await self.locate(task.origin))
        return self.id_of(task, MAIN) is not None

    def _move(self, task: Task, origin: Origin) -> None:
        if origin != task.origin:
            self._service.runner(task.id).record(Moved(origin))

    async def _connect(self, kernel_id: str) -> Link:
        while kernel_id not in self.links:
            await self._endings.over(kernel_id)
            if kernel_id not in self.manager:
                raise ToolError("The kernel has been shut down.")
            await self._dialler.ring(kernel_id)
        return self.links[kernel_id]

    def needed(self, kernel_id: str) -> bool:
        """Whether a run that is under way, or waits for the user, works in this kernel."""
        return any(
            kernel_id == task.origin.kernel_id
            or any(key[0] == task.id and ours == kernel_id for key, ours in self._ours.items())
            for task in self._service.working
        )

    def process(self, kernel_id: str) -> Popen[bytes] | None:
        """Only a kernel that this server has started on this machine has one."""
        kernel = self.manager.get_kernel(kernel_id) if kernel_id in self.manager else None
        return getattr(kernel and kernel.provisioner, "process", None)

    def interrupted(self, job: Job) -> None:
        """Unless the interrupt was our own, it is the user's Stop now."""
        if not (job.interrupted or job.by_user):
            job.by_user = True
            with suppress(Refusal):  # The interrupt must go through, even with a full disk.
                self._service.runner(job.task_id).command(Stop(), USER)

    def _ending(self, kernel_id: str, fate: str) -> None:
        """A run ends with the cell that waits for it."""
        for task in self._service.awaited:
            if task.origin.kernel_id == kernel_id:
                with suppress(Refusal):
                    reason = f"The kernel {fate} while the cell waited for this run."
                    self._service.runner(task.id).command(Cancel(), USER, reason)

    async def signal(self, kernel_id: str) -> None:
        if kernel_id in self.manager:
            await ensure_async(self.manager.interrupt_kernel(kernel_id))

    def tidy(self, task: Task) -> None:
        """End the kernels that were started for steps that are over, or for a task long idle."""
        if timer := self._idle.pop(task.id, None):
            timer.cancel()
        for task_id, lane in [key for key in self._ours if key[0] == task.id]:
            if lane != MAIN and task.step(lane).status not in ("running", "pending"):
                self._end((task_id, lane))
            elif lane == MAIN and task.outcome:
                loop = asyncio.get_running_loop()
                self._idle[task_id] = loop.call_later(IDLE_SECONDS, self._end, (task_id, lane))

    async def release(self, task: Task) -> None:
        """The task has been deleted."""
        if link := self.links.get(task.origin.kernel_id or ""):
            workspace = str(self._service.workspace(task).root)
            link.send({"type": "deleted", "task_id": task.id, "workspace": workspace})
        await asyncio.gather(*[self._end(key) for key in list(self._ours) if key[0] == task.id])

    def _end(self, key: tuple[str, int]) -> asyncio.Task[None]:
        async def shut_down(kernel_id: str | None) -> None:
            if kernel_id in self.manager:
                await ensure_async(self.manager.shutdown_kernel(kernel_id))

        if key[1] == MAIN and (timer := self._idle.pop(key[0], None)):
            timer.cancel()
        chore = asyncio.create_task(shut_down(self._ours.pop(key, None)))
        self._chores.add(chore)
        chore.add_done_callback(self._chores.discard)
        return chore
