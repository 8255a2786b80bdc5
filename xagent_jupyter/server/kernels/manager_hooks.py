"""Hears of a kernel's interrupt or end before it comes, and keeps the culler from live runs.

Jupyter's events come only afterwards. By then the kernel has had the interrupt with which every
shutdown begins, and which looks just like the user's Stop. So this wraps the manager's methods.
"""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from jupyter_core.utils import ensure_async

from .link import Job, Link


class Endings:
    def __init__(
        self,
        manager: Any,
        links: dict[str, Link],
        needed: Callable[[str], bool],
        interrupted: Callable[[Job], None],
        ending: Callable[[str, str], None],
    ) -> None:
        """`ending` is given a kernel's id and its fate."""
        self._links, self._ending = links, ending
        self._under_way: dict[str, asyncio.Event] = {}
        cull, interrupt = manager.cull_kernel_if_idle, manager.interrupt_kernel

        async def interrupt_noticed(kernel_id: str) -> None:
            """The kernel itself misses one that comes during `os.system`."""
            for job in list(links[kernel_id].jobs.values()) if kernel_id in links else ():
                if job.claimed and not job.result.done():
                    interrupted(job)
            await ensure_async(interrupt(kernel_id))

        async def cull_unless_needed(kernel_id: str) -> None:
            if needed(kernel_id):
                manager.get_kernel(kernel_id).last_activity = datetime.now(UTC)
            await cull(kernel_id)

        manager.interrupt_kernel = interrupt_noticed
        manager.cull_kernel_if_idle = cull_unless_needed
        manager.restart_kernel = self._announced(manager.restart_kernel, "was restarted")
        manager.shutdown_kernel = self._announced(manager.shutdown_kernel, "was shut down")

    async def over(self, kernel_id: str | None) -> None:
        if ending := self._under_way.get(kernel_id or ""):
            await ending.wait()

    def _announced(self, end: Callable[..., Any], fate: str) -> Callable[..., Any]:
        async def announce(kernel_id: str, *arguments: Any, **options: Any) -> Any:
            ending = self._under_way[kernel_id] = asyncio.Event()
            if link := self._links.pop(kernel_id, None):
                link.lose(fate)
                self._ending(kernel_id, fate)
            try:
                return await ensure_async(end(kernel_id, *arguments, **options))
            finally:
                if link:
                    link.hang_up()  # A kernel that has survived is dialled again.
                self._under_way.pop(kernel_id, None)
                ending.set()

        return announce
