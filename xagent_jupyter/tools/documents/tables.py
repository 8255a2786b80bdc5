"""A table that the kernel displayed, as a Markdown table."""

import re
from itertools import pairwise

from ...protocol.limits import CELL_CHARACTERS
from ...protocol.outputs import Table
from .document import literal

_GAPS = "...", "…"  # pandas and Polars mark left-out rows and columns with these.
_NUMBER = re.compile(r"[-+]?[$€£]?[\d,]*\.?\d+(e[-+]\d+)?%?|NaN|<NA>|None|-?inf|")


def is_cut(table: Table) -> bool:
    values = [set(row[table.index :]) for row in table.body]
    if any(row and row[0].startswith("… ") for row in table.body):  # A saved run has cut it.
        return True
    return any({gap} in values or any(gap in row for row in table.head) for gap in _GAPS)


def cells(table: Table) -> list[list[str]]:
    """One heading row and the body, with nothing left to be implied by a merged cell."""
    width, index = max(map(len, table.head + table.body)), table.index
    head, body = (
        [
            [c + "…" * (len(c) >= CELL_CHARACTERS) for c in row] + [""] * (width - len(row))
            for row in part
        ]
        for part in (table.head or [[]], table.body)
    )
    levels = [row[index:] for row in head if any(row[index:])] or [[""] * (width - index)]
    columns = _unmerged([list(parts) for parts in zip(*levels, strict=True)])
    names = head[-1][:index] + [" ".join(filter(None, parts)) for parts in columns]
    labels = _unmerged([row[:index] for row in body])
    body = [label + row[index:] for label, row in zip(labels, body, strict=True)]
    counted = index == 1 < width and all(row[0] == str(n) for n, row in enumerate(body))
    skipped = 1 if counted and not names[0] else 0  # pandas' default index says nothing.
    return [row[skipped:] for row in [names, *body]]


def _unmerged(labels: list[list[str]]) -> list[list[str]]:
    """Fill in the outer levels that a label shares with the one before it, and so leaves out. A
    blank that follows a name is really blank, as in a row of totals."""
    for before, label in pairwise(labels):
        shared = next((level for level, part in enumerate(label) if part), len(label) - 1)
        label[:shared] = before[:shared]
    return labels


def markdown(cells: list[list[str]]) -> str:
    names, *body = cells
    numeric = [all(_NUMBER.fullmatch(row[n]) for row in body) for n in range(len(names))]
    lines = [[literal(cell) for cell in row] for row in cells]
    lines.insert(1, ["--:" if right else "---" for right in numeric])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
