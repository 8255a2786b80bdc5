"""Turns what code displays into outputs that are plain data, and so safe in any page."""

import io
import sys
from base64 import b64decode, b64encode
from hashlib import sha256
from html.parser import HTMLParser
from typing import Any

from ...protocol import limits
from ...protocol.outputs import Image, Output, Plain, Table
from ...protocol.secrets import MASK, is_secret_name
from ...protocol.secrets.values import is_secret
from ..secrets import finder

TABLE_HTML = 300_000
# Any other type is interactive, or a page of its own, which only the notebook can draw.
_KNOWN = {"text/plain", "text/latex", "text/markdown", "application/json"}
# HTML lets a cell leave out its end tag, so each of these ends one.
_PARTS = {"table", "thead", "tbody", "tfoot", "tr", "td", "th"}


def convert(data: dict[str, Any]) -> Output | None:
    """Return None for a display that a card cannot show."""
    text = str(data.get("text/plain", ""))
    for kind in ("image/png", "image/jpeg"):
        if image := data.get(kind):
            encoded = (
                b64encode(image).decode() if isinstance(image, bytes) else "".join(image.split())
            )
            if len(encoded) * 3 // 4 > limits.IMAGE_BYTES:
                return Plain("[A plot too large to show. Draw it smaller.]", "value")
            return Image("[plot]", f"data:{kind};base64,{encoded}", _pixel_digest(encoded))
    html = data.get("text/html", "")
    if "<table" in html and not text.startswith("<xarray"):
        reader = _TableReader()
        reader.feed(html if len(html) <= TABLE_HTML else "")
        return reader.table(text) or Plain(text, "value")
    if markdown := data.get("text/markdown"):
        return Plain(markdown, "markdown")
    # An object that has a text form of its own needs no other.
    return Plain(text, "value") if data.keys() <= _KNOWN or (html and text[:1] != "<") else None


def _pixel_digest(encoded: str) -> str:
    """The same pixels can be compressed in different ways, so a replay compares them decoded."""
    pillow = sys.modules.get("PIL.Image")  # Matplotlib has loaded it.
    try:
        image = pillow and pillow.open(io.BytesIO(b64decode(encoded)))
        return (
            f"{image.info['Software']} {sha256(image.tobytes()).hexdigest()[:16]}" if image else ""
        )
    except (KeyError, OSError, ValueError):
        return ""


class _TableReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._rows: list[list[str]] = []
        self._head = self._index = self._tables = self._spare = 0
        self._in_head = self._in_cell = False
        # For each column, this has the last row that a cell above it covers.
        self._spanned: dict[int, int] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._tables += tag == "table"
        if tag in _PARTS:
            self._end_cell()
        if tag in ("thead", "tbody", "tfoot"):
            self._in_head = tag == "thead"
        if tag == "tr":
            self._rows.append([])
            self._head += self._in_head
        elif tag in ("td", "th") and self._rows:
            spans = {name: min(int(v), 1000) for name, v in attrs if v and v.isdecimal()}
            row = self._rows[-1]
            while self._spanned.get(len(row), 0) >= len(self._rows):
                row.append("")
            self._spanned[len(row)] = len(self._rows) + spans.get("rowspan", 1) - 1
            row.append("")
            self._in_cell, self._spare = True, spans.get("colspan", 1) - 1
            if tag == "th" and len(self._rows) == self._head + 1:
                self._index = len(row)

    def handle_endtag(self, tag: str) -> None:
        self._in_head &= tag != "thead"
        if tag in _PARTS:
            self._end_cell()

    def _end_cell(self) -> None:
        if self._in_cell:
            self._rows[-1] += [""] * self._spare
            self._in_cell = False

    def handle_data(self, data: str) -> None:
        if self._in_cell:
            self._rows[-1][-1] += data

    def table(self, text: str) -> Table | None:
        if self._tables != 1 or not self._rows:
            return None
        rows = [[_cut(cell.strip()) for cell in row] for row in self._rows]
        text = _mask_columns(rows[: self._head], rows[self._head :], text)
        # pandas hides the middle columns from its text, and a Styler has no text at all.
        if text.startswith("<") or "..." in text:
            shape = text.rpartition("\n")[2] if text.endswith("columns]") else ""
            text = "\n".join([*(" | ".join(row) for row in rows), shape]).strip("\n")
        return Table(text, rows[: self._head], rows[self._head :], self._index)


def _cut(cell: str) -> str:
    """A long cell is masked first, since the cut could halve a secret."""
    if len(cell) <= limits.CELL_CHARACTERS:
        return cell
    return finder.current().masker.mask(cell)[: limits.CELL_CHARACTERS]


def _mask_columns(head: list[list[str]], body: list[list[str]], text: str) -> str:
    """Mask the cells under a secret's name, in place, and return the text without them."""
    secrets = set()
    for names in head:
        for place, name in enumerate(names):
            for row in body if is_secret_name(name) else ():
                if place < len(row) and is_secret(name, row[place]):
                    secrets.add(row[place])
                    row[place] = MASK
    finder.current().masker.learn(secrets, "text")
    return finder.hiding(secrets)(text)
