"""How each event is masked as it enters a task."""

import json
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar

from ..protocol import events as e
from ..protocol.record.mime import RECORD
from ..protocol.secrets import Masker
from ..protocol.secrets.events import mask_event
from ..protocol.secrets.names import asks_for_a_secret
from ..protocol.secrets.values import looks_like_a_password
from ..protocol.task import Task

T = TypeVar("T")

# These hold what a model wrote. Only known values are masked there, so its code runs as written.
_ACTIONS = (e.Replied, e.CallProposed, e.CallReviewed, e.ReplayProposed, e.ProcessStarted)
_WORDS = (e.Planned, e.Listed, e.Asked, e.RoundStarted, e.StepEnded, e.Noted, e.Equipped)


def masked_event(masker: Masker, task: Task, event: e.Event) -> e.Event:
    if isinstance(event, e.CellRan):
        return _with_record(masker, event)
    if isinstance(event, e.Answered) and _gives_a_secret(task, event):
        masker.learn([event.text.strip()], "text")
    if isinstance(event, (*_ACTIONS, e.Decided)):
        return masked_action(masker, task, event, typed=isinstance(event, e.Decided))
    # A result that has a digest was masked as it was shown, unless it is taken from a record.
    shown = isinstance(event, e.CallEnded) and event.digest and not task.replay
    return mask_event(masker, event, by_shape=not (shown or isinstance(event, _WORDS)))


def masked_action(masker: Masker, task: Task, action: T, typed: bool) -> T:
    """Mask an action. If the user has `typed` it, secrets are also looked for by their shape.

    A value that appears in one of the task's calls is spared. The model wrote it before it was
    known as a secret, so the log has it already, and the next call that uses it must still run.
    """

    def arguments() -> Iterable[str]:
        yield from (call.part.arguments for call in task.calls.values())
        for _, calls in task.replay.script.runs if task.replay else ():
            yield from (_as_json(call.arguments) for call in calls)

    return mask_event(masker, action, typed, _stands_in(arguments))


def _gives_a_secret(task: Task, answer: e.Answered) -> bool:
    asked = task.questions.get(answer.id)
    free = asked and not asked.choices and asks_for_a_secret(asked.text)
    return bool(free) and looks_like_a_password(answer.text.strip())


def _with_record(masker: Masker, event: e.CellRan) -> e.CellRan:
    """Mask a cell's previous output, whose results may hold secrets that were saved unmasked."""
    calls: list[dict[str, Any]] = []
    match event.previous and event.previous.get(RECORD):
        case {"view": {"calls": list(rows)}}:
            calls = [row for row in rows if isinstance(row, dict)]
    mask_event(masker, [call.get("outputs") for call in calls], by_shape=True)
    spares = _stands_in(lambda: (_as_json(call.get("arguments")) for call in calls))
    return mask_event(masker, event, False, spares)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _stands_in(arguments: Callable[[], Iterable[str]]) -> Callable[[str], bool]:
    written = cache(lambda: "\n".join(arguments()))

    @cache
    def stands_in(value: str) -> bool:
        forms = value, json.dumps(value)[1:-1], _as_json(value)[1:-1]
        return any(form in written() for form in forms)

    return stands_in
