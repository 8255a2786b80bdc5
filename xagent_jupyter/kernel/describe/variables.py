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

from ...disk.fingerprints import short
from ...protocol.kernel.state import Column, Content, KernelState, RanCell, Variable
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
_IPYTHONS = re.compile(r"_+|_i*\d*|_[iod]h|__\w+__")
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


def reachable(shell: InteractiveShell, named: set[str]) -> dict[str, Any]:
    """The variables, with the private ones that some code names."""
    space = shell.user_ns
    private = {n for n in named if n.startswith("_") and not _IPYTHONS.fullmatch(n)}
    return of(shell) | {name: space[name] for name in private & space.keys()}


def kernel_state(shell: InteractiveShell, focus: str) -> KernelState:
    variables = of(shell)
    finder.current().look(shell)
    modules = [
        (name, str(value.__name__))
        for name, value in variables.items()
        if issubclass(type(value), ModuleType)
    ]
    named = set(re.findall(r"\w+", focus))
    names = [n for n in reversed(variables) if not issubclass(type(variables[n]), ModuleType)]
    names.sort(key=lambda name: (name not in named, _kind(variables[name]) != "DataFrame"))
    frames = [name for name in names[:MOST] if _kind(variables[name]) == "DataFrame"][:CLOSELY]
    described = [describe(name, variables[name], name in frames) for name in names[:MOST]]
    return KernelState(
        described, len(names[MOST:]), dict(modules[:40]), list(_cells()), finder.current().hidden()
    )


def _cells() -> Iterator[RanCell]:
    secrets = finder.current()
    for source, error, answer in cells.ran():
        lines = secrets.masked_source(source).splitlines()
        if kept := [line for line in lines if line.strip() and "%load_ext" not in line]:
            error = error and secrets.hiding(source, typed_too=True)(error)
            told = _bounded("\n".join(kept)), _bounded(error), _bounded(answer)
            yield RanCell(*told, short(source.strip()))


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


def describe(name: str, value: Any, closely: bool = True) -> Variable:
    """Only a table that is looked at `closely` has the content of its columns described."""
    try:
        return _variable(name, value, closely)
    except Exception:  # One odd object must not hide all the others.
        return Variable(name, type(value).__name__)


def _variable(name: str, value: Any, closely: bool) -> Variable:
    cls, kind = type(value), _kind(value)
    package = package_of(cls)
    label = cls.__name__ if package in ("builtins", "__main__") else f"{package} {cls.__name__}"
    if kind == "DataFrame":
        levels = getattr(getattr(value, "index", None), "names", ())
        index = [str(level) for level in levels if level is not None]
        columns = list(_columns(value, closely))
        return Variable(name, label, "table", list(value.shape), columns=columns, index=index)
    if kind == "Series":
        return Variable(name, label, "series", [len(value)], str(value.dtype))
    if kind == "ndarray":
        return Variable(name, label, "array", list(value.shape), str(value.dtype))
    if cls in _SIZED:
        return Variable(name, label, "sized", [len(value)])
    if cls is FunctionType:
        parameters = value.__code__.co_varnames[: value.__code__.co_argcount]
        return Variable(name, label, "function", parameters=list(parameters))
    small = cls in (bool, float, type(None)) or (cls is int and value.bit_length() < 128)
    return Variable(name, label, value=str(value) if small and not is_secret_name(name) else "")


def _columns(frame: Any, closely: bool) -> Iterator[Column]:
    rows = frame.shape[0]
    sample = frame.iloc[:: rows // SAMPLE + 1] if closely and hasattr(frame, "iloc") else None
    pairs = islice(zip(frame.columns, frame.dtypes, strict=True), COLUMNS)
    for place, (name, dtype) in enumerate(pairs):
        content = None
        if sample is not None and not is_secret_name(str(name)):
            content = _content(sample.iloc[:, place], rows)
        literal = "" if isinstance(name, str) and name.isidentifier() else repr(name)[:80]
        yield Column(str(name)[: 80 if literal else None], str(dtype), literal, content)


def _content(column: Any, rows: int) -> Content:
    """`column` is a sample of a column that has so many `rows`."""
    sampled, missing = len(column) < rows, int(column.isna().sum())
    missing = min(missing, 1) if sampled else missing
    if str(column.dtype).startswith(("object", "str", "category")):
        with suppress(TypeError):  # Cells that hold lists cannot be counted.
            values = column.dropna().unique()
            short = [value for value in values[:50] if isinstance(value, str) and len(value) <= 30]
            if 0 < len(values) == len(short) <= min(LABELS, len(column) // 2):
                return Content(sampled, missing, labels=list(map(str, short)))
            figures = [value for value in short if _FIGURE.fullmatch(value)]
            if len(figures) > 0.8 * len(values[:50]):  # They may be private, so they get no digits.
                return Content(sampled, missing, figure=re.sub("[0-9]", "9", figures[0]))
    return Content(sampled, missing)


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
    parts: list[Any] = [f"{name}: {describe(name, value).summary}"]
    finder.current().look_into([(name, value)])
    if is_secret_name(name):
        return [*parts, "Its name says that it is a secret, so its value is not shown."]
    if _kind(value) in ("DataFrame", "Series"):
        return [*parts, value.head(5)]
    brief = _MaskedRepr()
    brief.maxstring = brief.maxother = 2000
    brief.maxlist = brief.maxtuple = brief.maxset = brief.maxdict = 20
    return [*parts, brief.repr(value)]
