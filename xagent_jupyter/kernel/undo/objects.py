"""Looks inside the user's objects, where that runs none of their code.

A value is a graph of objects. Those whose content we know how to read and put back are its
`mutables`. Anything else is opaque: even its `len` could start a computation.
"""

import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from itertools import chain, islice
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from . import dataframes

# Past either of these, looking through a value would hold the call up.
ITEMS = 1_000_000
CONTAINERS = 20_000

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range})
MAPPINGS = (dict, OrderedDict, defaultdict, Counter)
_CONTAINERS = (list, set, deque, *MAPPINGS)
_CONSTANT = ("datetime", "decimal", "fractions", "pathlib", "re", "uuid")
_PLAIN = ("__main__", "abc", "typing", "sklearn")  # Their objects keep all in `__dict__`.
_SAMPLE = 12


@dataclass
class Graph:
    mutables: dict[int, Any] = field(default_factory=dict)  # The key is the object's id.
    opaque: bool = False
    too_large: bool = False


def explore(*values: Any) -> Graph:
    graph, seen, pending, items = Graph(), set[int](), list(values), 0
    while pending:
        value = pending.pop()
        if id(value) in seen or is_constant(type(value)):
            continue
        seen.add(id(value))
        if (inside := _inside(value)) is None:
            graph.opaque = True
            continue
        count, children = inside
        items += count
        if items > ITEMS or len(seen) > CONTAINERS:
            return Graph(too_large=True)
        if _is_mutable(value):
            graph.mutables[id(value)] = value
        found = list(children)
        kinds = {kind for kind in set(map(type, found)) if not is_constant(kind)}
        pending += [child for child in found if type(child) in kinds] if kinds else []
        if len(pending) > ITEMS // 5:
            return Graph(too_large=True)
    return graph


def items(container: Any) -> list[Any]:
    """Return all that a container or an array of objects refers to, in a stable order."""
    if type(container) is set:
        return sorted(container, key=id)
    if type(container) in MAPPINGS:
        return [*container, *container.values()]
    return list(container.flat if is_array(container) else container)


def is_array(value: Any) -> bool:
    return type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)


def weights(value: Any, depth: int = 3) -> dict[int, int]:
    """Estimate the bytes that a value keeps alive, by address, so that shared parts count once."""
    if dataframes.is_frame(value):
        found = {id(value): int(sum(axis.nbytes for axis in value.axes))}
        for part in dataframes.arrays(value):
            found |= weights(part, depth) if is_array(part) else {part.address: part.size}
        return found
    if is_array(value) and is_array(value.base):
        return weights(value.base, depth)
    count, children = _inside(value) or (0, ())
    sample = list(islice(children, _SAMPLE)) if depth else []
    if type(value) in MAPPINGS and depth:
        sample += islice(value.values(), _SAMPLE)
    sampled = sum(sum(weights(child, depth - 1).values()) for child in sample)
    return {id(value): _own_size(value) + sampled * count // max(len(sample), 1)}


def _own_size(value: Any) -> int:
    kind = type(value)
    if kind in ATOMS or kind in (*_CONTAINERS, bytearray, tuple, frozenset):
        return sys.getsizeof(value)
    match package_of(kind), kind.__name__:
        case ("numpy", "ndarray" | "MaskedArray") | ("pyarrow", "Table") | ("torch", "Tensor"):
            return int(value.nbytes)
        case "polars", "DataFrame" | "Series":
            return int(value.estimated_size())
    return kind.__basicsize__


def _inside(value: Any) -> tuple[int, Iterable[Any]] | None:
    """Return how many objects a value refers to, and which, or None if it is opaque."""
    kind = type(value)
    if kind in MAPPINGS:
        return 2 * len(value), chain(value, value.values())
    if kind in _CONTAINERS or kind is frozenset:
        return len(value), value
    if issubclass(kind, tuple):
        return tuple.__len__(value), tuple.__iter__(value)
    if kind is bytearray or dataframes.is_frame(value):
        return 0, ()
    if is_array(value):
        if is_array(value.base):  # Views overlap, so it is the array under them that is copied.
            return (1, [value.base]) if value.flags.writeable else (0, ())
        if value.dtype.kind == "O":
            return value.size, value.flat
        return None if value.dtype.hasobject else (0, ())
    plain = kind is not object and all(package_of(base) in _PLAIN for base in kind.__mro__[:-1])
    if kind is SimpleNamespace or (plain and kind.__dictoffset__):
        return 1, [object.__getattribute__(value, "__dict__")]
    return None


def _is_mutable(value: Any) -> bool:
    if is_array(value):
        return bool(value.flags.writeable) and not is_array(value.base)
    return type(value) in (*_CONTAINERS, bytearray) or dataframes.is_frame(value)


def is_constant(kind: type) -> bool:
    scalar = getattr(sys.modules.get("numpy"), "generic", Enum)
    return (
        kind in ATOMS
        or issubclass(kind, (FunctionType, ModuleType, Enum, scalar))
        or any(package_of(base) in _CONSTANT for base in kind.__mro__)
    )


def package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]
