"""The live card."""

from pathlib import Path

from anywidget import AnyWidget
from traitlets import Dict, Int, Unicode


class Card(AnyWidget):
    """The page draws the card from the server, so that it works while the kernel is busy."""

    _esm = (Path(__file__).parents[2] / "static" / "widget.js").read_text(encoding="utf-8")

    task_id = Unicode().tag(sync=True)
    first_turn = Int(1).tag(sync=True)
    state = Unicode("pending").tag(sync=True)
    # This is the whole view if the page cannot reach the server, and is otherwise empty.
    view = Dict().tag(sync=True)
