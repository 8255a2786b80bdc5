"""The output that stands for a task in a notebook."""

from typing import Any

from ..protocol import view
from ..protocol.mime import RECORD, RECORD_FORMAT
from ..protocol.task import Task
from . import static


def bundle(task: Task, first_turn: int = 1) -> dict[str, Any]:
    whole = view.patch(task, first_turn=first_turn)
    # The pictures are in the HTML, and `mime.pictures_in` finds them there.
    record = {"format": RECORD_FORMAT, "view": whole | {"pictures": []}}
    cell = task.cells.get(first_turn)
    # Running a cell clears its output. Until this run has earned its place, the last one stays.
    if cell and cell.previous and not _supersedes(whole):
        record["previous"] = cell.previous
    return {RECORD: record, "text/html": static.html(whole), "text/plain": static.text(whole)}


def _supersedes(whole: view.Json) -> bool:
    completed = [run for run in whole["runs"] if run["outcome"] == "completed"]
    last = max(whole["runs"], key=lambda run: run["id"], default=None)
    return any(
        not run["replayed"] or (run is last and not whole["head"]["replaying"]) for run in completed
    )


def subject(data: dict[str, Any]) -> tuple[str, int] | None:
    """The task and first turn of an output's MIME bundle, which can hold anything."""
    match data.get(RECORD):
        case {"view": {"head": {"task_id": str(task_id), "first_turn": int(first_turn)}}}:
            return task_id, first_turn
    return None


def reference(task_id: str, first_turn: int) -> dict[str, Any]:
    """The least that `subject` reads."""
    return {RECORD: {"view": {"head": {"task_id": task_id, "first_turn": first_turn}}}}


def standing(data: dict[str, Any]) -> dict[str, Any]:
    """The bundle of the last run that completed: this one, unless it still carries an earlier."""
    match data.get(RECORD):
        case {"previous": dict(previous)}:
            return previous
    return data


def in_cell(cell: Any) -> dict[str, Any] | None:
    """The bundle in a cell of a notebook file."""
    for output in cell.get("outputs", ()) if isinstance(cell, dict) else ():
        match output:
            case {"data": dict(data)} if RECORD in data:
                return data
    return None
