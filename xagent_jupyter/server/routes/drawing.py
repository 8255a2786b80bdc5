"""Draws a long task without holding the loop up."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ...protocol.task import Task

T = TypeVar("T")
LONG = 2000  # Events. Up to here, a whole view takes about 10 ms.


async def drawn(task: Task, draw: Callable[[], T]) -> T:
    """`draw` only reads the task. If that changes under the thread, it is done again, here."""
    tick = task.tick
    if task.seq > LONG and task.state != "running":
        with suppress(Exception):
            result = await asyncio.to_thread(draw)
            if task.tick == tick:
                return result
    return draw()
