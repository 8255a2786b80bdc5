"""Keeps what each run's code has changed in the namespace, so that it can be undone.

Before a call, whatever its code can name is copied. After it, only the copies of what did change
are kept, with a fingerprint of how the run left each variable. If that no longer holds, someone
else has changed the variable since.
"""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType

from IPython.core.interactiveshell import InteractiveShell

from ...protocol.undo import Change, Item, Obstacle, Offer
from ..describe import variables
from . import objects
from .contents import Copy, Fingerprint, cost

BUDGET_MIB = 1024
TOO_LARGE = "It was too large to copy."
OPAQUE = "It may have been changed in place, and this kind of object cannot be copied."
UNNAMED = "The code changed it without naming it."
EVICTED = "Its snapshot was dropped to stay within the memory budget."
_ABSENT = ModuleType("absent")  # This stands for no variable. Modules are never looked into.


def budget() -> int:
    given = os.environ.get("XAGENT_UNDO_MIB", "")
    return (int(given) if given.isdecimal() else BUDGET_MIB) << 20


@dataclass
class Call:
    """What is known of the changes that one call made in place. These are names of variables."""

    altered: set[str] = field(default_factory=set)  # The caller has seen their content change.
    unseen: set[str] = field(default_factory=set)  # The caller could have missed a change.
    edited: set[str] = field(default_factory=set)  # In the end, their snapshots differ.


@dataclass
class _Before:
    """A variable as one call found it."""

    value: object
    copies: list[Copy] = field(default_factory=list)
    gap: str = ""  # This says why a change in place could be missed.


@dataclass
class _Kept:
    """A variable that a run has changed."""

    old: object
    copies: dict[int, Copy] = field(default_factory=dict)  # The key is the target's id.
    weights: dict[int, int] = field(default_factory=dict)
    fingerprint: Fingerprint | None = None
    table_weights: dict[int, dict[int, int]] = field(default_factory=dict)
    cells: int = 0  # This many cells had been run when the fingerprint was taken.
    disturbed: bool = False  # Someone else has changed it, though the fingerprint may hold.


@dataclass
class _Run:
    existing: set[int]  # These are the ids of the values that the run started with.
    kept: dict[str, _Kept] = field(default_factory=dict)
    lost: dict[str, str] = field(default_factory=dict)  # This says why each has no snapshot.
    seen: set[str] = field(default_factory=set)


