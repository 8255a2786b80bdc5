"""The one way to change a task."""

import time
from collections.abc import Callable

from ..protocol import fold
from ..protocol.errors import Unusable
from ..protocol.events import Event
from ..protocol.task import Entity, Task
from .host import Host


class Journal:
    def __init__(self, task: Task, host: Host) -> None:
        self.task = task
        self.host = host
        self.watchers: set[Callable[[], None]] = set()
        self.deleted = False
        self.fault: str | None = None  # Why the log is behind. Meanwhile nothing may run.
        self._unsaved: list[Event] = []

    def record(self, *events: Event) -> None:
        """Mask, apply and store events, as one transaction."""
        if not events:
            return
        self.host.claim(self.task)
        safe = [self.host.masker.mask_event(event) for event in events]
        for event in safe:
            event.time = round(time.time(), 3)
            fold.apply(self.task, event)
        self._unsaved += safe
        self.save()
        self.notify()

    def save(self) -> None:
        if not self._unsaved:
            return
        try:
            self.host.append(self.task, self._unsaved)
        except Unusable as error:
            self.fault = str(error)  # They go with the next ones, so the log never has a gap.
        else:
            self._unsaved, self.fault = [], None

    def notify(self, *streaming: Entity) -> None:
        self.task.touch(*streaming)
        for watcher in list(self.watchers):
            watcher()
