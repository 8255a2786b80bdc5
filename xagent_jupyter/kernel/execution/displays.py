"""Turns what code displays into outputs that are plain data, and so safe in any page."""

import io
import json
import sys
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import Any

from ...protocol import limits
from ...protocol.html_tables import TableReader
from ...protocol.outputs import Image, Output, Plain, Table
from ...protocol.secrets import MASK, is_secret_name
from ...protocol.secrets.values import is_secret
from ..secrets import finder

TABLE_HTML = 300_000
# Any other type is interactive, or a page of its own, which only the notebook can draw.
_KNOWN = {"text/plain", "text/latex", "text/markdown", "application/json"}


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
        return _table(html, text) or Plain(text, "value")
    if markdown := data.get("text/markdown"):
        return Plain(markdown, "markdown")
    has_text = text[:1] not in ("", "<")
    if not has_text and (latex := data.get("text/latex")):
        return Plain(latex, "markdown")
    if not has_text and "application/json" in data and data.keys() <= _KNOWN:
        return Plain(json.dumps(data["application/json"], ensure_ascii=False, default=str), "value")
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


def _table(html: str, text: str) -> Table | None:
    reader = TableReader()
    reader.feed(html if len(html) <= TABLE_HTML else "")
    head, body, index = reader.cells()
    head, body = ([list(map(_cut, row)) for row in part] for part in (head, body))
    if not (head or body):
        return None
    text = _mask_columns(head, body, text)
    # pandas hides the middle columns from its text, and a Styler has no text at all.
    if text.startswith("<") or "..." in text:
        shape = text.rpartition("\n")[2] if text.endswith("columns]") else ""
        text = "\n".join([*(" | ".join(row) for row in [*head, *body]), shape]).strip("\n")
    return Table(text, head, body, index)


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
