"""Describes the user's variables.

Only types that we know are looked into, and only at what costs nothing: on any other object, even
`len` or `shape` can start a computation.
"""

import re
import time
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from msgspec.structs import replace

from ...disk.fingerprints import short
from ...protocol import mentions
from ...protocol.kernel.state import COLUMNS, KernelState, RanCell, Variable
from ...protocol.secrets import is_secret_name
from ..secrets import finder
from ..undo.objects import package_of
from . import cells, columns, previews, schemas, versions

MOST = 100
CELL_CHARACTERS = 4000
CLOSELY = 3  # The first so many frames have their content described.
IN_FULL = 10  # So many variables can be pointed at,
ALL_COLUMNS = 500  # and each then has so many of its columns described.
KNOWN_COLUMNS = 20_000  # So many can be completed, and pointed at.
NAMING_SECONDS = 0.5  # After this long, the other variables' columns are not listed to complete.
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


def data_of(shell: InteractiveShell) -> dict[str, Any]:
    """The variables that are no modules, the newest first."""
    found = reversed(of(shell).items())
    return {name: value for name, value in found if not issubclass(type(value), ModuleType)}


def kernel_state(shell: InteractiveShell, focus: str) -> KernelState:
    variables, data = of(shell), data_of(shell)
    finder.current().look(shell)
    modules = [(name, str(value.__name__)) for name, value in variables.items() if name not in data]
    pointed, named = _pointed(data, focus), mentions.words_among(data, focus)
    names = sorted(data, key=lambda n: (n not in pointed, n not in named, not _is_table(data[n])))
    frames = [name for name in names[:MOST] if _is_frame(data[name])][:CLOSELY]
    described = [
        in_full(name, data[name], pointed[name])
        if name in pointed
        else describe(name, data[name], name in frames)
        for name in names[:MOST]
    ]
    state = KernelState(described, len(names[MOST:]), dict(modules[:40]), list(_cells()))
    state = replace(state, hidden=finder.current().hidden())
    return replace(state, versions=versions.of(variables.values()), names=list(_names(data)))


def _pointed(data: dict[str, Any], focus: str) -> dict[str, list[str | None]]:
    """The columns that are mentioned, by their variable. None stands for the whole of it."""
    found: dict[str, list[str | None]] = {}
    known: dict[str, set[str]] = {}
    for mention in mentions.find(focus):
        for owner, dot, column in (name.partition(".") for name in mention):
            if dot and owner in data and owner not in known:
                known[owner] = {c.name for c in outline(owner, data[owner]).columns}
            if column in known.get(owner, ()) if dot else owner in data:
                found.setdefault(owner, []).append(column if dot else None)
                break
    return dict(list(found.items())[:IN_FULL])


def _names(data: dict[str, Any]) -> Iterator[Variable]:
    left, deadline = KNOWN_COLUMNS, time.monotonic() + NAMING_SECONDS
    for name, value in data.items():
        listed = left and _is_table(value) and time.monotonic() < deadline
        found = outline(name, value, left).columns if listed else []
        left -= len(found)
        yield Variable(name, type_of(value), columns=found)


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


def _is_frame(value: Any) -> bool:
    return _kind(value) == "DataFrame"


def _is_table(value: Any) -> bool:
    return _is_frame(value) or schemas.has_columns(value)


def type_of(value: Any) -> str:
    package, name = package_of(type(value)), type(value).__name__
    return name if package in ("builtins", "__main__") else f"{package} {name}"


def outline(name: str, value: Any, width: int = KNOWN_COLUMNS) -> Variable:
    """All that can be said of a variable without a look at its data, with so many columns."""
    try:
        return _outline(Variable(name, type_of(value)), value, width)
    except Exception:  # One odd object must not hide all the others.
        return Variable(name, type_of(value))


def _outline(bare: Variable, value: Any, width: int) -> Variable:
    cls, kind = type(value), _kind(value)
    if kind == "DataFrame":
        levels = getattr(getattr(value, "index", None), "names", ())
        index = [str(level) for level in levels if level is not None]
        listed = columns.listed(zip(value.columns, value.dtypes, strict=True), width)
        return replace(bare, kind="table", shape=list(value.shape), columns=listed, index=index)
    if kind == "Series":
        return replace(bare, kind="series", shape=[len(value)], dtype=str(value.dtype))
    if kind == "ndarray":
        return replace(bare, kind="array", shape=list(value.shape), dtype=str(value.dtype))
    if cls in _SIZED:
        return replace(bare, kind="sized", shape=[len(value)])
    if cls is FunctionType:
        parameters = value.__code__.co_varnames[: value.__code__.co_argcount]
        return replace(bare, kind="function", parameters=list(parameters))
    return schemas.described(bare, value, width)


def describe(name: str, value: Any, closely: bool = True, width: int = COLUMNS) -> Variable:
    """Only a pandas table that is looked at `closely` has the content of its columns described."""
    found = replace(outline(name, value, width), value=previews.short(name, value))
    if closely and _is_frame(value) and columns.library_of(value) == "pandas":
        return replace(found, columns=columns.with_content(value, found.columns))
    return found


def in_full(name: str, value: Any, parts: list[str | None]) -> Variable:
    """Describe a variable that the user has pointed at. `parts` are as `_pointed` gives them."""
    found = outline(name, value)
    every, shown = found.columns, found.columns[: ALL_COLUMNS if None in parts else COLUMNS]
    if is_secret_name(name):
        return replace(found, columns=shown, in_full=True)
    if found.kind in ("series", "array"):
        pointed = columns.as_column(value, found.dtype)
    else:
        pointed = [columns.profiled(value, at, c) for at, c in enumerate(every) if c.name in parts]
    shown, text = columns.with_content(value, shown), previews.long(name, value)
    return replace(found, columns=shown, value=text, in_full=True, pointed=pointed[:COLUMNS])


def inspect(name: str, value: Any) -> list[Any]:
    """What to show of a variable: text to print, and objects to display."""
    finder.current().look_into([(name, value)])
    found = describe(name, value, width=ALL_COLUMNS if schemas.knows(value) else COLUMNS)
    parts: list[Any] = [f"{name}: {(found if found.by_schema else found.plain).summary}"]
    if is_secret_name(name):
        return [*parts, "Its name says that it is a secret, so its value is not shown."]
    if _kind(value) in ("DataFrame", "Series"):
        return [*parts, value.head(5)]
    if schemas.may_compute(value):
        return [*parts, "Its values are not shown, since that could start a computation."]
    return [*parts, previews.inspected(value)]
