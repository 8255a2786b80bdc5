"""The MIME types in a cell's output."""

import re
from typing import Any

RECORD = "application/vnd.xagent.task+json"
RECORD_FORMAT = 2
WIDGET = "application/vnd.jupyter.widget-view+json"

_PICTURE = re.compile(r'<img id="xagent-([\w-]+)" src="(data:image/\w+;base64,[\w+/=]+)"')


def pictures_in(data: dict[str, Any]) -> dict[str, str]:
    """The pictures in an output, by id. They are stored once, in the HTML that any viewer shows."""
    return dict(_PICTURE.findall("".join(data.get("text/html", ""))))
