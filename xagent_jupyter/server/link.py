"""The server's end of one kernel's socket: the jobs that it has sent there."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import msgspec

from ..protocol.jobs import Interrupted, Result, Scene
from ..protocol.outputs import Output, Plain
from ..tools import Tool, ToolError

BUSY_SECONDS = 2  # How long a description waits for a kernel that runs the user's own code.
SIGNAL_SECONDS = 1  # How long an interrupt is left to the kernel, before the server sends one.
SIGNALS = 5


@dataclass
class Job:
    task_id: str
    claim: Callable[[], bool]
    show: Callable[[list[Output]], None]
    result: asyncio.Future[Result] = field(default_factory=asyncio.Future)
    claimed: bool = False
    interrupted: bool = False
    by_user: bool = False


class Link:
    def __init__(
        self,
        life: str,
        send: Callable[[dict[str, Any]], object],
        signal: Callable[[], Awaitable[None]],
    ) -> None:
        self.life = life
        self.environment: dict[str, str] = {}  # Provider keys from the notebook: never stored.
        self.tools: list[Tool] = []  # The notebook's own.
        self.jobs: dict[int, Job] = {}
        self._send, self._signal = send, signal
        self._numbers = count(1)
        self._scene: Scene | None = None
        self._fresh = False

    def set_scene(self, scene: Scene) -> None:
        """The kernel describes itself as it starts a turn, in case it is busy right after."""
        self._scene, self._fresh = scene, True

    async def describe(self, task_id: str, focus: str) -> Scene | None:
        fresh, self._fresh = self._fresh, False
        if not fresh and not any(job.claimed for job in self.jobs.values()):
            job = Job(task_id, lambda: True, lambda _: None)
            try:
                async with asyncio.timeout(BUSY_SECONDS):
                    result = await self.do("describe", {"focus": focus}, job, gently=True)
                self._scene = msgspec.convert(result.value, Scene)
            except (TimeoutError, ToolError):
                pass
        return self._scene

    async def do(
        self, op: str, arguments: dict[str, Any], job: Job, gently: bool = False
    ) -> Result:
        number = next(self._numbers)
        self.jobs[number], self._fresh = job, False
        self._send({"type": "job", "job": number, "op": op, "arguments": arguments})
        try:
            return await asyncio.shield(job.result)
        except asyncio.CancelledError:
            if job.claimed and not gently:
                await self._interrupt(number, job)
                ended = job.result.done() and not job.result.exception()
                raise Interrupted(job.result.result() if ended else Result()) from None
            raise
        finally:
            del self.jobs[number]

    async def _interrupt(self, number: int, job: Job) -> None:
        job.interrupted = True
        if not job.by_user:  # The code has had theirs, and gets a moment to clean up.
            self._send({"type": "interrupt", "job": number})
        for _ in range(SIGNALS):
            if (await asyncio.wait([job.result], timeout=SIGNAL_SECONDS))[0]:
                return
            # The code holds the GIL, waits for a child, or has caught the interrupt. A signal
            # hits whatever runs, but the job is unfinished, so that is our code.
            await self._signal()
        job.show([Plain("The code has not stopped yet. Restart the kernel to end it.\n", "stderr")])

    def claim(self, number: int) -> bool:
        job = self.jobs.get(number)
        if job and job.claim():
            job.claimed = True
        return bool(job and job.claimed)

    def close(self) -> None:
        for job in self.jobs.values():
            if not job.result.done():
                when = "while this call ran" if job.claimed else "before this call could run"
                job.result.set_exception(ToolError(f"The kernel died or was restarted {when}."))
                job.result.exception()  # An interrupted job never looks at it.
