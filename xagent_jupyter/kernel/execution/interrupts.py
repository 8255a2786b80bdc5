"""Makes an interrupt end the agent's code, even code that would rather go on."""

import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, TypeVar

from .. import patches

T = TypeVar("T")

_signals = 0  # This counts the interrupts during the present job.


def exposed(work: Callable[[], T]) -> T:
    """An interrupt raises only inside this call, so our own set-up and clean-up always finish."""
    if _signals:
        raise KeyboardInterrupt
    return work()


@contextmanager
def noticing(tell: Callable[[], None]) -> Iterator[None]:
    """`tell` hears of an interrupt before the code does, which may catch it."""
    global _signals
    children: list[subprocess.Popen[Any]] = []
    tracer, _signals = sys.gettrace(), 0

    def remembering(start: Callable[..., None]) -> Callable[..., None]:
        def remember(child: "subprocess.Popen[Any]", *arguments: object, **options: object) -> None:
            start(child, *arguments, **options)
            children[:] = [*(old for old in children if old.returncode is None), child]

        return remember

    def interrupted(number: int, frame: FrameType | None) -> None:
        global _signals
        _signals += 1
        tell()
        if not any(caller.f_code is exposed.__code__ for caller, _ in traceback.walk_stack(frame)):
            return
        if _signals > 1:  # The first interrupt lets the code clean up after itself.
            _raise_at_next_line(frame)
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, interrupted)
    try:
        with patches.wrapped_popen(remembering):
            yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if _signals:
            sys.settrace(tracer)
            _end(children)


def _raise_at_next_line(frame: FrameType | None) -> None:
    """A loop with a bare `except` swallows any interrupt, but not one from inside the handler."""

    def trace(frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            raise KeyboardInterrupt
        return trace

    while frame:
        if frame.f_code.co_filename.startswith("<agent-"):
            frame.f_trace = trace
        frame = frame.f_back
    sys.settrace(lambda *_: None)


def _end(children: "list[subprocess.Popen[Any]]") -> None:
    import psutil

    for child in children:
        with suppress(psutil.Error):
            if child.poll() is None:
                top = psutil.Process(child.pid)
                for process in [*top.children(recursive=True), top]:
                    process.terminate()
