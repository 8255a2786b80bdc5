"""A `Copy` restores an object's content, and a `Fingerprint` notices when it has changed."""

import operator
import weakref
import zlib
from typing import Any

from . import dataframes, objects


def cost(value: Any) -> int:
    """Return the bytes that it takes to copy one mutable object."""
    if dataframes.is_frame(value):
        return 0 if dataframes.copies_on_write() else sum(objects.weights(value, 0).values())
    if objects.is_array(value):
        return int(value.nbytes)
    return len(value) * (1 if type(value) is bytearray else 16)


def _is_raw(value: Any) -> bool:
    return objects.is_array(value) and not value.dtype.hasobject


def _bits(array: Any) -> Any:
    """Arrays are compared as bits, so that a NaN is equal to itself."""
    flat = array.ravel("A")
    return flat.view("u8" if flat.itemsize == 8 else "u1")


class Copy:
    """One object's own content. The objects inside it have their own copies, so that each is put
    back in place, and every alias of it sees that."""

    def __init__(self, target: Any) -> None:
        self.target = target
        self.saved: Any
        if dataframes.is_frame(target):
            self.saved = dataframes.copy(target)
        elif objects.is_array(target):
            self.saved = target.copy("A")
        else:
            self.saved = bytes(target) if type(target) is bytearray else objects.items(target)

    def differs(self) -> bool:
        target, saved = self.target, self.saved
        if dataframes.is_frame(target):
            return not dataframes.same(target, saved)
        if type(target) is bytearray:
            return bool(target != saved)
        if objects.is_array(target):
            if (target.shape, target.dtype) != (saved.shape, saved.dtype):
                return True
            if _is_raw(target):
                return bool((_bits(target) != _bits(saved)).any())
            saved = objects.items(saved)
        elif len(target) > len(saved):
            return True
        now = objects.items(target)
        return len(now) != len(saved) or not all(map(operator.is_, now, saved))

    def restore(self) -> None:
        target, saved = self.target, self.saved
        if dataframes.is_frame(target):
            dataframes.restore(target, saved)
        elif objects.is_array(target):
            if target.shape != saved.shape:
                target.resize(saved.shape, refcheck=target.size != saved.size)
            target[...] = saved
        else:
            target.clear()
            if type(target) in objects.MAPPINGS:
                half = len(saved) // 2
                target.update(dict(zip(saved[:half], saved[half:], strict=True)))
            elif type(target) is set:
                target.update(saved)
            else:
                target.extend(saved)


class Fingerprint:
    """A fingerprint keeps none of the values alive, so the user can still free them."""

    def __init__(self, values: list[Any], most: int) -> None:
        graph = objects.explore(*values)
        self.ids = set(graph.mutables)
        self._most = most
        read = self._readable(graph)
        # A blind fingerprint could miss a change.
        self.blind = graph.opaque or graph.too_large or len(read) < len(self.ids)
        self._digest = _digest(values, read)
        # Reading a large table takes seconds, and sharing its buffers takes none.
        self.tables = {
            id(value): dataframes.copy(value) for value in read if dataframes.is_frame(value)
        }
        tables = self.tables
        self._watches = [
            weakref.ref(graph.mutables[key], lambda _, key=key: tables.pop(key, None))  # type: ignore[misc]
            for key in tables
        ]

    def holds(self, values: list[Any]) -> bool:
        read = self._readable(objects.explore(*values))
        return self._digest == _digest(values, read) and all(
            id(value) in self.tables and dataframes.same(value, self.tables[id(value)])
            for value in read
            if dataframes.is_frame(value)
        )

    def _readable(self, graph: objects.Graph) -> list[Any]:
        mutables = list(graph.mutables.values())
        return mutables if sum(map(cost, mutables)) <= self._most else []


def _digest(values: list[Any], mutables: list[Any]) -> int:
    return hash((_identify(values), frozenset((id(m), _content(m)) for m in mutables)))


def _content(value: Any) -> object:
    if dataframes.is_frame(value):
        return None
    if _is_raw(value):
        return value.shape, value.dtype.str, zlib.crc32(_bits(value))
    return zlib.crc32(value) if type(value) is bytearray else _identify(objects.items(value))


def _identify(items: list[Any]) -> int:
    """A new number or string often gets the address of the one that it replaces."""
    atoms = tuple(item for item in items if type(item) in objects.ATOMS)
    return hash((tuple(map(id, items)), atoms))
