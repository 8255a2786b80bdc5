"""The server's end of one kernel's socket: the jobs that it has sent there."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from subprocess import Popen, TimeoutExpired

import msgspec

from ...protocol.kernel import messages as m
from ...protocol.kernel.jobs import Interrupted, Result
from ...protocol.kernel.state import KernelState
from ...protocol.outputs import Output, Plain
from ...tools import Tool, ToolError

BUSY_SECONDS = 2  # How long a description waits for a kernel that runs the user's own code.
SIGNAL_SECONDS = 1  # How long an interrupt is left to the kernel, before the server sends one.
SIGNALS = 5
EXIT_SECONDS = 5  # How long after its socket a kernel's process may take to end.


async def _always() -> bool:
    return True


@dataclass
class Job:
    task_id: str
    claim: Callable[[], Awaitable[bool]] = _always
    show: Callable[[list[Output]], None] = lambda _: None
    result: asyncio.Future[Result] = field(default_factory=asyncio.Future)
    claimed: bool = False
    interrupted: bool = False
    by_user: bool = False


@dataclass(frozen=True)
class CellTask:
    """The turns that a cell began. Not every front end says which cell it runs."""

    cell_id: str | None
    prompt: str
    task_id: str
    first_turn: int


class _Lost(Exception):
    """The socket has closed, and nobody had said that it would."""


class Link:
    def __init__(
        self,
        life: str,
        send: Callable[[m.ToKernel], object],
        signal: Callable[[], Awaitable[None]],
        hang_up: Callable[[], None],
        process: Popen[bytes] | None,
    ) -> None:
        self.life, self.send, self.hang_up = life, send, hang_up
        self.environment: dict[str, str] = {}  # The notebook's provider keys are never stored.
        self.tools: list[Tool] = []  # These are the notebook's own functions.
        self.begun: list[CellTask] = []
        self.jobs: dict[int, Job] = {}
        self._signal, self._process = signal, process
        self._numbers = count(1)
        self.state: KernelState | None = None  # This is the last description.
        self._fresh = False

    def set_state(self, state: KernelState) -> None:
        """A kernel describes itself as it starts a turn, because it may be busy right after."""
        self.state, self._fresh = state, True

    async def describe(self, task_id: str, focus: str) -> KernelState | None:
        fresh, self._fresh = self._fresh, False
        if not fresh and not any(job.claimed for job in self.jobs.values()):
            job = Job(task_id)
            try:
                async with asyncio.timeout(BUSY_SECONDS):
                    result = await self.do(m.Describe(focus), job, gently=True)
                self.state = msgspec.convert(result.value, KernelState)
            except (TimeoutError, ToolError):
                pass
        return self.state

    async def refresh(self, task_id: str) -> None:
        """Bring `state` up to date, unless a turn that has just begun is about to read it."""
        if not self._fresh:
            await self.describe(task_id, "")

    async def do(self, work: m.Work, job: Job, gently: bool = False) -> Result:
        number = next(self._numbers)
        self.jobs[number], self._fresh = job, False
        self.send(m.Job(number, work))
        try:
            return await asyncio.shield(job.result)
        except asyncio.CancelledError:
            if job.claimed and not gently:
                await self._interrupt(number, job)
                ended = job.result.done() and not job.result.exception()
                raise Interrupted(job.result.result() if ended else Result()) from None
            raise
        except _Lost:
            raise ToolError(_gone(await self._fate(), job)) from None
        finally:
            del self.jobs[number]

    async def _interrupt(self, number: int, job: Job) -> None:
        job.interrupted = True
        if not job.by_user:  # After the user's interrupt, the code gets a moment to clean up.
            self.send(m.Interrupt(number))
        for _ in range(SIGNALS):
            if (await asyncio.wait([job.result], timeout=SIGNAL_SECONDS))[0]:
                return
            # The code holds the GIL, waits for a child, or has caught the interrupt. A signal
            # hits whatever runs, but the job is unfinished, so that is our code.
            await self._signal()
        job.show([Plain("The code has not stopped yet. Restart the kernel to end it.\n", "stderr")])

    def open_job(self, number: int) -> Job | None:
        job = self.jobs.get(number)
        return job if job and not job.result.done() else None

    async def claim(self, number: int) -> bool:
        job = self.open_job(number)
        # A claim can wait for the disk, and the job can be given up meanwhile.
        if job and await job.claim() and self.open_job(number):
            job.claimed = True
        return bool(job and job.claimed)

    def lose(self, fate: str | None = None) -> None:
        """Fail every job. With no `fate`, each finds out for itself what became of the kernel."""
        for job in self.jobs.values():
            if not job.result.done():
                job.result.set_exception(ToolError(_gone(fate, job)) if fate else _Lost())
                job.result.exception()  # Otherwise asyncio logs it, if nobody waits any more.

    async def _fate(self) -> str:
        code = None
        if self._process:
            with suppress(TimeoutExpired):
                code = await asyncio.to_thread(self._process.wait, EXIT_SECONDS)
        if code is None:
            return "died, or lost its connection to the server,"
        if code == -9:
            return "was killed, perhaps for want of memory,"
        return f"died of signal {-code}" if code < 0 else f"died with exit code {code}"


def _gone(fate: str, job: Job) -> str:
    when = "while this call ran" if job.claimed else "before this call could run"
    return f"The kernel {fate} {when}."
