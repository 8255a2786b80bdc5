"""Keeps each turn of the event loop short, however many tasks are ready at once."""

import asyncio


class Throttle:
    """Lets `width` waiters through in each turn of the event loop, in the order that they came."""

    def __init__(self, width: int = 1) -> None:
        self._inside = asyncio.Semaphore(width)

    async def wait(self) -> None:
        async with self._inside:
            await asyncio.sleep(0)
