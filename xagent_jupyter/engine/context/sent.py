"""What a model was sent, worked out again from the log."""

from collections.abc import Iterable
from typing import Any

import msgspec

from ...protocol import fold
from ...protocol.chat import ModelMessage, Reasoning, ToolResult
from ...protocol.errors import NotFound
from ...protocol.events import Event, Replied
from ...protocol.task import Lane, Task
from .history import History

_UNSENT = (
    "kernel",
    "denied",
    "failed_line",
    "silent",
    "about",
)  # These fields only repeat the text as data.


def request_for(task_id: str, events: Iterable[Event], reply: int) -> dict[str, Any]:
    """The request behind a reply, which is named by the number of its `requested` event."""
    task = Task(task_id)
    lane: Lane | None = None
    for event in events:
        if lane and isinstance(event, Replied) and event.lane == lane.number:
            break
        fold.apply(task, event)
        if event.seq == reply:
            lane = next((x for x in task.lanes.values() if x.draft and x.draft.at == reply), None)
    if not (lane and lane.draft and lane.equipment) or task.runs[lane.draft.turn - 1].replayed:
        raise NotFound("No request was sent to a model for that reply.")
    messages = []
    for message in History(lane, task.window).messages():
        if isinstance(message, ModelMessage) and message.model != lane.draft.model:
            message = ModelMessage([p for p in message.parts if not isinstance(p, Reasoning)])
        role = {ModelMessage: "assistant", ToolResult: "tool"}.get(type(message), "user")
        fields = msgspec.to_builtins(message).items()
        messages.append({"role": role} | {name: it for name, it in fields if name not in _UNSENT})
    return {
        "model": lane.draft.model,
        "system": lane.equipment.system,
        "tools": lane.equipment.tools,
        "messages": messages,
    }