class Snapshots:
    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._runs: dict[str, _Run] = {}  # The oldest run comes first.

    @contextmanager
    def watching(self, key: str, names: set[str], deleted: set[str]) -> Iterator[Call]:
        """Surround one call, whose code can reach these names."""
        call, before = Call(), dict[str, _Before]()
        ids = {name: id(value) for name, value in variables.reachable(self._shell, names).items()}
        run = self._runs.setdefault(key, _Run(set(ids.values())))
        with suppress(Exception):  # No failure of Undo may fail the call.
            before = self._copy(run, names & ids.keys(), deleted)
        touched = self._touched(run, names, before)
        for name in touched:
            run.kept[name].disturbed = self._changed_since(name, run.kept[name])
        try:
            yield call
        finally:
            with suppress(Exception):
                changed = self._settle(run, names, ids, before, call)
                before.clear()
                for name in (touched | set(changed)) & run.kept.keys():
                    self._take_fingerprint(run, name)
                self._trim()

    def forget(self, task_id: str) -> None:
        """Any thread may call this."""
        runs = list(self._runs.items())
        self._runs = {key: run for key, run in runs if not key.startswith(f"{task_id}/")}

    def offer(self, key: str) -> Offer:
        run = self._runs.get(key, _Run(set()))
        restores = [
            Change(
                "variable",
                name,
                "remove" if kept.old is _ABSENT else "restore",
                self._changed_since(name, kept),
            )
            for name, kept in run.kept.items()
            if self._differs(name, kept)
        ]
        return Offer(restores, [Obstacle(*pair) for pair in run.lost.items()], sorted(run.seen))

    def restore(self, key: str, overwrite: list[str]) -> tuple[list[Item], list[Item]]:
        """Return what was restored, and what was skipped."""
        restored, skipped = list[Item](), list[Item]()
        for change in self.offer(key).restores:
            wanted = change.name in overwrite or not change.changed_since
            done = wanted and self._put_back(self._runs[key], change.name)
            (restored if done else skipped).append(Item("variable", change.name))
        return restored, skipped

    def _put_back(self, run: _Run, name: str) -> bool:
        kept = run.kept[name]
        try:
            for copy in kept.copies.values():
                copy.restore()
        except Exception:  # For example, an array has been made read-only.
            return False
        if kept.old is _ABSENT:
            self._shell.user_ns.pop(name, None)
        else:
            self._shell.user_ns[name] = kept.old
        del run.kept[name]
        return True

    def _copy(self, run: _Run, names: set[str], deleted: set[str]) -> dict[str, _Before]:
        found, copies, room = {}, dict[int, Copy](), budget()
        for name in sorted(names - run.lost.keys()):
            value = self._shell.user_ns[name]
            before = _Before(value, gap=OPAQUE)
            with suppress(Exception):
                # The code may need the memory at once. And a file is closed by being let go.
                if name in deleted and sum(objects.weights(value).values()) > budget():
                    before.value, before.gap = _ABSENT, TOO_LARGE
                elif issubclass(type(value), io.IOBase):
                    before.value = _ABSENT
                else:
                    graph = objects.explore(value)
                    new = [graph.mutables[key] for key in graph.mutables.keys() - copies.keys()]
                    size = sum(map(cost, new))
                    if graph.too_large or size > min(room, budget() // 4):
                        before.gap = TOO_LARGE
                    else:
                        room -= size
                        copies |= {id(target): Copy(target) for target in new}
                        before.copies = [copies[key] for key in graph.mutables]
                        before.gap = OPAQUE * graph.opaque
            found[name] = before
        return found

    def _touched(self, run: _Run, names: set[str], before: dict[str, _Before]) -> set[str]:
        """Return the run's variables that a call could change again, by name or by an alias."""
        reach = {id(copy.target) for found in before.values() for copy in found.copies}
        return {
            name
            for name, kept in run.kept.items()
            if name in names or (kept.fingerprint and not reach.isdisjoint(kept.fingerprint.ids))
        }

    def _settle(
        self,
        run: _Run,
        names: set[str],
        ids: dict[str, int],
        before: dict[str, _Before],
        call: Call,
    ) -> list[str]:
        now, changed = variables.reachable(self._shell, names), []
        first = {key: copy for kept in run.kept.values() for key, copy in kept.copies.items()}
        for name in ids | now:
            found = before.get(name, _Before(_ABSENT, gap=UNNAMED))
            rebound = ids.get(name) != (id(now[name]) if name in now else None)
            edits = [copy for copy in found.copies if _edited(copy)]
            run.seen.add(name)
            call.edited |= {name} if edits else set()
            # An import stays: the user may have repeated it since, which leaves no trace.
            if name in run.lost or (name not in ids and issubclass(type(now[name]), ModuleType)):
                continue
            altered, unseen = name in call.altered, name in call.unseen
            if (altered or unseen) if found.gap else (altered and (unseen or not edits)):
                self._doubt(run, name, found.gap or OPAQUE, ids[name])
            if not (rebound or edits):
                continue
            changed.append(name)
            if name in ids and found.value is _ABSENT and name not in run.kept:
                run.lost[name] = found.gap
                continue
            kept = run.kept.setdefault(name, _Kept(found.value))
            kept.copies |= {id(c.target): first.get(id(c.target), c) for c in edits}
        return changed

    def _doubt(self, run: _Run, name: str, reason: str, identity: int) -> None:
        """The code may have changed an object that has no copy."""
        if name not in run.kept or identity in run.existing:  # Otherwise the run itself made it.
            run.lost[name] = reason
        for other in self._runs.values():
            if other is not run and name in other.kept:
                other.kept[name].disturbed = True

    def _take_fingerprint(self, run: _Run, name: str) -> None:
        kept = run.kept.pop(name)
        try:
            if self._differs(name, kept):
                kept.fingerprint = Fingerprint(self._overwritten(name, kept), budget() // 4)
                for key, table in list(kept.fingerprint.tables.items()):
                    kept.table_weights[key] = objects.weights(table, depth=1)
                    del kept.table_weights[key][id(table)]  # Its index is the original's.
                kept.cells = len(self._cells())
                kept.weights = {} if kept.old is _ABSENT else objects.weights(kept.old)
                for copy in kept.copies.values():
                    kept.weights |= objects.weights(copy.saved, depth=1)
                run.kept[name] = kept
        except Exception:
            run.lost[name] = OPAQUE

    def _overwritten(self, name: str, kept: _Kept) -> list[object]:
        return [self._shell.user_ns.get(name, _ABSENT), *(c.target for c in kept.copies.values())]

    def _cells(self) -> list[str]:
        history = self._shell.history_manager
        return history.input_hist_raw if history else []

    def _differs(self, name: str, kept: _Kept) -> bool:
        now = self._shell.user_ns.get(name, _ABSENT)
        return now is not kept.old or any(map(_edited, kept.copies.values()))

    def _changed_since(self, name: str, kept: _Kept) -> bool:
        with suppress(Exception):
            if (
                kept.fingerprint
                and not kept.disturbed
                and kept.fingerprint.holds(self._overwritten(name, kept))
            ):
                # Where we cannot see, any cell of the user's that names it may have changed it.
                later = self._cells()[kept.cells :] if kept.fingerprint.blind else []
                theirs = (cell for cell in later if not cell.lstrip().startswith("%%xagent"))
                return any(name in re.findall(r"\w+", cell) for cell in theirs)
        return True

    def _trim(self) -> None:
        held = [
            (run, name, _weights(kept))
            for run in self._runs.values()
            for name, kept in run.kept.items()
        ]
        if _total([weights for *_, weights in held]) <= budget():
            return
        # What the user's variables hold anyway costs nothing.
        for value in variables.of(self._shell).values():
            with suppress(Exception):
                for address in objects.weights(value, depth=0):
                    for *_, weights in held:
                        weights.pop(address, None)
        # A snapshot that could never fit goes first, and does not push the others out.
        held.sort(key=lambda entry: _total([entry[2]]) <= budget())
        while _total([weights for *_, weights in held]) > budget():
            run, name, weights = held.pop(0)
            if any(weights.values()):
                del run.kept[name]
                run.lost[name] = TOO_LARGE if _total([weights]) > budget() else EVICTED


def _edited(copy: Copy) -> bool:
    with suppress(Exception):
        return copy.differs()
    return True


def _weights(kept: _Kept) -> dict[int, int]:
    found = dict(kept.weights)
    for key in list(kept.fingerprint.tables) if kept.fingerprint else ():
        found |= kept.table_weights[key]
    return found


def _total(weights: list[dict[int, int]]) -> int:
    return sum({address: size for part in weights for address, size in part.items()}.values())


@cache
def of(shell: InteractiveShell) -> Snapshots:
    return Snapshots(shell)
