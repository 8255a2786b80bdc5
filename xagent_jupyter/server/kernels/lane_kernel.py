"""The kernel that one lane of a task works in, as the engine uses it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from ...engine.journal import Journal
from ...protocol.kernel.jobs import Result
from ...protocol.kernel.messages import Work
from ...protocol.kernel.state import KernelState
from ...protocol.outputs import Output
from ...protocol.task import Call
from .link import Job
from .registry import Kernels

POLL_SECONDS = 0.5  # The reason why a call waits for its kernel is checked this often.


class LaneKernel:
    def __init__(self, kernels: Kernels, journal: Journal, lane: int) -> None:
        self._kernels, self._journal, self._task, self._lane = kernels, journal, journal.task, lane
        self._owner = self._task.kernel_lane(lane)

    @property
    def life(self) -> str:
        link = self._kernels.links.get(self._kernels.id_of(self._task, self._owner) or "")
        return link.life if link else ""

    @property
    def state(self) -> KernelState | None:
        link = self._kernels.links.get(self._kernels.id_of(self._task, self._owner) or "")
        return link.state if link else None

    async def describe(self, focus: str) -> KernelState | None:
        link = await self._kernels.reach_soon(self._task, self._owner)
        return await link.describe(self._task.id, focus) if link else None

    async def do(
        self,
        job: str,
        arguments: dict[str, Any],
        claim: Callable[[], Awaitable[bool]] | None = None,
        show: Callable[[list[Output]], None] = lambda _: None,
    ) -> Result:
        async def goes_on() -> bool:
            return not self._task.ending

        explaining = asyncio.create_task(self._explain(self._task.lanes[self._lane].open_calls))
        try:
            link = await self._kernels.reach(self._task, self._owner)
            work = msgspec.convert({"op": job, **arguments}, Work)
            return await link.do(work, Job(self._task.id, claim or goes_on, show))
        finally:
            explaining.cancel()

    async def _explain(self, calls: list[Call]) -> None:
        """Keep the card saying why the first call has not started. A job may be no call's."""
        if not calls:
            return
        call = calls[0]
        call.delay = ""
        await asyncio.sleep(POLL_SECONDS)
        while call.started is None:
            if (delay := self._delay()) != call.delay:
                call.delay = delay
                self._journal.notify(call)
            await asyncio.sleep(POLL_SECONDS)

    def _delay(self) -> str:
        kernel_id = self._kernels.id_of(self._task, self._owner)
        link = self._kernels.links.get(kernel_id or "")
        if link and any(job.claimed for job in link.jobs.values()):
            return "Waits for the kernel, which is running other code of the agent"
        if kernel_id and self._kernels.connector.is_busy(kernel_id):
            return "Waits for the kernel, which is running one of your cells"
        return "Waits for the kernel" if link else "Waits for the kernel to start"
