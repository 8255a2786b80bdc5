"""Notices when a later cell changes something that a finished run has read."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...disk import fingerprints
from ...protocol.kernel import messages as m
from ...protocol.observed import ABSENT, Change, Input
from ..secrets import finder
from ..undo.objects import ATOMS, is_array
from . import names, tables, values

RUNS = 50  # Only the last so many runs are looked after.
SLOW_SECONDS = 0.05  # A variable that takes longer to look at must not hold up cell after cell.
COPY_CELLS = 2_000_000  # A larger table's old values are not kept alive just to be counted.
_ITEMS = 100


@dataclass
class _Tracked:
    then: values.Look
    seen: object = None  # This is the variable's id, or the file's status, at the last look.
    slow: bool = False
    change: Change | None = None


class Tracker:
    def __init__(self, namespace: dict[str, Any], tell: Callable[[m.Outdated], None]) -> None:
        self._namespace, self._tell = namespace, tell
        self._runs: dict[tuple[str, int], list[_Tracked]] = {}

    def track(self, run: m.Track) -> None:
        """Any thread may call this, and `forget`."""
        kept = dict(list(self._runs.items())[1 - RUNS :])
        self._runs = kept | {(run.task_id, run.turn): list(map(self._start, run.inputs))}

    def forget(self, task_id: str) -> None:
        self._runs = {key: run for key, run in self._runs.items() if key[0] != task_id}

    def _start(self, then: Input) -> _Tracked:
        if then.kind != "variable":
            return _Tracked(values.Look(then))
        look = values.Look(then)
        if table := tables.with_digest(then.digest):
            small = table.copy.size <= COPY_CELLS
            look = values.Look(
                replace(table.fingerprint, name=then.name), table.copy if small else None
            )
        return _Tracked(look, id(self._namespace.get(then.name)))

    def after(self, source: str) -> None:
        """Look at the inputs that some code can have changed, now that it has run."""
        if not any(self._runs.values()):
            return
        space = self._namespace
        named = names.follow(names.Reach(read=set(re.findall(r"\w+", source))), space).named
        reached = {key for name in named & space.keys() for key in _ids(space[name])}
        looks: dict[str, object] = {}  # Many runs read the same things.
        for (task_id, turn), run in self._runs.items():
            old = [tracked.change for tracked in run]
            for tracked in run:
                if tracked.then.input.kind == "variable":
                    self._check_variable(tracked, reached)
                else:
                    _check_file(tracked, looks)
            if (new := [tracked.change for tracked in run]) != old:
                self._tell(m.Outdated(task_id, turn, list(filter(None, new))))

    def _check_variable(self, tracked: _Tracked, reached: set[int]) -> None:
        then = tracked.then.input
        value = self._namespace.get(then.name)
        rebound, tracked.seen = tracked.seen != id(value), id(value)
        if then.name not in self._namespace:
            gone = Change("variable", then.name, before=then.digest, after=ABSENT)
            tracked.change = None if then.digest == ABSENT else gone
        elif rebound or (not reached.isdisjoint(_ids(value)) and not tracked.slow):
            began = time.monotonic()
            now = values.look(then.name, value)
            differs = now.input.digest != then.digest and not now.secret
            if not differs:
                tracked.change = None
            elif not tracked.change or tracked.change.after == ABSENT:
                tracked.change = tracked.then.change_to(now, value)
            elif tracked.change.after not in ("", now.input.digest):
                # It keeps changing. With no details, its run need not be told after every cell.
                tracked.change = Change("variable", then.name)
            # An unchanged pandas table is quick to look at from now on.
            quick = now.table is not None and not differs
            tracked.slow = time.monotonic() - began > SLOW_SECONDS and not quick


def _check_file(tracked: _Tracked, statuses: dict[str, object]) -> None:
    then = tracked.then.input
    if then.name not in statuses:
        statuses[then.name] = ABSENT
        with suppress(OSError):
            status = os.stat(then.name)  # noqa: PTH116 (This runs after every cell.)
            statuses[then.name] = (
                status.st_ino,
                status.st_size,
                status.st_ctime_ns,
                status.st_mtime_ns,
            )
    if tracked.seen != statuses[then.name]:
        tracked.seen = statuses[then.name]
        now = fingerprints.of_file(Path(then.name), finder.current().masker)
        differs = now.digest != then.digest and now.gap != "secret"
        after = ABSENT * (now.digest == ABSENT)
        tracked.change = Change("file", then.name, "", then.digest, after) if differs else None


def _ids(value: Any) -> Iterator[int]:
    """The ids of a value, and of the objects that are plainly changed through it."""
    yield id(value)
    if is_array(value) and value.base is not None:
        yield id(value.base)
    elif type(value) in (dict, list, tuple):
        items = islice(value.values() if type(value) is dict else value, _ITEMS)
        yield from (id(item) for item in items if type(item) not in ATOMS)
