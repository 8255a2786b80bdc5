"""The files and folders that one run has changed, as they were before.

The server takes the backups for its own tools, and a kernel those for the code that it runs.
"""

import os
import shutil
import stat
from contextlib import suppress
from functools import cached_property
from hashlib import file_digest, sha256
from itertools import takewhile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..protocol.observed import ABSENT, FOLDER
from .drafts import replacing, set_rights

IRREGULAR = "irregular"


class Backup(msgspec.Struct):
    path: str
    before: str  # This and `after` are stamps of the file's mode and content.
    after: str = ""  # It stays empty if a call was cut short.
    mode: int = 0
    owner: tuple[int, int] = (-1, -1)
    folders: list[str] = []  # These parent folders did not exist. The innermost is first.
    calls: list[str] = []
    disturbed: bool = False  # Something else changed the file between two of the run's calls.


def stamp(path: Path) -> str:
    if os.path.realpath(path) != str(path):  # A link would lead a restore somewhere else.
        return IRREGULAR
    if not path.is_file():
        return FOLDER if path.is_dir() else IRREGULAR if path.exists() else ABSENT
    with path.open("rb") as file:
        return f"{path.stat().st_mode:o} {file_digest(file, 'sha256').hexdigest()}"


class Backups:
    """Each file has an entry of its own, since the steps of a plan write at the same time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self) -> list[Backup]:
        return sorted(map(_read, self.folder.glob("*.json")), key=lambda backup: backup.path)

    def of(self, path: Path) -> Backup | None:
        return _read(entry) if (entry := self._entry(path)).exists() else None

    def copies(self) -> list[Path]:
        return [path for path in self.folder.glob("[!.]*") if not path.suffix]

    def can_restore(self, backup: Backup) -> bool:
        """A copy may have been dropped since, to stay within the budget."""
        return backup.before in (ABSENT, FOLDER) or self.copy_of(Path(backup.path)).exists()

    def before(self, call_id: str, path: Path, was_absent: bool = False) -> None:
        """Call this before a file is changed. For a new file, afterwards is soon enough."""
        now = ABSENT if was_absent else stamp(path)
        backup = self.of(path) or Backup(str(path), now, now)
        if backup.before == backup.after:  # The run has not changed it yet.
            backup = self._take(path, now, backup.calls)
        else:
            backup.disturbed |= now != backup.after
        backup.after, backup.calls = "", [*backup.calls, call_id]
        self._write(backup)

    def after(self, path: Path) -> None:
        self._write(replace(_read(self._entry(path)), after=stamp(path)))

    def inherit(self, recorded: "Backups", path: Path) -> None:
        """Take over the backup of a run that is being replayed, whose change still stands."""
        backup = recorded.of(path)
        if not backup or backup.before == backup.after or self.of(path):
            return
        self._write(replace(backup, after=stamp(path), calls=[]))
        with suppress(OSError):  # A new file has no copy, and Undo lists any other that lacks one.
            self.copy_of(path).hardlink_to(recorded.copy_of(path))

    def restore(self, backup: Backup) -> None:
        path = Path(backup.path)
        if backup.before == ABSENT:
            path.rmdir() if path.is_dir() else path.unlink(missing_ok=True)
            with suppress(OSError):  # A folder that is not empty stays.
                for folder in takewhile(self._made_folders.__contains__, path.parents):
                    folder.rmdir()
        elif backup.before == FOLDER:
            if path.is_file():
                path.unlink()
            path.mkdir(parents=True, exist_ok=True)
            set_rights(path, backup.mode, backup.owner)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                shutil.copyfile(self.copy_of(path), draft)
                set_rights(draft, backup.mode, backup.owner)
                if path.is_dir():
                    path.rmdir()
        self._write(replace(backup, after=backup.before))
        self.copy_of(path).unlink(missing_ok=True)

    @cached_property
    def _made_folders(self) -> set[Path]:
        return {Path(folder) for backup in self.all() for folder in backup.folders}

    def _take(self, path: Path, now: str, calls: list[str]) -> Backup:
        if now in (ABSENT, IRREGULAR):
            missing = takewhile(lambda folder: not folder.exists(), path.parents)
            return Backup(str(path), now, folders=list(map(str, missing)), calls=calls)
        if now != FOLDER:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self.copy_of(path)) as draft:  # The old copy may be another run's too.
                shutil.copyfile(path, draft)
        status = path.stat()
        mode, owner = stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)
        return Backup(str(path), now, mode=mode, owner=owner, calls=calls)

    def copy_of(self, path: Path) -> Path:
        return self.folder / sha256(os.fsencode(path)).hexdigest()[:32]

    def _entry(self, path: Path) -> Path:
        return self.copy_of(path).with_suffix(".json")

    def _write(self, backup: Backup) -> None:
        if not self.folder.exists():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(self._entry(Path(backup.path))) as draft:
            draft.write_bytes(msgspec.json.encode(backup))


def trim(root: Path, budget: int) -> None:
    """Drop the oldest copies of all runs, until the rest fit the budget."""
    copies = [(copy.stat(), copy) for run in root.glob("*/*") for copy in Backups(run).copies()]
    counted = set()  # A replay shares its copies with the run that it repeats.
    for status, copy in sorted(copies, key=lambda pair: -pair[0].st_mtime_ns):
        budget -= 0 if status.st_ino in counted else status.st_size
        counted.add(status.st_ino)
        if budget < 0:
            copy.unlink(missing_ok=True)


def _read(entry: Path) -> Backup:
    return msgspec.json.decode(entry.read_bytes(), type=Backup)
