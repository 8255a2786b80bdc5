"""The strings in the user's objects, each with the name that it goes by.

The work is bounded, and runs none of an object's own code: not even a property or `len`.
"""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from ...protocol.secrets import is_secret_name
from ...protocol.secrets.names import says

OBJECTS = 10_000  # This many objects are looked at, besides the variables themselves.
TEXT = 200_000  # This many characters are searched in strings whose names suggest no secret.
DEPTH = 6
ENTRIES = 200  # This many are read from one mapping or object.
ITEMS = 30  # This many are read from one list, and from each end of a table's column.
CHARACTERS = 20_000  # This many are read from one string.

_NO_TEXT = frozenset({type(None), bool, int, float, complex, range, FunctionType})
Named = tuple[str, Any]


def strings(variables: Iterable[Named]) -> Iterator[tuple[str, str]]:
    """The search is breadth first, so that one large object cannot use up all of its budget."""
    pending = deque((name, value, 0) for name, value in variables)
    objects, text, seen = OBJECTS, TEXT, set[int]()
    while pending:
        name, value, depth = pending.popleft()
        kind = type(value)
        if issubclass(kind, str):
            if text > 0 or says(name):
                yield name, (start := str.__getitem__(value, slice(CHARACTERS)))
                text -= len(start) + 50  # Even the shortest takes some time to search.
        elif kind is bytes and says(name):
            yield name, value[:CHARACTERS].decode(errors="replace")
        elif kind not in _NO_TEXT and depth < DEPTH and objects > 0 and id(value) not in seen:
            seen.add(id(value))
            # Another thread can change it meanwhile, and one odd object must not hide the others.
            with suppress(Exception):
                inside = _inside(name, value)
                objects -= len(inside) + 1
                pending += [(*pair, depth + 1) for pair in inside if type(pair[1]) not in _NO_TEXT]


def _inside(name: str, value: Any) -> list[Named]:
    kind = type(value)
    if issubclass(kind, dict):
        return _entries(dict.items(value))
    if issubclass(kind, tuple):
        items = list(islice(tuple.__iter__(value), ITEMS))
        fields = next((vars(c)["_fields"] for c in kind.__mro__ if "_fields" in vars(c)), None)
        if len(items) == 2 and not fields and name.lower().endswith(("auth", "credentials")):
            return [("", items[0]), ("password", items[1])]
        return _entries(zip(fields or [name] * len(items), items, strict=False))
    if kind in (list, set, frozenset, deque):
        return [(name, item) for item in islice(value, ITEMS)]
    if kind is getattr(sys.modules.get("pandas"), "DataFrame", None):
        return list(_secret_cells(value))
    if kind is ModuleType:
        return _entries(vars(value).items()) if is_the_users(value) else []
    if issubclass(kind, type):
        return _entries(vars(value).items()) if value.__module__ == "__main__" else []
    return attributes(value)


def _entries(pairs: Iterable[tuple[Any, Any]], most: int | None = ENTRIES) -> list[Named]:
    return [
        (name if type(name) is str else "", value)
        for name, value in list(islice(pairs, most))
        if not (type(name) is str and name.startswith("__"))
    ]


def attributes(value: Any, most: int | None = ENTRIES) -> list[Named]:
    """Read an object's stored attributes. A class can make even `__dict__` a property."""
    found: list[Named] = []
    for owner in type(value).__mro__[:-1]:
        members = vars(owner)
        if type(members.get("__dict__")) in (GetSetDescriptorType, MemberDescriptorType):
            found += _entries(dict.items(members["__dict__"].__get__(value)), most)
        if "__slots__" in members or owner.__module__ == "__main__":
            for name, slot in islice(members.items(), most):
                if type(slot) is MemberDescriptorType and not name.startswith("__"):
                    with suppress(AttributeError):
                        found.append((name, slot.__get__(value)))
    return found


def _secret_cells(frame: Any) -> Iterator[Named]:
    for place, name in enumerate(frame.columns[:ENTRIES]):
        if type(name) is str and is_secret_name(name):
            column = frame.iloc[:, place]
            yield from ((name, cell) for cell in (*column.iloc[:ITEMS], *column.iloc[-ITEMS:]))


def is_the_users(module: ModuleType) -> bool:
    """Whether a module is not an installed one, as with a config.py beside the notebook."""
    file = vars(module).get("__file__")
    installed = (sys.prefix, sys.base_prefix)
    return type(file) is str and not file.startswith(installed) and "site-packages" not in file
