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
        self.fault: str | None = None  # This says why saving failed. Nothing runs while it is set.
        self.typed: dict[str, str] = {}  # This holds the user's unmasked edits, by call id.
        self.files_learnt = False  # It is set once the files of earlier calls are scanned.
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
        """Keep unmasked edits and previews, which are never logged, until their call ends."""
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
            self.fault = str(error)  # The events are saved with the next ones, leaving no gap.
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
