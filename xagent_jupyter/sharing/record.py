"""The output that stands for a task in a notebook."""

from typing import Any

from ..protocol import view
from ..protocol.mime import RECORD, RECORD_FORMAT
from ..protocol.task import Task
from . import static


def bundle(task: Task, first_turn: int = 1) -> dict[str, Any]:
    whole = view.patch(task, first_turn=first_turn)
    return {
        RECORD: {"format": RECORD_FORMAT, "view": whole},
        "text/html": static.html(whole),
        "text/plain": static.text(whole),
    }


def subject(data: dict[str, Any]) -> tuple[str, int] | None:
    """The task and first turn of an output's MIME bundle, which can hold anything."""
    match data.get(RECORD):
        case {"view": {"head": {"task_id": str(task_id), "first_turn": int(first_turn)}}}:
            return task_id, first_turn
    return None
