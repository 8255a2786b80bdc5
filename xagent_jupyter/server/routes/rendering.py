"""Renders a long task's view or record without blocking the loop."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ...protocol.task import Task

T = TypeVar("T")
LONG_EVENTS = 2000  # Up to this many events, a whole view takes about 10 ms.


async def rendered(task: Task, render: Callable[[], T]) -> T:
    """`render` only reads. If the task changes under its thread, it is run again on the loop."""
    tick = task.tick
    if task.seq > LONG_EVENTS and task.state != "running":
        with suppress(Exception):
            result = await asyncio.to_thread(render)
            if task.tick == tick:
                return result
    return render()
