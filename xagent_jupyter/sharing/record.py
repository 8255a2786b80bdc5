"""The output that stands for a task in a notebook."""

from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from ..protocol import limits, previews, view
from ..protocol.record.mime import RECORD, RECORD_FORMAT, WIDGET
from ..protocol.task import Task
from . import static

# Plots aside, a saved run may take RUN_BYTES, or CALL_BYTES for each call if that is more.
RUN_BYTES, CALL_BYTES = 95_000, 4_750
_OPTIONAL = {"changed", "delay", "effects", "failed_line", "grid"}
# Saving asks for every run in the notebook, and most have not changed since the last save.
_made: WeakKeyDictionary[Task, dict[int, tuple[int, dict[str, Any]]]] = WeakKeyDictionary()


def bundle(task: Task, first_turn: int = 1) -> dict[str, Any]:
    known = _made.setdefault(task, {})
    # A thread may be drawing the same task, so the cache is read only once.
    if not (made := known.get(first_turn)) or made[0] != task.tick:
        made = known[first_turn] = task.tick, _bundle(task, first_turn)
    return made[1]


def _bundle(task: Task, first_turn: int) -> dict[str, Any]:
    for characters in limits.SHOWN_CHARACTERS, 1500, 600, 300, 120:
        whole = view.patch(task, 0, first_turn, characters)
        whole["calls"] = list(map(previews.stored_row, whole["calls"]))
        # A replay needs the folders only to swap them in calls. Otherwise they stay private.
        calls = msgspec.json.encode(whole["calls"])
        for name in "folder", "workspace":
            if msgspec.json.encode(whole["head"][name])[1:-1] not in calls:
                whole["head"][name] = ""
        # The pictures are in the HTML, and `mime.pictures_in` finds them there.
        lean = [_lean(call, placing=characters > 120) for call in whole["calls"]]
        record = {"format": RECORD_FORMAT, "view": whole | {"calls": lean, "pictures": []}}
        data = {RECORD: record, "text/html": static.html(whole), "text/plain": static.text(whole)}
        plots = sum(len(picture["uri"]) for picture in whole["pictures"])
        if _size_in_file(data) - plots <= max(RUN_BYTES, CALL_BYTES * len(whole["calls"])):
            break
    cell = task.cells.get(first_turn)
    # Running a cell clears its output, so the previous run is kept until this one completes.
    if cell and cell.previous and not _supersedes(whole):
        record["previous"] = cell.previous
    elif cell and cell.previous and _only_repeats(whole, head := _head(cell.previous)):
        # A notebook is saved with the earlier output in place of this one, so git shows no change.
        record["stands_for"] = {name: head.get(name) for name in ("task_id", "first_turn", "seq")}
    return data


def _lean(call: view.Json, placing: bool) -> view.Json:
    """Leave out what a reader assumes. Without `placing`, a replay cannot place a changed line."""
    call = call if placing else call | {"grid": ""}
    return {name: value for name, value in call.items() if value or name not in _OPTIONAL}


def _size_in_file(data: dict[str, Any]) -> int:
    nested = {"cells": [{"outputs": [{"data": data}]}]}
    return len(msgspec.json.format(msgspec.json.encode(nested), indent=1))


def _supersedes(whole: view.Json) -> bool:
    completed = [run for run in whole["runs"] if run["outcome"] == "completed"]
    last = max(whole["runs"], key=lambda run: run["id"], default=None)
    # Once a later cell has continued the task, any replay that is under way is that cell's.
    replaying = whole["head"]["replaying"] and not whole["head"]["continued"]
    return any(not run["replayed"] or (run is last and not replaying) for run in completed)


def _only_repeats(whole: view.Json, earlier: view.Json) -> bool:
    """Whether a view is of a replay that has added nothing to the record with this head."""
    now = whole["head"]
    # A run of the first release does not name these options, so only those that are named count.
    same_options = all(
        earlier[name] == now[name] for name in ("attach", "out") if earlier.get(name)
    )
    return same_options and all(run["replayed"] and not run["undone"] for run in whole["runs"])


def _head(data: dict[str, Any]) -> view.Json:
    match data.get(RECORD):
        case {"view": {"head": dict(head)}}:
            return head
    return {}


def seq(data: dict[str, Any]) -> int:
    """The number of the last event that a bundle knows of, or -1 if it does not say."""
    number = _head(data).get("seq")
    return number if isinstance(number, int) else -1


def is_repeat(data: dict[str, Any]) -> bool:
    """Whether a bundle is of a replay that went to its end, and was not undone or followed up."""
    return isinstance(record := data.get(RECORD), dict) and "stands_for" in record


def replaced(task: Task, first_turn: int) -> dict[str, Any]:
    """The output that a cell had before it ran the task, as the notebook's file had it."""
    cell = task.cells[first_turn]
    return cell.as_saved or cell.previous or {}


def subject(data: dict[str, Any]) -> tuple[str, int] | None:
    """The task and first turn of an output's MIME bundle, which can hold anything."""
    match data.get(RECORD):
        case {"view": {"head": {"task_id": str(task_id), "first_turn": int(first_turn)}}}:
            return task_id, first_turn
    return None


def reference(task_id: str, first_turn: int) -> dict[str, Any]:
    """The smallest bundle from which `subject` can read a task and a turn."""
    return {RECORD: {"view": {"head": {"task_id": task_id, "first_turn": first_turn}}}}


def standing(data: dict[str, Any]) -> dict[str, Any]:
    """The bundle of the last run that completed: this one, unless it still carries an earlier."""
    match data.get(RECORD):
        case {"previous": dict(previous)}:
            return previous
    return data


def in_cell(cell: Any) -> dict[str, Any] | None:
    """The bundle in a cell of a notebook file."""
    for output in (cell.get("outputs") or ()) if isinstance(cell, dict) else ():
        match output:
            case {"data": dict(data)} if RECORD in data:
                return {kind: _joined(value) for kind, value in data.items() if kind != WIDGET}
    return None


def _joined(value: Any) -> Any:
    return "".join(map(str, value)) if isinstance(value, list) else value
