"""For the tests of commands: waiting for a process to begin, and seeing whether it has ended."""

from contextlib import suppress

import psutil

from .server import until


def started(file):
    """The process whose id a command writes to a file."""
    return psutil.Process(int(until(lambda: file.exists() and file.read_text().strip())))


def ended(process):
    """In a container, there may be nothing to reap an orphan."""
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def gate(file):
    """A command that runs until the file exists."""
    return f"until [ -e {file} ]; do sleep 0.02; done"
