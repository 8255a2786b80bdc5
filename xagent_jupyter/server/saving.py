"""Makes a notebook that is being saved hold its runs as the log has them."""

from typing import Any

from ..protocol.errors import NotFound
from ..protocol.mime import WIDGET
from ..sharing import record
from .service import Service


def refresh_outputs(notebook: dict[str, Any], service: Service) -> None:
    for cell in notebook.get("cells", []):
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if subject := record.subject(data):
                # Once its kernel is gone, a widget shows an error in place of the HTML beside it.
                data.pop(WIDGET, None)
                try:
                    data.update(record.bundle(service.runner(subject[0]).task, subject[1]))
                except NotFound:
                    continue  # Another machine's run stays as it came.
