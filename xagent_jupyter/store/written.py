"""Which files are still as an agent's cell left them, and which run has their backups.

A record has a digest of each file that its run wrote. That is not enough for a replay to know its
own work: a workbook differs each time that it is written, and a later cell may have changed it.
"""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from ..disk.drafts import replacing
from ..protocol.kernel.link import stamp
from ..protocol.observed import ABSENT, Change

Run = tuple[str, int]  # This is a task's id and a turn.


class _Entry(msgspec.Struct):
    stamp: str = ""
    digest: str = ""
    # For each cell's key, this has its first run that changed the file. Nobody else has, since.
    runs: dict[str, Run] = {}
    replaced_own: bool = False  # What the last change replaced was a cell's work too.


class Written:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def note(self, path: Path, change: Change, key: str, task_id: str, turn: int) -> None:
        old = self._read(path)
        runs = old.runs if old.digest and old.digest == change.before else {}
        replaced_own = bool(runs)
        if runs.get(key, ("", 0))[0] != task_id:
            runs[key] = task_id, turn
        with suppress(OSError), replacing(self._entry(path)) as draft:
            entry = _Entry(_stamp(path), change.after, runs, replaced_own)
            draft.write_bytes(msgspec.json.encode(entry))

    def replaced_own(self, path: Path) -> bool:
        return self._read(path).replaced_own

    def by(self, key: str, path: Path, digest: str) -> Run | None:
        """The run of a cell that wrote a file, unless something other than a cell has since."""
        entry = self._read(path)
        is_current = entry.digest == digest if entry.digest else entry.stamp == _stamp(path)
        return entry.runs.get(key) if is_current else None

    def _read(self, path: Path) -> _Entry:
        with suppress(OSError, ValueError):
            return msgspec.json.decode(self._entry(path).read_bytes(), type=_Entry)
        return _Entry()

    def _entry(self, path: Path) -> Path:
        return self._folder / sha256(os.fsencode(path)).hexdigest()[:32]


def _stamp(path: Path) -> str:
    with suppress(OSError):
        return stamp(path)
    return ABSENT
