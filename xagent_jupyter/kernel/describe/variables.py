"""Describes the user's variables.

Only types that we know are looked into, and only at what costs nothing: on any other object, even
`len` or `shape` can start a computation.
"""

import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ...protocol.kernel.jobs import RanCell, Scene
from ...protocol.secrets import is_secret_name
from ..secrets import finder
from ..undo.objects import package_of
from . import cells

MOST = 100
COLUMNS = 60
CELL_CHARACTERS = 4000
CLOSELY = 3  # The first so many frames have their content described,
LABELS = 8  # with at most this many labels for a column,
SAMPLE = 5000  # from this many rows.
_FIGURE = re.compile(r"\s*[-+]?[$€£]?\s*\d[\d,. ]*[%kKmMbB]?\s*")
_SIZED = (str, bytes, list, tuple, set, frozenset, dict, range)


def of(shell: InteractiveShell) -> dict[str, Any]:
    hidden = shell.user_ns_hidden
    return {
        name: value
        for name, value in list(shell.user_ns.items())
        if isinstance(name, str)
        and not name.startswith("_")
        and not (name in hidden and hidden[name] is value)
    }


def scene(shell: InteractiveShell, focus: str) -> Scene:
    variables = of(shell)
    finder.current().look(shell)
    modules = [
        name if name == value.__name__ else f"{name} ({value.__name__})"
        for name, value in variables.items()
        if issubclass(type(value), ModuleType)
    ]
    named = set(re.findall(r"\w+", focus))
    names = [n for n in reversed(variables) if not issubclass(type(variables[n]), ModuleType)]
    names.sort(key=lambda name: (name not in named, _kind(variables[name]) != "DataFrame"))
    frames = [name for name in names[:MOST] if _kind(variables[name]) == "DataFrame"][:CLOSELY]
    lines = [f"{name}: {summary(name, variables[name], name in frames)}" for name in names[:MOST]]
    return Scene(lines, len(names[MOST:]), modules[:40], ran=list(_cells()))


def _cells() -> Iterator[RanCell]:
    secrets = finder.current()
    for source, ending in cells.ran():
        lines = secrets.masked_source(source).splitlines()
        if kept := [line for line in lines if line.strip() and "%load_ext" not in line]:
            failed = ending.startswith("failed")
            ending = secrets.hiding(source, typed_too=True)(ending) if failed else ending
            yield RanCell(_bounded("\n".join(kept)), _bounded(ending))


def _bounded(text: str) -> str:
    """The server masks it and cuts it shorter. What is cut here has to be masked here."""
    if len(text) <= CELL_CHARACTERS:
        return text
    text, half = finder.current().masker.mask(text), CELL_CHARACTERS // 2
    return text[:half] + text[half:][-half:]


def _kind(value: Any) -> str:
    """The name of the table or array class that a value is, if it is one."""
    for cls in type(value).__mro__:
        if package_of(cls) in ("pandas", "polars", "numpy"):
            return cls.__name__
    return ""


def summary(name: str, value: Any, closely: bool = True) -> str:
    try:
        return _summary(name, value, closely)
    except Exception:  # One odd object must not hide all the others.
        return type(value).__name__


def _summary(name: str, value: Any, closely: bool) -> str:
    cls, kind = type(value), _kind(value)
    package = package_of(cls)
    label = cls.__name__ if package in ("builtins", "__main__") else f"{package} {cls.__name__}"
    if kind == "DataFrame":
        return f"{label}, {_frame(value, closely)}"
    if kind == "Series":
        return f"{label}, {len(value)} values ({value.dtype})"
    if kind == "ndarray":
        return f"{label}, shape {value.shape} ({value.dtype})"
    if cls in _SIZED:
        return f"{label}, length {len(value)}"
    small = cls in (bool, float, type(None)) or (cls is int and value.bit_length() < 128)
    if small and not is_secret_name(name):
        return f"{label}, {value}"
    if cls is FunctionType:
        code = value.__code__
        return f"function ({', '.join(code.co_varnames[: code.co_argcount])})"
    return label


def _frame(frame: Any, closely: bool) -> str:
    rows, width = frame.shape
    sample = frame.iloc[:: rows // SAMPLE + 1] if closely and hasattr(frame, "iloc") else None
    columns = []
    pairs = islice(zip(frame.columns, frame.dtypes, strict=True), COLUMNS)
    for place, (name, dtype) in enumerate(pairs):
        content = ""
        if sample is not None and not is_secret_name(str(name)):
            content = _content(sample.iloc[:, place], rows)
        columns.append(f"{_column(name)} ({dtype}{content})")
    more = f", and {width - COLUMNS} more" if width > COLUMNS else ""
    levels = getattr(getattr(frame, "index", None), "names", ())
    index = ", ".join(str(level) for level in levels if level is not None)
    indexed = f", indexed by {index}" if index else ""
    return f"{rows} rows × {width} columns{indexed}: {', '.join(columns)}{more}"


def _content(column: Any, rows: int) -> str:
    """What a model would guess wrongly about a column, from a sample of its `rows`."""
    whole, missing = len(column) == rows, int(column.isna().sum())
    text = f", {missing if whole else 'some'} missing" if missing else ""
    if not str(column.dtype).startswith(("object", "str", "category")):
        return text
    with suppress(TypeError):  # Cells that hold lists.
        values = column.dropna().unique()
        short = [value for value in values[:50] if isinstance(value, str) and len(value) <= 30]
        if 0 < len(values) == len(short) <= min(LABELS, len(column) // 2):  # 'male', not 'Male'.
            return f"{text}: {', '.join(map(repr, map(str, short)))}{'' if whole else ', …'}"
        figures = [value for value in short if _FIGURE.fullmatch(value)]
        if len(figures) > 0.8 * len(values[:50]):  # Only their shape, for they may be private.
            return f"{text}, numbers as text, shaped like {re.sub('[0-9]', '9', figures[0])!r}"
    return text


def _column(name: object) -> str:
    """Quoted unless it is a plain word, so that stray spaces and number labels show."""
    return name if isinstance(name, str) and name.isidentifier() else repr(name)[:80]


class _MaskedRepr(reprlib.Repr):
    """A long text is masked before its middle is left out, which could halve a secret."""

    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(self._masked(x), level)

    def repr_instance(self, x: Any, level: int) -> str:
        text = super().repr_instance(x, level)
        if len(text) < self.maxother:
            return text
        text, half = self._masked(repr(x)), self.maxother // 2
        return text if len(text) <= self.maxother else f"{text[: half - 2]}...{text[1 - half :]}"

    def _masked(self, text: str) -> str:
        if len(text) < self.maxstring // 2:
            return text
        ends = text if len(text) <= 200_000 else text[:100_000] + text[-100_000:]
        return finder.current().masker.mask(ends)


def inspect(name: str, value: Any) -> list[Any]:
    """What to show of a variable: text to print, and objects to display."""
    parts: list[Any] = [f"{name}: {summary(name, value)}"]
    finder.current().look_into([(name, value)])
    if is_secret_name(name):
        return [*parts, "Its name says that it is a secret, so its value is not shown."]
    if _kind(value) in ("DataFrame", "Series"):
        return [*parts, value.head(5)]
    brief = _MaskedRepr()
    brief.maxstring = brief.maxother = 2000
    brief.maxlist = brief.maxtuple = brief.maxset = brief.maxdict = 20
    return [*parts, brief.repr(value)]
