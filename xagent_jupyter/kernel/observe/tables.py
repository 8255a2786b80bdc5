"""Fingerprints a table column by column, and counts how two versions of one differ."""

import sys
import weakref
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from ...protocol import limits
from ...protocol.observed import Change, Gap, Input
from ...protocol.secrets import is_secret_name
from .. import patches
from ..secrets import finder
from ..undo import dataframes
from ..undo.objects import is_constant, package_of
from .columns import OfObjects, TooLarge, of_column, of_rows

_FEW_ROWS = 50  # In so short a column, a digest would let a weak secret be guessed.
_COUNTED = 20  # The values that differ are counted in this many columns.


@dataclass
class Table:
    fingerprint: Input
    # A pandas table as it was. It shares its buffers with the table until one of them is written.
    copy: Any = None


# While a copy shares all of its table's buffers, the fingerprint holds. The key is the table's id.
_known: dict[int, tuple["weakref.ref[Any]", Table]] = {}


def is_table(value: Any) -> bool:
    match package_of(type(value)), type(value).__name__:
        case ("polars", "DataFrame" | "Series") | ("pyarrow", "Table"):
            return "numpy" in sys.modules
    return dataframes.is_frame(value)


def look(table: Any, of_objects: OfObjects) -> Table:
    key = id(table)
    if (known := _known.get(key)) and dataframes.is_untouched(table, known[1].copy):
        return known[1]
    holds_objects = False

    def noting(items: list[Any]) -> str:
        nonlocal holds_objects
        holds_objects |= not all(map(is_constant, set(map(type, items))))
        return of_objects(items)

    found = Table(_fingerprint(table, noting))
    _known.pop(key, None)
    # An object in a cell can change while the buffers stay as they are.
    if dataframes.is_frame(table) and dataframes.copies_on_write() and not holds_objects:
        found.copy = dataframes.copy(table)
        _known[key] = weakref.ref(table, lambda _: _known.pop(key, None)), found
    return found


def with_digest(digest: str) -> Table | None:
    """Any thread may call this."""
    return next((t for _, t in list(_known.values()) if t.fingerprint.digest == digest), None)


def _fingerprint(table: Any, of_objects: OfObjects) -> Input:
    digests, gap, numbers = list[tuple[str, str]](), None, _of_numbers(table)
    for at, name in enumerate(_names(table)):
        if at in numbers and not is_secret_name(name):
            digests.append((name, numbers[at]))
            continue
        digest, own_gap = _column(name, _at(table, at), of_objects)
        digests.append((name, digest))
        gap = gap or own_gap
    levels = [_column(*level, of_objects) for level in _index(table)]
    gap = gap or next((own_gap for _, own_gap in levels if own_gap), None)
    names = list(map(str, table.index.names)) if dataframes.is_frame(table) else []
    whole = xxh3_64_hexdigest(ascii((table.shape, digests, names, levels)).encode())
    named = len(table.shape) == 2 and len(digests) <= limits.LISTED_PARTS
    parts: dict[str, str] = {}
    for name, digest in digests if named else ():  # Two columns can have one name.
        both = xxh3_64_hexdigest((parts[name] + digest).encode()) if name in parts else digest
        parts[name] = both[:8]
    return Input("variable", "", digest=whole, gap=gap, size=table.shape[0], parts=parts)


def _of_numbers(table: Any) -> dict[int, str]:
    """The digests of a pandas table's plain numeric columns, by position."""
    digests: dict[int, str] = {}
    for positions, matrix in patches.frame_matrices(table) if dataframes.is_frame(table) else ():
        if matrix.dtype.kind in "biuf":
            with suppress(TooLarge):
                digests.update(zip(positions, of_rows(matrix), strict=True))
    return digests


def _column(name: str, column: Any, of_objects: OfObjects) -> tuple[str, Gap | None]:
    if is_secret_name(name):
        return "", "secret"
    if len(column) <= _FEW_ROWS and getattr(getattr(column, "dtype", None), "kind", "O") == "O":
        texts = [cell for cell in sys.modules["numpy"].asarray(column) if isinstance(cell, str)]
        if finder.current().masker.known.find("\n".join(texts)):
            return "", "secret"
    try:
        return of_column(column, of_objects), None
    except TooLarge:
        return "", "large"


def _names(table: Any) -> list[str]:
    if len(table.shape) == 1:
        return [str(table.name)]
    if package_of(type(table)) == "pyarrow":
        return list(table.column_names)
    return list(map(str, table.columns.tolist() if dataframes.is_frame(table) else table.columns))


def _at(table: Any, position: int) -> Any:
    if len(table.shape) == 1:
        return table
    if dataframes.is_frame(table):
        return table.iloc[:, position]
    return table[position] if package_of(type(table)) == "pyarrow" else table.to_series(position)


def _index(table: Any) -> list[tuple[str, Any]]:
    """The levels of a pandas index, unless it only counts the rows."""
    if not dataframes.is_frame(table):
        return []
    index = table.index
    if index.dtype.kind == "i" and index.equals(sys.modules["pandas"].RangeIndex(len(index))):
        return []
    return [(str(name), index.get_level_values(at)) for at, name in enumerate(index.names)]


def is_retyped(old: Any, new: Any) -> bool:
    """Whether a pandas table's columns have other types, which a digest may not tell."""
    if old is None or not dataframes.is_frame(new):
        return False
    then, now = ([table.dtype] if table.ndim == 1 else list(table.dtypes) for table in (old, new))
    return then != now


def counted(change: Change, old: Any, new: Any) -> Change:
    """Add what only the two pandas tables themselves can tell."""
    if old is None or not dataframes.is_frame(new) or old.ndim != new.ndim or change.sizes:
        return change
    if not old.index.equals(new.index):
        return replace(change, values={}, reindexed=True)
    values, missing, isna = dict(change.values), {}, sys.modules["pandas"].isna
    olds, news = _names(old), _names(new)
    for name in [name for name in values if news.count(name) == 1][:_COUNTED]:
        with suppress(Exception):  # Not every two types can be compared.
            then, now = _at(old, olds.index(name)).array, _at(new, news.index(name)).array
            if then.dtype != now.dtype and not {then.dtype.kind, now.dtype.kind} <= set("iuf"):
                then, now = then.astype(object), now.astype(object)
            was, became = isna(then), isna(now)
            both = ~(was | became)
            values[name] = int((was != became).sum() + (then[both] != now[both]).sum())
            missing[name] = int((became & ~was).sum())
    return replace(change, values=values, missing={name: n for name, n in missing.items() if n})
