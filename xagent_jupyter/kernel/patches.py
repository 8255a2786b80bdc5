"""Every patch of a library that the kernel's side makes, and every private name that it uses.

`tests/kernel/test_patches.py` fails when a library moves one of them. Loading the extension
imports this module, so it must import nothing that IPython has not loaded already.
"""

import asyncio
import linecache
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any, TextIO, TypeVar

from IPython.core.interactiveshell import InteractiveShell

T = TypeVar("T")
Wrap = Callable[[Callable[..., T]], Callable[..., T]]  # Makes a replacement from the original.

# Closing this undoes the patches that last until the extension is unloaded.
lasting = ExitStack()


@contextmanager
def _replaced(owner: object, name: str, wrap: Wrap[T]) -> Iterator[None]:
    original: Any = getattr(owner, name, None)
    setattr(owner, name, wrap(original))
    try:
        yield
    finally:
        setattr(owner, name, original)


def insert(items: list[T], item: T, first: bool = False) -> None:
    """Add to one of IPython's lists of hooks, until the extension is unloaded."""
    if item not in items:
        items.insert(0 if first else len(items), item)
        lasting.callback(lambda: items.remove(item) if item in items else None)


def wrap_prompts(shell: InteractiveShell, prompt: Wrap[str], password: Wrap[str]) -> None:
    """Wrap all of a kernel's prompts, or a terminal's `getpass`, until the extension unloads."""
    if hasattr(kernel := getattr(shell, "kernel", None), "_input_request"):
        # ipykernel replaces `getpass` anew for each cell, and every copy of it calls this.
        lasting.enter_context(_replaced(kernel, "_input_request", prompt))
    elif module := sys.modules.get("getpass"):
        lasting.enter_context(_replaced(module, "getpass", password))


def allows_input(kernel: Any) -> bool:
    """Whether the front end that sent the running cell answers requests for input."""
    return bool(kernel._allow_stdin)


def wrapped_write(stream: TextIO, wrap: Wrap[int]) -> AbstractContextManager[None]:
    """The stream itself is patched, so that the loggers that already hold it are heard too."""
    return _replaced(stream, "write", wrap)


@contextmanager
def wrapped_display(
    shell: InteractiveShell, format: Wrap[T], publish: Wrap[None]
) -> Iterator[None]:
    """Meanwhile `clear_output` does nothing, since it would remove the card."""
    with (
        _replaced(shell.display_formatter, "format", format),
        _replaced(shell.display_pub, "publish", publish),
        _replaced(shell.display_pub, "clear_output", lambda _: lambda wait=False: None),
    ):
        yield


def exit_raising(shell: InteractiveShell) -> AbstractContextManager[None]:
    """Make `exit()` raise `SystemExit`, where it would end the kernel and lose its variables."""
    return _replaced(shell, "ask_exit", lambda _: sys.exit)


def pager_printing(shell: InteractiveShell) -> AbstractContextManager[None]:
    """Make help, as from `df.merge?`, part of the output, where it would go to the front end."""

    def show(data: str | dict[str, str], **_: object) -> None:
        print(data if isinstance(data, str) else data["text/plain"])

    return _replaced(shell.hooks, "show_in_pager", lambda _: show)


def commands_without_input() -> AbstractContextManager[None]:
    """A kernel gives `!cat` a terminal at which nobody can type, so it would wait for ever."""

    def closing(system: Callable[[str], int]) -> Callable[[str], int]:
        program = os.environ.get("SHELL", "sh")
        return lambda command: system(f"{shlex.join([program, '-c', command])} </dev/null")

    module = sys.modules.get("ipykernel.zmqshell")
    return _replaced(module, "system", closing) if module and os.name == "posix" else nullcontext()


@contextmanager
def autoreloading(shell: InteractiveShell) -> Iterator[None]:
    """Give `%autoreload` its turns around some code. Other hooks belong to the enclosing cell."""

    def trigger(event: str, *arguments: object) -> None:
        for callback in list(shell.events.callbacks[event]):
            if getattr(callback, "__module__", "") == "IPython.extensions.autoreload":
                callback(*arguments)

    trigger("pre_run_cell", None)
    try:
        yield
    finally:
        trigger("post_execute")


def wrapped_popen(wrap: Wrap[None]) -> AbstractContextManager[None]:
    return _replaced(subprocess.Popen, "__init__", wrap)


@cache
def add_audit_hook(hook: Callable[[str, tuple[Any, ...]], None]) -> None:
    """Python cannot remove an audit hook, so this one must do nothing between calls."""
    sys.addaudithook(hook)


def keep_source(filename: str, source: str) -> None:
    """Let tracebacks show the lines of code that has no file."""
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)


def allow_nesting() -> asyncio.AbstractEventLoop | None:
    """Let the running loop, if there is one, be run from inside itself. This cannot be undone."""
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        return None
    # nest_asyncio drops queued cells on ipykernel 7, and breaks timeouts on Python 3.14.
    if sys.modules["ipykernel"].version_info[0] == 6 and sys.version_info < (3, 14):
        import nest_asyncio

        nest_asyncio.apply(loop)
    else:
        import nest_asyncio2

        nest_asyncio2.apply(loop)
    return loop


def overwrite_frame(frame: Any, content: Any) -> None:
    """Give a pandas table other content, in the way that `inplace=True` does."""
    frame._update_inplace(content)


def frame_matrices(frame: Any) -> Iterator[tuple[list[int], Any]]:
    """Yield each NumPy array that holds whole columns of a pandas table, and their positions."""
    for block in frame._mgr.blocks:
        if hasattr(block.values, "ctypes") and block.values.ndim == 2:
            yield block.mgr_locs.as_array.tolist(), block.values


def frame_blocks(frame: Any) -> Iterator[tuple[list[Any], object]]:
    """For each block of a pandas table, yield the NumPy arrays or Arrow buffers that hold its
    values, and a value that is equal for two blocks that read those in the same way."""
    for block in frame._mgr.blocks:
        values = block.values
        chunks = values._pa_array.chunks if hasattr(values, "_pa_array") else []
        parts = [part for chunk in chunks for part in chunk.buffers() if part]
        if hasattr(values, "ctypes"):
            parts = [values]
        elif not chunks:
            inner = [getattr(values, name, None) for name in ("_ndarray", "_data", "_mask")]
            parts = [part for part in inner if hasattr(part, "ctypes")]
        yield parts, (block.dtype, block.mgr_locs.as_array.tobytes(), [c.offset for c in chunks])
