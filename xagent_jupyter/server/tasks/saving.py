"""Makes a notebook that is being saved hold its runs as the log has them."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

from ...protocol.errors import Refusal
from ...protocol.record import raised
from ...protocol.record.mime import RECORD, WIDGET
from ...protocol.task import Task
from ...sharing import record
from .manager import TaskManager

Data = dict[str, Any]


def refresh_outputs(notebook: Data, tasks: TaskManager, on_disk: list[Data]) -> None:
    """`on_disk` has the bundles in the file that is about to be replaced."""
    for cell in notebook.get("cells", []):
        card = None
        for output in list(cell.get("outputs", [])):
            with suppress(Refusal):  # Another machine's run stays as it came.
                if subject := record.subject(output.get("data", {})):
                    card = subject
                    _refresh(cell, output, tasks, on_disk, *card)
                elif card and output.get("ename") == raised.NAME:
                    data = record.bundle(tasks.runner(card[0]).task, card[1])
                    if raised.is_outdated(output.get("evalue", ""), data[RECORD]["view"]["runs"]):
                        cell["outputs"].remove(output)


def _refresh(
    cell: Data, output: Data, tasks: TaskManager, on_disk: list[Data], task_id: str, first_turn: int
) -> None:
    data = output["data"]
    # Once its kernel is gone, a widget shows an error in place of the HTML.
    data.pop(WIDGET, None)
    # A browser sends 0.0 back as 0, so a record that has not changed is taken from the file.
    unchanged = next((old[RECORD] for old in on_disk if old[RECORD] == data[RECORD]), None)
    data[RECORD] = unchanged or data[RECORD]
    if tasks.log.is_at_rest(task_id, record.seq(data)) and (
        unchanged or not record.is_repeat(data)
    ):
        return
    task = tasks.runner(task_id).task
    data.update(record.bundle(task, first_turn))
    if record.is_repeat(data):
        output["data"] = deepcopy(record.replaced(task, first_turn))
        if not _was_drawn_here(output["data"], task, first_turn):
            # Jupyter would sign the notebook, and so trust HTML that anyone can have written.
            cell.setdefault("metadata", {})["trusted"] = False


def _was_drawn_here(data: Data, task: Task, first_turn: int) -> bool:
    logged = task.cells[first_turn].previous or {}
    return not task.foreign and data | {RECORD: None} == logged | {RECORD: None}
