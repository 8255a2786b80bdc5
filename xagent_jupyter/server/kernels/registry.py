"""Knows which kernel each lane of a task works in, and starts it or connects to it."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from typing import Any

from jupyter_core.utils import ensure_async
from jupyter_server.serverapp import ServerApp
from msgspec.structs import replace

from ...protocol.errors import Conflict
from ...protocol.events import MAIN, Moved, Origin
from ...protocol.kernel.messages import Deleted
from ...protocol.task import Task
from ...tools import ToolError
from ...tools.hosting import Pages
from ..tasks.manager import TaskManager
from .connect import Connector
from .lifecycle import Lifecycle
from .link import BUSY_SECONDS, Link

IDLE_SECONDS = 3600  # After this long, a kernel that was started for a finished task is ended.


class Kernels:
    def __init__(
        self, server: ServerApp, connector: Connector, tasks: TaskManager, pages: Pages
    ) -> None:
        self.links: dict[str, Link] = {}
        self.manager = server.kernel_manager
        self._sessions = server.session_manager
        self._root = Path(server.root_dir)
        self.connector, self._tasks, self._pages = connector, tasks, pages
        self.lifecycle = Lifecycle(self.links, tasks)
        self._own: dict[tuple[str, int], str] = {}  # This server started these kernels.
        self._idle: dict[str, asyncio.TimerHandle] = {}
        self._connecting: dict[str, asyncio.Task[Link]] = {}
        self._shutdowns: set[asyncio.Task[None]] = set()

    def id_of(self, task: Task, lane: int) -> str | None:
        kernel_id = task.origin.kernel_id if lane == MAIN else self._own.get((task.id, lane))
        return kernel_id if kernel_id in self.links or self.exists(kernel_id) else None

    def exists(self, kernel_id: str | None) -> bool:
        return kernel_id is not None and kernel_id in self.manager

    async def locate(self, origin: Origin) -> Origin:
        """Follow a notebook that was renamed, or that has been given another kernel."""
        origin = self.rooted(origin)
        sessions = [s for s in await self._sessions.list_sessions() if s["type"] == "notebook"]
        found = [s for s in sessions if s["kernel"]["id"] == origin.kernel_id]
        found.sort(key=lambda session: session["path"] != origin.notebook)
        if not found and not self.exists(origin.kernel_id):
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
        """Compare the folder as well as the path, since servers with other roots share the log."""
        return bool(origin.notebook and origin == self.at(origin, origin.notebook))

    def rooted(self, origin: Origin) -> Origin:
        """Make the notebook's path relative to this server's root. Raise if it is outside that."""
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
        """Return what `environment` would, without waiting for a kernel to connect."""
        link = self.links.get(task.origin.kernel_id or "")
        return link.environment if link else {}

    async def reach_soon(self, task: Task, lane: int) -> Link | None:
        """Call `link_to`. If the task's kernel has gone, move it to its notebook's new one."""
        link = await self.link_to(task, lane)
        if self.id_of(task, lane) is None and lane == MAIN and task.origin.notebook:
            self._move(task, await self.locate(task.origin))
            return await self.link_to(task, lane)
        return link

    async def link_to(self, task: Task, lane: int) -> Link | None:
        """Return the link to a kernel, if it is running and not too busy to open one."""
        await self.lifecycle.wait_if_ending(kernel_id := self.id_of(task, lane))
        if kernel_id and kernel_id not in self.links:
            await self.connector.refresh(kernel_id)
        kernel_id = self.id_of(task, lane)
        if kernel_id is None or kernel_id in self.links:
            return self.links.get(kernel_id or "")
        busy = self.connector.is_busy(kernel_id)
        await asyncio.wait([self._connection(kernel_id)], timeout=BUSY_SECONDS if busy else 30)
        return self.links.get(kernel_id)

    async def reach(self, task: Task, lane: int) -> Link:
        await self.reach_soon(task, lane)
        # Steps that overlap may all find the task without a kernel. They share one start.
        name = self.id_of(task, lane) or f"{task.id}/{lane}"
        if link := self.links.get(name):
            return link
        return await asyncio.shield(self._connection(name, lambda: self._start(task, lane)))

    def _connection(
        self, name: str, start: Callable[[], Coroutine[None, None, str]] | None = None
    ) -> asyncio.Task[Link]:
        async def connect() -> Link:
            if start and name not in self.manager:
                return await self._connection(await start())
            return await self._connect(name)

        def forget(done: asyncio.Task[Link]) -> None:
            del self._connecting[name]
            _ = done.cancelled() or done.exception()  # Nobody may be waiting any more.

        if name not in self._connecting:
            self._connecting[name] = asyncio.create_task(connect())
            self._connecting[name].add_done_callback(forget)
        return self._connecting[name]

    async def _start(self, task: Task, lane: int) -> str:
        origin = task.origin
        if lane == MAIN and origin.notebook and await self._start_in_page(task, origin.notebook):
            return str(task.origin.kernel_id)
        if lane == MAIN and origin.notebook:
            # It gets a session, so that the user finds the variables on opening the notebook.
            session = await self._sessions.create_session(
                origin.notebook, Path(origin.notebook).name, "notebook", origin.kernel_name
            )
            kernel_id: str = session["kernel"]["id"]
        else:
            name: dict[str, Any] = {"kernel_name": origin.kernel_name} if origin.kernel_name else {}
            kernel_id = await ensure_async(self.manager.start_kernel(cwd=origin.folder, **name))
            self._own[task.id, lane] = kernel_id
            self.end_unused(task)
        if lane == MAIN:
            moved = Moved(replace(origin, kernel_id=kernel_id), unattached=bool(origin.notebook))
            self._tasks.runner(task.id).record(moved)
        return kernel_id

    async def _start_in_page(self, task: Task, notebook: str) -> bool:
        """A page that has the notebook open would never notice a kernel that the server started."""
        if page := self._pages.holding(notebook):
            with suppress(ToolError):
                await page.ask({"path": notebook, "kernel": task.origin.kernel_name})
            self._move(task, await self.locate(task.origin))
        return self.id_of(task, MAIN) is not None

    def _move(self, task: Task, origin: Origin) -> None:
        if origin != task.origin:
            self._tasks.runner(task.id).record(Moved(origin))

    async def _connect(self, kernel_id: str) -> Link:
        while kernel_id not in self.links:
            await self.lifecycle.wait_if_ending(kernel_id)
            if kernel_id not in self.manager:
                raise ToolError("The kernel has been shut down.")
            await self.connector.request_link(kernel_id)
        return self.links[kernel_id]

    def needed(self, kernel_id: str) -> bool:
        """Say whether a run that is under way, or waits for the user, works in this kernel."""
        return any(
            kernel_id == task.origin.kernel_id
            or any(key[0] == task.id and ours == kernel_id for key, ours in self._own.items())
            for task in self._tasks.working()
        )

    def process(self, kernel_id: str) -> Popen[bytes] | None:
        """Only a kernel that this server has started on this machine has a process."""
        kernel = self.manager.get_kernel(kernel_id) if kernel_id in self.manager else None
        return getattr(kernel and kernel.provisioner, "process", None)

    async def signal(self, kernel_id: str) -> None:
        if kernel_id in self.manager:
            interrupt: Callable[[str], Any] = self.manager.interrupt_kernel
            await ensure_async(interrupt(kernel_id))

    def end_unused(self, task: Task) -> None:
        """End the kernels that were started for steps that are over, or for a task long idle."""
        if timer := self._idle.pop(task.id, None):
            timer.cancel()
        for task_id, lane in [key for key in self._own if key[0] == task.id]:
            if lane != MAIN and task.step(lane).status not in ("running", "pending"):
                self._end((task_id, lane))
            elif lane == MAIN and task.outcome:
                loop = asyncio.get_running_loop()
                self._idle[task_id] = loop.call_later(IDLE_SECONDS, self._end, (task_id, lane))

    async def release(self, task: Task, workspace: Path) -> None:
        """Tell a deleted task's kernel of it, and end the kernels that were started for it."""
        if link := self.links.get(task.origin.kernel_id or ""):
            link.send(Deleted(task.id, str(workspace)))
        await asyncio.gather(*[self._end(key) for key in list(self._own) if key[0] == task.id])

    def _end(self, key: tuple[str, int]) -> asyncio.Task[None]:
        async def shut_down(kernel_id: str | None) -> None:
            if kernel_id and kernel_id in self.manager:
                await ensure_async(self.manager.shutdown_kernel(kernel_id))

        if key[1] == MAIN and (timer := self._idle.pop(key[0], None)):
            timer.cancel()
        shutdown = asyncio.create_task(shut_down(self._own.pop(key, None)))
        self._shutdowns.add(shutdown)
        shutdown.add_done_callback(self._shutdowns.discard)
        return shutdown
