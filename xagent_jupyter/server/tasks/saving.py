"""Makes a notebook that is being saved hold its runs as the log has them."""

from contextlib import suppress
from typing import Any

from ...protocol.errors import Refusal
from ...protocol.record import raised
from ...protocol.record.mime import RECORD, WIDGET
from ...sharing import record
from .manager import TaskManager


def refresh_outputs(notebook: dict[str, Any], tasks: TaskManager) -> None:
    for cell in notebook.get("cells", []):
        card = None
        for output in list(cell.get("outputs", [])):
            data = output.get("data", {})
            with suppress(Refusal):  # Another machine's run stays as it came.
                if subject := record.subject(data):
                    card = subject
                    # Once its kernel is gone, a widget shows an error in place of the HTML.
                    data.pop(WIDGET, None)
                    if not tasks.log.is_at_rest(card[0], data[RECORD]["view"]["head"].get("seq")):
                        data.update(_bundle(tasks, *card))
                elif card and output.get("ename") == raised.NAME:
                    runs = _bundle(tasks, *card)[RECORD]["view"]["runs"]
                    if raised.is_outdated(output.get("evalue", ""), runs):
                        cell["outputs"].remove(output)


def _bundle(tasks: TaskManager, task_id: str, first_turn: int) -> dict[str, Any]:
    return record.bundle(tasks.runner(task_id).task, first_turn)
