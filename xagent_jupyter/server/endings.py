"""Hears of a kernel's end before it comes, and keeps the culler from the kernels of live runs.

Jupyter's events come only afterwards. By then the kernel has had the interrupt with which every
shutdown begins, and which looks just like the user's Stop. So this wraps the manager's methods.
"""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from jupyter_core.utils import ensure_async

from .link import Link


class Endings:
    def __init__(self, manager: Any, links: dict[str, Link], needed: Callable[[str], bool]) -> None:
        self._links = links
        self._under_way: dict[str, asyncio.Event] = {}
        cull = manager.cull_kernel_if_idle

        async def cull_unless_needed(kernel_id: str) -> None:
            if needed(kernel_id):
                manager.get_kernel(kernel_id).last_activity = datetime.now(UTC)
            await cull(kernel_id)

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
            try:
                return await ensure_async(end(kernel_id, *arguments, **options))
            finally:
                if link:
                    link.hang_up()  # A kernel that has survived is dialled again.
                self._under_way.pop(kernel_id, None)
                ending.set()

        return announce
