"""Describes the columns of a table, and the values of those that are in memory."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

from msgspec.structs import replace

from ...protocol.kernel.state import Column, Content, Profile
from ...protocol.secrets import is_secret_name
from ..secrets import finder
from ..undo.objects import package_of

LABELS = 8  # A column's content has at most this many labels,
SAMPLE = 5000  # and is taken from this many rows.
PROFILED = 100_000  # A column that the user has pointed at is read for this many rows,
COMMONEST = 20  # and so many of its values are given,
VALUE_CHARACTERS = 60  # each of at most this length.

_FIGURE = re.compile(r"\s*[-+]?[$€£]?\s*\d[\d,. ]*[%kKmMbB]?\s*")
_ORDERED = (int, float, Decimal, date, time, timedelta)
_IN_MEMORY = {
    "pandas": ("DataFrame", "Series"),
    "polars": ("DataFrame", "Series"),
    "pyarrow": ("Table", "RecordBatch", "Array", "ChunkedArray"),
}
_TEXT = {
    "pandas": ("object", "str", "category"),
    "polars": ("String", "Categorical", "Enum"),
    "pyarrow": ("string", "large_string", "dictionary"),
}


def listed(types: Iterable[tuple[Any, Any]], most: int) -> list[Column]:
    """The first columns, from pairs of a name and a type."""
    pairs = list(islice(types, most))
    # NumPy is slow to write a type out, and a wide table has few of them.
    distinct = {id(dtype): dtype for _, dtype in pairs}
    texts = {key: str(dtype) for key, dtype in distinct.items()}
    found = []
    for name, dtype in pairs:
        literal = "" if isinstance(name, str) and name.isidentifier() else repr(name)[:80]
        found.append(Column(str(name)[: 80 if literal else None], texts[id(dtype)], literal))
    return found


def library_of(value: Any) -> str:
    """The library of a table or a column whose values are in memory, and "" for anything else."""
    classes = ((package_of(cls), cls.__name__) for cls in type(value).__mro__)
    return next((package for package, name in classes if name in _IN_MEMORY.get(package, ())), "")


def with_content(table: Any, columns: list[Column]) -> list[Column]:
    """`columns` are the table's first ones."""
    found = list(columns)
    for place, column in enumerate(columns if library_of(table) else ()):
        with suppress(Exception):  # One odd column must not hide all the others.
            if not is_secret_name(column.name):
                content = _Sample(_at(table, place), SAMPLE).content(column.dtype)
                found[place] = replace(column, content=content)
    return found


def profiled(table: Any, place: int, column: Column) -> Column:
    with suppress(Exception):
        if library_of(table) and not is_secret_name(column.name):
            return _Sample(_at(table, place), PROFILED).described(column)
    return column


def as_column(value: Any, dtype: str) -> list[Column]:
    """A series or an array as its only column, if its values are in memory."""
    column = Column("values", dtype)
    with suppress(Exception):
        if library_of(value) and not is_secret_name(str(getattr(value, "name", ""))):
            return [_Sample(value, PROFILED).described(column)]
        if (package_of(type(value)), type(value).__name__) == ("numpy", "ndarray"):
            cells = value.flat[:: value.size // (PROFILED + 1) + 1]
            plain = (cells.astype("datetime64[us]") if cells.dtype.kind == "M" else cells).tolist()
            values = _present(plain)
            content = Content(len(plain) < value.size, len(plain) - len(values))
            return [replace(column, content=content, profile=_profile(values, len(plain)))]
    return []


def _at(table: Any, place: int) -> Any:
    match library_of(table):
        case "pandas":
            return table.iloc[:, place]
        case "polars":
            return table.to_series(place)
    return table.column(place)


class _Sample:
    """Evenly spaced rows of a column."""

    def __init__(self, column: Any, most: int) -> None:
        self._library, step = library_of(column), len(column) // most + 1
        match self._library:
            case "pandas":
                self._rows = column.iloc[::step]
                self._missing = int(self._rows.isna().sum())
            case "polars":
                self._rows = column.gather_every(step)
                self._missing = self._rows.null_count()
            case _:
                self._rows = column[::step]
                self._missing = self._rows.null_count
        self._sampled = len(self._rows) < len(column)

    def _values(self) -> list[Any]:
        match self._library:
            case "pandas":
                return list(self._rows.dropna().tolist())
            case "polars":
                return _present(self._rows.to_list())
        return _present(self._rows.to_pylist())

    def content(self, dtype: str) -> Content:
        content = Content(self._sampled, min(self._missing, 1) if self._sampled else self._missing)
        if not dtype.startswith(_TEXT[self._library]):
            return content
        try:
            values = list(dict.fromkeys(self._values()))
        except TypeError:  # Cells that hold lists cannot be counted.
            return content
        short = [value for value in values[:50] if isinstance(value, str) and len(value) <= 30]
        if 0 < len(values) == len(short) <= min(LABELS, len(self._rows) // 2):
            return replace(content, labels=list(map(str, short)))
        figures = [value for value in short if _FIGURE.fullmatch(value)]
        if len(figures) > 0.8 * len(values[:50]):  # They may be private, so they get no digits.
            return replace(content, figure=re.sub("[0-9]", "9", figures[0]))
        return content

    def described(self, column: Column) -> Column:
        profile = _profile(self._values(), len(self._rows))
        content = self.content(column.dtype)
        return replace(column, content=replace(content, labels=[]), profile=profile)


def _present(values: list[Any]) -> list[Any]:
    return [v for v in values if not (v is None or (type(v) is float and v != v))]


def _profile(values: list[Any], rows: int) -> Profile | None:
    """Cells that hold other objects get none, since even to compare them is to run their code."""
    kinds = set(map(type, values))
    if not all(issubclass(kind, (str, *_ORDERED)) for kind in kinds):
        return None
    counts = Counter(values)
    profile = Profile(rows, len(counts))
    if counts and all(issubclass(kind, _ORDERED) and kind is not bool for kind in kinds):
        with suppress(TypeError):  # A number and a date have no order.
            profile = replace(profile, least=str(min(counts)), most=str(max(counts)))
    if profile.least and len(counts) > COMMONEST:
        return profile
    # Where no value repeats, a few show what they look like.
    commonest = counts.most_common(COMMONEST if len(counts) < max(len(values), COMMONEST) else 5)
    return replace(profile, commonest=[(_written(value), count) for value, count in commonest])


def _written(value: Any) -> str:
    if not isinstance(value, str):
        return str(value)
    text = finder.current().masked_value(value[:20_000])  # A cut could halve a secret.
    return repr(text[:VALUE_CHARACTERS]) + "…" * (len(text) > VALUE_CHARACTERS)
