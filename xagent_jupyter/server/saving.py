"""Makes a notebook that is being saved hold its runs as the log has them."""

from contextlib import suppress
from typing import Any

from ..protocol.errors import Refusal
from ..protocol.mime import RECORD, WIDGET
from ..sharing import record
from .service import Service


def refresh_outputs(notebook: dict[str, Any], service: Service) -> None:
    for cell in notebook.get("cells", []):
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if subject := record.subject(data):
                # Once its kernel is gone, a widget shows an error in place of the HTML beside it.
                data.pop(WIDGET, None)
                (task_id, first_turn), seq = subject, data[RECORD]["view"]["head"].get("seq")
                with suppress(Refusal):  # Another machine's run stays as it came.
                    if not service.log.is_at_rest(task_id, seq):
                        data.update(record.bundle(service.runner(task_id).task, first_turn))
