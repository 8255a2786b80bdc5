"""Ends calls and runs when their kernel is interrupted, restarted or shut down."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...protocol.commands import Cancel, Stop
from ...protocol.errors import Refusal
from .. import USER
from ..tasks.manager import TaskManager
from .link import Job, Link


class Lifecycle:
    def __init__(self, links: dict[str, Link], tasks: TaskManager) -> None:
        self._links, self._tasks = links, tasks
        self._ending: dict[str, asyncio.Event] = {}

    def interrupting(self, kernel_id: str) -> None:
        """The kernel itself does not notice an interrupt that comes during `os.system`."""
        for job in list(self._links[kernel_id].jobs.values()) if kernel_id in self._links else ():
            if job.claimed and not job.result.done():
                self.interrupted(job)

    def interrupted(self, job: Job) -> None:
        """Treat an interrupt that the server did not send as the user's Stop now."""
        if not (job.interrupted or job.by_user):
            job.by_user = True
            with suppress(Refusal):  # The interrupt must go through, even with a full disk.
                self._tasks.runner(job.task_id).command(Stop(), USER)

    @contextmanager
    def ending(self, kernel_id: str, fate: str) -> Iterator[None]:
        """Fail the kernel's calls, and cancel the runs that its cells wait for, before it ends."""
        ended = self._ending[kernel_id] = asyncio.Event()
        if link := self._links.pop(kernel_id, None):
            link.lose(fate)
            reason = f"The kernel {fate} while the cell waited for this run."
            for task in self._tasks.awaited():
                if task.origin.kernel_id == kernel_id:
                    with suppress(Refusal):
                        self._tasks.runner(task.id).command(Cancel(), USER, reason)
        try:
            yield
        finally:
            if link:
                link.hang_up()  # If the kernel has survived, it is asked to connect again.
            self._ending.pop(kernel_id, None)
            ended.set()

    async def wait_if_ending(self, kernel_id: str | None) -> None:
        if ended := self._ending.get(kernel_id or ""):
            await ended.wait()
