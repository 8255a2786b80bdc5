"""The plots, tables and image files that a document can take in."""

import re
from base64 import b64decode
from pathlib import Path

from ...protocol.cells import Cell
from ...protocol.events import Shown
from ...protocol.outputs import Image, Table
from ...protocol.secrets.events import mask_event, mask_json
from ..api import Context, ToolError
from ..declared import declared
from ..files.cells import cell_input
from ..files.decoding import image_kind
from ..files.disk import read_existing
from . import tables
from .document import Picture

_OF_A_CELL = re.compile(r"\]\(\s*<?(?:plot|table):(\d{1,5})\.\d")


def cells_named(markdown: str) -> list[int]:
    """The numbers of the cells whose plots or tables a document takes in."""
    return sorted(set(map(int, _OF_A_CELL.findall(markdown))))


class Exhibits:
    """Create this on the event loop, where the task is safe to read. Call `get` in a thread."""

    def __init__(self, context: Context, cells: list[Cell], as_saved: bool) -> None:
        self.shown: list[Shown] = []  # The approval shows these exhibits, which `get` has taken.
        self.files: list[Path] = []
        self._context = context
        self._found: dict[str, tuple[Image | Table, str]] = {}  # Each has its call's title.
        self._counts = {"plot": 0, "table": 0}
        # Calls are counted as they ended, so that a parallel step never renumbers earlier exhibits.
        ended = (call for call in context.task.calls.values() if not call.open)
        for call in sorted(ended, key=lambda call: call.ended or 0):
            for output in () if declared(call.part.tool).recalls else call.outputs:
                if isinstance(output, Image | Table):
                    kind = "plot" if isinstance(output, Image) else "table"
                    self._counts[kind] += 1
                    self._found[f"{kind}:{self._counts[kind]}"] = output, call.review.title
        self.inputs = [cell_input(cell, context.masker.mask, as_saved) for cell in cells]
        for cell in cells:
            for name, shown in cell.exhibits():
                self._found[name] = mask_event(context.masker, shown, True), f"cell {cell.number}"

    def get(self, target: str) -> Picture | str:
        """A picture, or a table in Markdown."""
        kind, colon, number = target.partition(":")
        if not (colon and kind in self._counts):
            return self._file(target)
        name = f"{kind}:{self._counts[kind]}" if number == "last" else target
        if name not in self._found:
            there = [f'{name} from "{title}"' for name, (_, title) in self._found.items()]
            raise ToolError(
                f"There is no {target}. There are: {'; '.join(there) or 'nothing'}. "
                "A table counts when it is displayed, not when it is printed."
            )
        output, title = self._found[name]
        label = f'{target} is from "{title}"'
        if isinstance(output, Image) and output.uri:
            self.shown.append(Shown(name, label=label))
            return _picture(b64decode(output.uri.partition(",")[2]), target)
        if isinstance(output, Image) or not output.body + output.head:
            raise ToolError(f"The notebook does not have all of {target}. Show it again.")
        if tables.is_cut(output):
            raise ToolError(
                f'{target} is not whole: pandas left out rows or columns as "...". Show a smaller '
                "table, or display it inside pd.option_context('display.max_rows', None, "
                "'display.max_columns', None), and use the new number. "
                "For a large table, use to_excel or to_csv."
            )
        names, *body = tables.cells(output)
        # A styled frame has no text in which a column of secrets could have been found.
        named = (zip(row, names, strict=True) for row in body)
        cells = [
            names,
            *([mask_json(self._context.masker, *pair) for pair in row] for row in named),
        ]
        if any(cell.endswith(("...", "…")) for row in cells for cell in row):
            label += ', and its values that end in "..." may have been shortened for display'
        markdown = tables.markdown(cells)
        self.shown.append(Shown(markdown, "markdown", label))
        return markdown

    def _file(self, target: str) -> Picture:
        if re.match(r"\w\w+:|//", target):
            raise ToolError(
                f"An image must be plot:N, table:N or a PNG or JPEG file. Link to {target[:80]}."
            )
        path = self._context.places.resolve(target)
        picture = _picture(read_existing(self._context, path) or b"", target)
        self.files.append(path)
        self.shown.append(Shown(str(path), label=f"{target} is copied in"))
        return picture


def _picture(data: bytes, name: str) -> Picture:
    kind = image_kind(data)
    if kind not in ("png", "jpeg"):
        raise ToolError(f"There is no PNG or JPEG image at {name}.")
    return Picture(kind, data)
