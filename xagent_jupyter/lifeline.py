"""Both ends of the pipe that keeps a child process from outliving its parent.

The parent writes one line of JSON to the child's standard input, and holds the pipe open. However
the parent ends, the system closes the pipe, and the child sees that.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import IO, Any


def start(
    arguments: list[str],
    order: object = None,
    errors: IO[bytes] | int = subprocess.STDOUT,
    environment: dict[str, str] | None = None,
    folder: str | None = None,
) -> "subprocess.Popen[bytes]":
    """Run Python with these arguments. To let the child go, close its input or write to it."""
    child = subprocess.Popen(
        [sys.executable, "-P", *arguments],  # -P keeps nearby files from shadowing libraries.
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        env=environment,
        cwd=folder,
        # The child gets neither the parent's interrupts nor its terminal. Each system ignores the
        # other's way to say so.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    assert child.stdin
    child.stdin.write(json.dumps(order).encode() + b"\n")
    child.stdin.flush()
    return child


def hold() -> tuple[Any, Callable[[], object]]:
    """In the child, return the order, and a function that blocks until the parent lets go."""
    # On Windows, loading a library hangs while another thread waits on standard input itself.
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return json.loads(pipe.readline()), lambda: os.read(pipe.fileno(), 1)
