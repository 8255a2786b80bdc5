"""Collects all that the agent's code shows, and sends it on while the code runs."""

import codecs
import io
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any, Literal

from IPython.core.interactiveshell import InteractiveShell

from ...protocol import limits
from ...protocol.outputs import Image, Output, Plain, Table, clipped
from ...protocol.secrets.events import mask_json
from .. import patches
from ..secrets import finder
from . import displays

SEND_SECONDS = 0.1
Stream = Literal["stdout", "stderr"]
Write = Callable[[str], int]
_ANSI = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_REDRAWS = re.compile(r"[^\r\n]*\r+[^\r\n]")
_MARK = b"\0xagent-end\0"


class Capture:
    def __init__(self, shell: InteractiveShell, send: Callable[[list[Output]], None]) -> None:
        self._shell, self._send = shell, send
        self._lock = threading.RLock()
        self._outputs: list[Output] = []
        self._pieces: list[str] = []
        self._stream: Stream = "stdout"
        self._size = 0  # This counts the characters since the outputs were last clipped.
        self._rich = 0

    def write(self, stream: Stream, text: str) -> None:
        with self._lock:
            if stream != self._stream or self._size > limits.KEPT_CHARACTERS:
                self._gather()
                self._stream = stream
            self._pieces.append(text)
            self._size += len(text)

    def add(self, output: Output) -> None:
        if isinstance(output, Table | Image):
            self._rich += 1
            if self._rich > limits.RICH_OUTPUTS:
                output = Plain(f"{output.text} (not shown: too many in one call)", "value")
        with self._lock:
            self._gather()
            self._outputs.append(output)

    def display(self, value: object) -> None:
        assert self._shell.display_formatter
        data, metadata = self._shell.display_formatter.format(value)
        if data:
            self._shell.display_pub.publish(data, metadata)

    def _masking(self) -> Callable[[Any], Any]:
        """Return a masker for displays that go straight to the notebook, and not by the server."""
        secrets = finder.current()
        secrets.look(self._shell)
        return partial(mask_json, secrets.masker)

    def _gather(self) -> None:
        if self._pieces:
            self._outputs.append(Plain("".join(self._pieces), self._stream))
        self._pieces = []
        if self._size > limits.KEPT_CHARACTERS:
            self._outputs, self._size = _clipped(self._outputs), 0

    def _flush(self) -> None:
        with self._lock:
            self._gather()
            outputs, self._outputs = _clipped(self._outputs), []
            self._size = 0
            if outputs:
                self._send([_without_colour(output) for output in outputs])

    @contextmanager
    def running(self, in_cell: bool) -> Iterator[None]:
        """`in_cell` says that there is a cell to take the displays that a card cannot draw."""
        # Threads that already exist are the user's, and their output is not captured.
        # A pool's workers are the exception, since they now do the agent's work.
        others = {t.ident for t in threading.enumerate() if "ThreadPoolExecutor" not in t.name}
        others.discard(threading.get_ident())
        pid, ended = os.getpid(), threading.Event()

        def writer(stream: Stream, descriptor: int, original: Write) -> Write:
            def write(text: str) -> int:
                if threading.get_ident() in others or ended.is_set():
                    return original(text) or 0
                if not isinstance(text, str):
                    raise TypeError(f"write() argument must be str, not {type(text).__name__}")
                if os.getpid() == pid:
                    self.write(stream, text)
                else:
                    os.write(descriptor, text.encode(errors="replace"))  # We are a forked worker.
                return len(text)

            return write

        def publisher(original: Callable[..., None]) -> Callable[..., None]:
            def publish(data: dict[str, Any], *args: Any, **kwargs: Any) -> None:
                if threading.get_ident() in others:
                    original(data, *args, **kwargs)
                elif output := displays.convert(data):
                    if not kwargs.get("update"):
                        self.add(output)
                elif in_cell:
                    mask = self._masking()
                    original(mask(data), *mask(args), **mask(kwargs))
                    self.add(Plain("[Interactive output, shown under the card.]", "value"))
                else:
                    self.add(Plain("[Interactive output, which cannot be shown here.]", "value"))

            return publish

        def keep_sending() -> None:
            while not ended.wait(SEND_SECONDS):
                self._flush()

        with ExitStack() as stack:
            stack.callback(self._flush)
            stack.callback(ended.set)
            streams: tuple[tuple[Stream, int], ...] = ("stdout", 1), ("stderr", 2)
            for name, descriptor in streams:
                wrap = partial(writer, name, descriptor)
                stack.enter_context(patches.wrapped_write(getattr(sys, name), wrap))
                stack.enter_context(_pipe(name, descriptor).redirected(self))
            stack.enter_context(patches.wrapped_display(self._shell, _with_png, publisher))
            threading.Thread(target=keep_sending, daemon=True).start()
            yield


def _clipped(outputs: list[Output]) -> list[Output]:
    """The masker reads all the text first, since the clipped part may reveal a secret elsewhere."""
    texts = [output.text for output in outputs if isinstance(output, Plain)]
    if sum(map(len, texts)) > limits.KEPT_CHARACTERS:
        for text in texts:
            finder.current().masker.notice(text)
    kept = clipped(outputs, limits.KEPT_CHARACTERS)
    match outputs, kept:
        # A progress bar must also overwrite the part of its line that has been sent already.
        case [Plain(text), *_], [Plain(first, "stdout" | "stderr" as style), *others]:
            return [Plain(f"\r{first}", style), *others] if _REDRAWS.match(text) else kept
    return kept


def _with_png(original: Callable[..., object]) -> Callable[..., object]:
    """Format every Matplotlib figure as PNG, whatever its backend, since a model needs pixels."""

    def format(value: object, *args: object, **kwargs: object) -> object:
        figures = sys.modules.get("matplotlib.figure")
        if not (figures and isinstance(value, figures.Figure)):
            return original(value, *args, **kwargs)
        value.savefig(png := io.BytesIO(), format="png", bbox_inches="tight", dpi="figure")
        return {"image/png": png.getvalue()}, {}

    return format


def _without_colour(output: Output) -> Output:
    if not isinstance(output, Plain):
        return output
    return Plain(_ANSI.sub("", output.text).replace("\r\n", "\n"), output.style)


class _Pipe:
    """Hears what C libraries and child processes write to a file descriptor.

    It lasts as long as the kernel, because a child that outlives its call still writes to it.
    """

    def __init__(self, stream: Stream, descriptor: int) -> None:
        self._stream, self._descriptor = stream, descriptor
        self._capture: Capture | None = None
        self._drained = threading.Event()
        reading, self._writing = os.pipe()
        threading.Thread(target=self._read, args=(reading,), daemon=True).start()

    def _read(self, reading: int) -> None:
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        while chunk := os.read(reading, 2**16):
            data, mark, later = chunk.partition(_MARK)
            if (capture := self._capture) and data + later:
                capture.write(self._stream, decode(data + later))
            if mark:
                self._drained.set()

    @contextmanager
    def redirected(self, capture: Capture) -> Iterator[None]:
        original = os.dup(self._descriptor)
        self._capture = capture
        try:
            os.dup2(self._writing, self._descriptor)
            yield
        finally:
            os.dup2(original, self._descriptor)
            os.close(original)
            self._drained.clear()
            os.write(self._writing, _MARK)
            self._drained.wait(1)
            self._capture = None


@cache
def _pipe(stream: Stream, descriptor: int) -> _Pipe:
    return _Pipe(stream, descriptor)
