"""The files that a recorded run changed, and what its replay finds in their place.

Each is as the run found it, as the run left it, or edited since. The last is never overwritten
unasked. One that is as the run left it is put back first, if code has to read what it was before.
These methods read the disk, so they are for a thread.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path, PurePosixPath

from ...disk.backups import Backups, stamp
from ...disk.fingerprints import of_file
from ...protocol.observed import ABSENT, FOLDER, Change, Input
from ...protocol.record.script import RecordedCall
from ...protocol.task import Replay
from ...tools.declared import declared
from ..journal import Journal
from .verdict import Differs


@dataclass
class _File:
    path: Path
    now: Input
    changes: list[Change]  # These are the recorded run's, in order.
    backups: Backups | None  # These belong to the cell's run that left the file as it is.

    @property
    def is_as_found(self) -> bool:
        return bool(self.now.digest) and self.now.digest == self.changes[0].before

    @property
    def is_as_left(self) -> bool:
        return bool(self.backups) or any(
            c.after and c.after == self.now.digest for c in self.changes
        )


class Files:
    def __init__(self, journal: Journal, replay: Replay) -> None:
        self._task, self._host, self._replay = journal.task, journal.host, replay
        self._places = journal.host.places(journal.task)
        self._acts = replay.started.acts and not self._places.remote

    def edited_since(self, calls: list[RecordedCall]) -> list[str]:
        """The files that these calls would write over. Raises `Differs` if they must not run."""
        edited = []
        for name in dict.fromkeys(n for call in calls if self._acts for n in _written_by(call)):
            file, is_data = self._look(name), self._is_read_and_rewritten(name)
            if file.is_as_found or file.now.digest in (ABSENT, FOLDER):
                continue
            if file.is_as_left:
                if is_data and not self._earlier_form(file):
                    what = (
                        "is as the recorded run left it, and there is no copy here of what it read"
                    )
                    raise Differs(f"`{name}` {what}")
                edited += [name] * self._was_edited_meanwhile(name)
            elif not is_data:
                edited += [name] * self._is_known_to_differ(file)
            elif file.now.digest and not self._replay.started.rerun:
                raise Differs(f"`{name}` has changed")
        return edited

    def are_finished(self, call: RecordedCall) -> bool:
        """Whether the files that a call changed have all of the recorded run's changes."""
        files = [self._look(name) for name in _written_by(call)]
        return bool(files) and all(
            f.now.digest and f.now.digest == f.changes[-1].after for f in files
        )

    def prepare(self, calls: list[RecordedCall]) -> list[str]:
        """Take over the backups that Undo will need, and return the files that were put back."""
        rewound, own = [], self._host.backups(self._task.id, self._task.turn)
        written = {name for call in calls for name in _written_by(call)}
        read = {found.name for call in calls for found in call.inputs or () if found.kind == "file"}
        done = {x.name for call in self._task.calls.values() if call.started for x in call.effects}
        due = (written | (read & self._replay.script.written.keys())) - done
        for name in sorted(due, reverse=True):  # A folder comes after what is in it.
            if not self._acts or not (file := self._look(name)).backups:
                continue
            rewinds = not file.is_as_found and self._needs_earlier_form(name)
            if rewinds and file.changes[0].before == ABSENT and self._has_lost_a_file:
                rewinds = False  # It may be all that is left of that file.
            if rewinds or name in written:
                own.inherit(file.backups, file.path)
            if rewinds and (backup := own.of(file.path)) and own.can_restore(backup):
                try:
                    own.restore(backup)
                    rewound.append(name)
                except OSError as error:
                    if not file.path.is_dir():  # A folder that holds other files too stays.
                        raise Differs(f"`{name}` cannot be put back: {error.strerror}") from error
        return sorted(rewound)

    @cached_property
    def _has_lost_a_file(self) -> bool:
        """Whether the run has removed a file that cannot be put back."""
        written = self._replay.script.written.items()
        removed = (n for n, c in written if c[0][1].before != ABSENT == c[-1][1].after)
        files = (file for file in map(self._look, removed) if file.now.digest == ABSENT)
        return not all(map(self._earlier_form, files))

    def _look(self, name: str) -> _File:
        path, script = self._places.resolve(name), self._replay.script
        now = of_file(path, self._host.masker)
        run = self._host.written.by(script.head.key, path, now.digest)
        backups = self._host.backups(*run) if run else self._first_releases(path, current=True)
        return _File(path, now, [change for _, change in script.written[name]], backups)

    def _first_releases(self, path: Path, current: bool) -> Backups | None:
        """A run of the first release has only its backups to say how it left a file."""
        source = self._replay.started.source
        runs = [run.id for run, _ in self._replay.script.runs if source and run.unrecorded]
        kept = [
            (b, entry)
            for turn in runs
            if (entry := (b := self._host.backups(source, turn)).of(path))
        ]
        return kept[0][0] if kept and (kept[-1][1].after == stamp(path) or not current) else None

    def _is_known_to_differ(self, file: _File) -> bool:
        recorded = not any(run.unrecorded for run, _ in self._replay.script.runs)
        return recorded or bool(self._first_releases(file.path, current=False))

    def _was_edited_meanwhile(self, name: str) -> bool:
        """Whether the file has an edit that was made between two of the run's own changes."""
        script = self._replay.script
        for (first, one), (last, other) in pairwise(script.written[name]):
            between = script.calls[first + 1 : last]
            unseen = any(_runs_code(call) and not declared(call.tool).observed for call in between)
            if one.after and other.before and one.after != other.before and not unseen:
                return True
        return False

    def _earlier_form(self, file: _File) -> bool:
        backup = file.backups and file.backups.of(file.path)
        return bool(file.backups and backup and file.backups.can_restore(backup))

    def _is_read_and_rewritten(self, name: str) -> bool:
        """Whether running the code on the file that it has left would apply its change twice."""
        last = self._replay.script.written[name][-1][0]
        calls = self._replay.script.calls
        writers = (calls[at] for at, _ in self._replay.script.written[name])
        return any(map(_runs_code, writers)) and any(_reads(c, name) for c in calls[: last + 1])

    def _needs_earlier_form(self, name: str) -> bool:
        script = self._replay.script
        (first, change), (last, _) = script.written[name][0], script.written[name][-1]
        # Code that found a folder missing has to find what it then put there missing too.
        needed = [name, *(n for n in map(str, PurePosixPath(name).parents) if n in script.written)]
        calls = script.calls[: last + 1]
        if change.before == FOLDER or any(_reads(call, n) for call in calls for n in needed):
            return True
        # What a run reads of its own work is not recorded, and neither is what a command reads.
        unobserved = (call for call in script.calls[:first] if not declared(call.tool).observed)
        between = [*unobserved, *script.calls[first + 1 : last]]
        return change.before != ABSENT and any(map(_runs_code, between))


def _written_by(call: RecordedCall) -> list[str]:
    return [change.name for change in call.file_changes]


def _runs_code(call: RecordedCall) -> bool:
    kind = declared(call.tool)
    return kind.access != "free" and not kind.writes and kind.replayed != "never" and call.ran


def _reads(call: RecordedCall, name: str) -> bool:
    return _runs_code(call) and any(found.key == ("file", name) for found in call.inputs or ())
