"""The plots, tables and image files that a document can take in."""

import re
from base64 import b64decode
from itertools import pairwise
from pathlib import Path

from ...protocol.events import Shown
from ...protocol.outputs import Image, Table
from ..api import Context, ToolError
from ..disk import read_existing
from .document import Picture, literal

_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg"}
_KEPT_OF_A_CELL = 200  # The kernel side cuts a cell here, and leaves no mark.
_NUMBER = re.compile(r"[-+]?[$€£]?[\d,]*\.?\d+(e[-+]\d+)?%?|NaN|<NA>|None|-?inf|")


class Exhibits:
    """Make it on the loop, where the task is safe to read. `get` blocks."""

    def __init__(self, context: Context) -> None:
        self.shown: list[Shown] = []  # What has been taken, for the approval.
        self.files: list[Path] = []
        self._context = context
        self._found: dict[str, tuple[Image | Table, str]] = {}  # With the title of its call.
        self._counts = {"plot": 0, "table": 0}
        # In the order of their ends, so that a parallel step never renumbers what is there.
        ended = (call for call in context.task.calls.values() if not call.open)
        for call in sorted(ended, key=lambda call: call.ended or 0):
            for output in call.outputs:
                if isinstance(output, Image | Table):
                    kind = "plot" if isinstance(output, Image) else "table"
                    self._counts[kind] += 1
                    self._found[f"{kind}:{self._counts[kind]}"] = output, call.review.title

    def get(self, target: str) -> Picture | str:
        """A picture, or a table in Markdown."""
        kind, colon, number = target.partition(":")
        if not (colon and kind in self._counts):
            return self._file(target)
        name = f"{kind}:{self._counts[kind]}" if number == "last" else target
        if name not in self._found:
            there = [f'{name} from "{title}"' for name, (_, title) in self._found.items()]
            raise ToolError(
                f"There is no {target}. This task has shown: {'; '.join(there) or 'nothing'}. "
                "A table counts when it is displayed, not when it is printed."
            )
        output, title = self._found[name]
        label = f'{target} is from "{title}"'
        if isinstance(output, Image):
            self.shown.append(Shown(name, label=label))
            return _picture(b64decode(output.uri.partition(",")[2]), target)
        if _is_cut(output):
            raise ToolError(
                f'{target} is not whole: pandas left out rows or columns as "...". Show a smaller '
                "table, or display it inside pd.option_context('display.max_rows', None, "
                "'display.max_columns', None), and use the new number. "
                "For a large table, use to_excel or to_csv."
            )
        cells = _cells(output)
        if any(cell.endswith(("...", "…")) for row in cells for cell in row):
            label += ', and its values that end in "..." may have been shortened for display'
        markdown = _markdown(cells)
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
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            return Picture(kind, data)
    raise ToolError(f"There is no PNG or JPEG image at {name}.")


def _is_cut(table: Table) -> bool:
    gaps = [row[table.index :] for row in table.body]
    return any("..." in row for row in table.head) or any(set(row) == {"..."} for row in gaps)


def _cells(table: Table) -> list[list[str]]:
    """One heading row and the body, with nothing left to be implied by a merged cell."""
    width, index = max(map(len, table.head + table.body)), table.index
    head, body = (
        [
            [c + "…" * (len(c) >= _KEPT_OF_A_CELL) for c in row] + [""] * (width - len(row))
            for row in part
        ]
        for part in (table.head or [[]], table.body)
    )
    levels = [row[index:] for row in head if any(row[index:])] or [[""] * (width - index)]
    for level in levels[:-1]:
        for column in range(1, len(level)):
            level[column] = level[column] or level[column - 1]
    names = head[-1][:index] + [" ".join(parts).strip() for parts in zip(*levels, strict=True)]
    for above, row in pairwise(body):
        for column in range(index - 1):
            row[column] = row[column] or above[column]
    counted = index == 1 < width and all(row[0] == str(n) for n, row in enumerate(body))
    skipped = 1 if counted and not names[0] else 0  # pandas' default index says nothing.
    return [row[skipped:] for row in [names, *body]]


def _markdown(cells: list[list[str]]) -> str:
    names, *body = cells
    numeric = [all(_NUMBER.fullmatch(row[n]) for row in body) for n in range(len(names))]
    lines = [[literal(cell) for cell in row] for row in cells]
    lines.insert(1, ["--:" if right else "---" for right in numeric])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
