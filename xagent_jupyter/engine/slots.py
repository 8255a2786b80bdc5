"""Shares the server among tasks, first come, first served."""

from collections.abc import Callable
from itertools import islice

from ..protocol.throttle import Throttle

Waker = Callable[[], None]


class Slots:
    """Keeps the number of running tasks within a limit."""

    def __init__(self, size: int) -> None:
        self.throttle = Throttle()  # Every request and call passes this before it starts.
        self._size = size
        self._holders: set[Waker] = set()
        self._queue: dict[Waker, None] = {}

    def take(self, wake: Waker) -> bool:
        """Take a slot, or else a place in the queue: `wake` is called when its turn has come."""
        self._queue.setdefault(wake)
        if wake not in self._next():
            return False
        del self._queue[wake]
        self._holders.add(wake)
        return True

    def leave(self, wake: Waker) -> None:
        self._holders.discard(wake)
        self._queue.pop(wake, None)
        for other in self._next():
            other()

    def _next(self) -> list[Waker]:
        return list(islice(self._queue, self._size - len(self._holders)))
