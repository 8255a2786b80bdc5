"""What a call shows, and how too much of it is cut down to its head, its tail and a count."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

MOST_PIECES = 200
_OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.M)  # This matches what a progress bar overwrote.


class _Output(Struct, frozen=True, tag_field="kind"):
    pass


class Plain(_Output, frozen=True, tag="text"):
    text: str
    style: Literal["stdout", "stderr", "value", "markdown", "error"] = "stdout"


class Table(_Output, frozen=True, tag="table"):
    text: str  # The model reads this text in place of the cells.
    head: list[list[str]]
    body: list[list[str]]
    index: int = 0  # This many leading columns label the rows.


class Image(_Output, frozen=True, tag="image"):
    text: str
    uri: str
    look: str = ""  # This is the program that drew the image, a space, and a digest of its pixels.


class Omitted(_Output, frozen=True, tag="omitted"):
    lines: int
    characters: int

    @property
    def text(self) -> str:
        return f"[… {self.lines:,} lines ({self.characters:,} characters) left out …]"


Output = Plain | Table | Image | Omitted


def merged(outputs: Iterable[Output]) -> list[Output]:
    """Join the neighbouring pieces of each stream, and neighbouring gaps."""

    def joins(output: Output) -> str | None:
        if isinstance(output, Plain) and output.style in ("stdout", "stderr"):
            return output.style
        return "gap" if isinstance(output, Omitted) else None

    result: list[Output] = []
    for kind, group in groupby(outputs, joins):
        pieces = list(group)
        if kind == "gap":
            gaps = [piece for piece in pieces if isinstance(piece, Omitted)]
            result.append(Omitted(sum(g.lines for g in gaps), sum(g.characters for g in gaps)))
        elif kind:
            text = "".join(piece.text for piece in pieces)
            text = _OVERWRITTEN.sub("", text) if "\r" in text else text
            result.append(replace(pieces[0], text=text))
        else:
            result += pieces
    return result


def clipped(outputs: Iterable[Output], limit: int) -> list[Output]:
    """Keep at most `limit` characters of text, in whole lines where there are any.

    Tables and plots stay wherever they are.
    """
    outputs = merged(outputs)
    if len(outputs) > MOST_PIECES:  # Merge stderr into stdout if the two alternate too often.
        outputs = merged(
            Plain(o.text) if isinstance(o, Plain) and o.style == "stderr" else o for o in outputs
        )
    total = sum(len(output.text) for output in outputs if isinstance(output, Plain))
    if total <= limit:
        return outputs
    result: list[Output] = []
    start = 0
    for output in outputs:
        if not isinstance(output, Plain):
            result.append(output)
            continue
        text = output.text
        low, high = max(limit // 2 - start, 0), min(total - limit // 2 - start, len(text))
        start += len(text)
        if low >= high:
            result.append(output)
            continue
        low = text.rfind("\n", low // 2, low) + 1 or low
        high = text.find("\n", high - 1, (high + len(text)) // 2) + 1 or high
        gap = Omitted(text.count("\n", low, high), high - low)
        pieces = replace(output, text=text[:low]), gap, replace(output, text=text[high:])
        result += [piece for piece in pieces if piece is gap or piece.text]
    return merged(result)


def abridged(outputs: Iterable[Output], characters: int) -> list[Output]:
    """Clip outputs for display. Tables are cut down too, to about as many characters as text."""
    return [
        _fewer_rows(output, characters) if isinstance(output, Table) else output
        for output in clipped(outputs, characters)
    ]


def _fewer_rows(table: Table, characters: int) -> Table:
    width = max(map(len, table.body), default=1) or 1
    half = max(characters // 8 // width, 1)
    body, left_out = table.body, len(table.body) - 2 * half
    if left_out > 1:
        gap = [f"… {left_out:,} rows left out", *[""] * (width - 1)]
        body = [*body[:half], gap, *body[-half:]]
    return Table(as_text([Plain(table.text)], characters), table.head, body, table.index)


def as_text(outputs: Iterable[Output], limit: int | None = None) -> str:
    """The outputs as the model reads them."""
    flat = [o if isinstance(o, Plain | Omitted) else Plain(o.text, "value") for o in outputs]
    kept = flat if limit is None else clipped(flat, limit)
    return "\n".join(output.text.removesuffix("\n") for output in kept)
