"""The one way to change a task."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from ..protocol import events as e
from ..protocol import fold, previews
from ..protocol.errors import Unusable
from ..protocol.task import Entity, Task
from .driver import Driver
from .host import Host
from .masking import masked_event


class Journal:
    def __init__(self, task: Task, host: Host) -> None:
        self.task = task
        self.host = host
        self.watchers: set[Callable[[], None]] = set()
        self.deleted = False
        self.fault: str | None = None  # Why the log is behind. Meanwhile nothing may run.
        self.typed: dict[str, str] = {}  # By call: the user's edit, with any secret in it.
        self.files_learnt = False  # Whether this server knows the files that the task has used.
        self._unsaved: list[e.Event] = []

    @property
    def driver(self) -> Driver:
        raise NotImplementedError

    def record(self, *events: e.Event) -> None:
        """Mask, apply and store events, as one transaction."""
        if not events:
            return
        self.host.claim(self.task)
        safe = [masked_event(self.host.masker, self.task, event) for event in events]
        for given, event in zip(events, safe, strict=True):
            event.time = round(time.time(), 3)
            self._keep_in_memory(given)
            fold.apply(self.task, event)
        self._unsaved += map(_as_stored, safe)
        self.save()
        self.notify()

    def _keep_in_memory(self, event: e.Event) -> None:
        """What the log must not have lasts until its call has ended."""
        if isinstance(event, e.Decided) and event.edited is not None:
            self.typed |= dict.fromkeys(event.ids, event.edited)
        elif isinstance(event, e.CallEnded):
            self.typed.pop(event.id, None)
            call = self.task.calls[event.id]
            call.review = previews.stored(call.review)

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


def _as_stored(event: e.Event) -> e.Event:
    if isinstance(event, e.CallProposed | e.CallReviewed | e.ReplayProposed):
        return replace(event, review=previews.stored(event.review))
    return event
