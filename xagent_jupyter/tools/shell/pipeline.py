"""Runs a command under a supervisor, and hands its output to the event loop in batches."""

import asyncio
import codecs
import io
import os
import re
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO
from uuid import uuid4

from ... import lifeline

SUPERVISOR = Path(__file__).with_name("supervisor.py")
BATCH_BYTES = 2**20  # Past this much unread output, the command waits.
BATCH_SECONDS = 0.05
# The supervisor may need these variables to start, find its imports and encode file names.
_PYTHONS = ("PYTHON", "HOME", "APPDATA", "SYSTEMROOT", "PATH", "LD_LIBRARY_PATH", "LANG", "LC_")

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])|[\x00\x07\x1b]"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)\Z")
_LONGEST_ESCAPE = 2048


def in_shell(command: str) -> list[str]:
    if os.name != "posix":
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", command]
    return [shutil.which("bash") or "/bin/sh", "-c", command]


class PlainText:
    """Decodes a terminal's bytes, however they are split, and drops its escape codes."""

    def __init__(self) -> None:
        utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._decoder = io.IncrementalNewlineDecoder(utf8, translate=True)
        self._held = ""

    def feed(self, data: bytes, final: bool = False) -> str:
        text = self._held + self._decoder.decode(data, final)
        unfinished = _UNFINISHED.search(text, max(len(text) - _LONGEST_ESCAPE, 0))
        cut = unfinished.start() if unfinished and not final else len(text)
        self._held = text[cut:]
        return _ESCAPE.sub("", text[:cut])


class Pipeline:
    """A pipeline of argument lists, started at once. Its errors join its output, in order.

    With `hold_input`, its input stays open and silent for as long as it runs. This uses a thread,
    since the event loop that Jupyter picks on Windows has no subprocesses.
    """

    def __init__(
        self,
        stages: list[list[str]],
        folder: Path,
        environment: dict[str, str],
        hold_input: bool = False,
    ) -> None:
        self.stopped = False
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._change = threading.Condition()  # This guards `stopped` and the four below.
        self._lifeline: IO[bytes] | None = None
        self._unread: list[str] = []
        self._unread_bytes = 0
        self._code: int | None = None
        # The output ends at this, since a daemon that has escaped may hold the pipe for ever.
        self._mark = uuid4().hex
        order = {
            "stages": stages,
            "folder": str(folder),
            "environment": environment,
            "hold_input": hold_input,
            "mark": self._mark,
        }
        threading.Thread(target=self._serve, args=[order], daemon=True).start()

    def stop(self) -> None:
        with self._change:
            self.stopped = True
            if self._lifeline:
                self._lifeline.close()

    async def follow(self, hear: Callable[[str], None]) -> int:
        """Pass on the output, and return the exit code. Cancelling this ends the pipeline first."""
        try:
            return await self._relay(hear)
        except BaseException:
            self.stop()
            await self._relay(lambda text: None)
            raise

    async def _relay(self, hear: Callable[[str], None]) -> int:
        while True:
            with self._change:
                self._news.clear()
                text, code = "".join(self._unread), self._code
                self._unread, self._unread_bytes = [], 0
                self._change.notify()
            if text:
                hear(text)
            if code is not None:
                return code
            await asyncio.sleep(BATCH_SECONDS)
            await self._news.wait()

    def _serve(self, order: object) -> None:
        try:
            self._post("", code=self._supervise(order))
        except OSError as error:
            self._post(f"The command could not be started: {error}\n", code=127)

    def _supervise(self, order: object) -> int:
        needed = {name: value for name, value in os.environ.items() if name.startswith(_PYTHONS)}
        # It runs as a script, since importing this package would slow every command down.
        child = lifeline.start(
            [str(SUPERVISOR)], order, environment=needed, folder=SUPERVISOR.anchor
        )
        with child:
            assert child.stdout
            with self._change:
                self._lifeline = child.stdin
                if self.stopped:
                    self.stop()
            plain, last = PlainText(), False
            while not last:
                # A read this large empties the pipe, so it cannot split the mark.
                read = os.read(child.stdout.fileno(), BATCH_BYTES)
                data, mark, _ = read.partition(self._mark.encode())
                last = bool(mark) or not read
                self._post(plain.feed(data, last), len(data))
            return child.wait()

    def _post(self, text: str, size: int = 0, code: int | None = None) -> None:
        with self._change:
            self._change.wait_for(lambda: self._unread_bytes < BATCH_BYTES)
            if not self._unread:
                with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
                    self._loop.call_soon_threadsafe(self._news.set)
            self._unread.append(text)
            self._unread_bytes += size
            self._code = code
