"""The kernel's one queue of jobs, which run on its main thread.

Every blocking wait in the kernel serves the queue, whichever task it waits for: otherwise a
blocked cell and a background task would wait for each other. When nothing waits, the kernel sends
itself an execute request, which takes its turn among the user's cells.
"""

import _thread
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from IPython.core.interactiveshell import InteractiveShell

from ...protocol.kernel import messages as m
from ...protocol.kernel.jobs import Result
from .. import messaging
from ..link.connection import Connection

if TYPE_CHECKING:
    from jupyter_client.blocking.client import BlockingKernelClient

_SERVE = "__import__('xagent_jupyter.kernel.session', fromlist='_').serve()"


class Executor:
    def __init__(
        self,
        shell: InteractiveShell,
        before_output: Callable[[], None],
        after_change: Callable[[list[str], bool], None],
    ) -> None:
        """`after_change` hears the names of what a job has changed, and whether a cell waits."""
        self._after_change = after_change
        self.news = threading.Condition()
        self._shell, self._before_output = shell, before_output
        self._queue: deque[tuple[Connection, m.Job]] = deque()
        self._waiting = False
        self._running: tuple[Connection, int] | None = None
        if file := messaging.connection_file(shell):
            threading.Thread(
                target=self._wake, args=[file], name="xagent-waker", daemon=True
            ).start()

    @property
    def busy(self) -> bool:
        return self._running is not None

    def add(self, connection: Connection, job: m.Job) -> None:
        with self.news:
            self._queue.append((connection, job))
            self.news.notify_all()

    def interrupt(self, connection: Connection, number: int | None) -> None:
        """With no `number`, interrupt the running job if it came by that connection."""
        with self.news:
            if not self._running or self._running != (connection, number or self._running[1]):
                return
            if hasattr(signal, "pthread_kill"):  # Unlike `interrupt_main`, this ends a sleep too.
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            else:
                _thread.interrupt_main()

    def serve(self, until: Callable[[], bool], timeout: float | None = None) -> bool:
        """Run jobs until a condition holds. Return False if the time runs out first."""
        if threading.current_thread() is not threading.main_thread():
            with self.news:
                return self.news.wait_for(until, timeout)
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        self._waiting = True
        try:
            while not until():
                if (left := deadline - time.monotonic()) <= 0:
                    return False
                with self.news:
                    # The waits are short, since on Windows an interrupt does not end one.
                    self.news.wait_for(lambda: self._queue or until(), min(left, 0.25))
                self.run_next(in_cell=True)
            return True
        finally:
            with self.news:
                self._waiting = False
                self.news.notify_all()

    def run_next(self, in_cell: bool) -> bool:
        if not self._queue or self.busy:
            return False
        from . import interrupts, jobs  # These are too slow to import for the first prompt.

        connection, job = self._queue.popleft()
        number, result = job.number, Result(failed=True)
        interrupted = threading.Event()

        def tell() -> None:
            interrupted.set()
            connection.tell(m.Interrupted(number))

        try:
            with suppress(KeyboardInterrupt), interrupts.noticing(tell):
                try:
                    self._running = connection, number
                    if connection.open and connection.ask(m.Claim(number)):
                        result = jobs.do(self._shell, connection, job, in_cell, self._before_output)
                finally:
                    with self.news:
                        self._running = None
            # The user's own interrupt also stops the task that the cell waits for.
            if interrupted.is_set() and in_cell and connection.ask(m.Interrupted(number)):
                raise KeyboardInterrupt
        finally:
            self._running = None
            connection.tell(m.Done(number, result))
        if result.effects:
            self._after_change([effect.name for effect in result.effects], in_cell)
        return True

    def _wake(self, connection_file: str) -> None:
        while True:
            with self.news:
                self.news.wait_for(lambda: self._queue and not self._waiting)
            # If a cell ahead of it fails, the kernel drops the request, and the loop sends another.
            # The request must neither write `Out` nor, if it fails, abort the user's cells.
            _client(connection_file).execute(
                _SERVE, silent=True, allow_stdin=False, stop_on_error=False, reply=True
            )


@cache
def _client(connection_file: str) -> "BlockingKernelClient":
    from jupyter_client.blocking.client import BlockingKernelClient

    client = BlockingKernelClient()
    client.load_connection_file(connection_file)
    client.start_channels(iopub=False, stdin=False, hb=False, control=False)
    return client
