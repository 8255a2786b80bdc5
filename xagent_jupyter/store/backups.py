"""The files that one run's tools have changed, as they were before."""

import os
import shutil
import stat
from contextlib import suppress
from hashlib import file_digest, sha256
from itertools import takewhile
from pathlib import Path

import msgspec

from .drafts import replacing, set_rights

ABSENT = "absent"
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
        return IRREGULAR if path.exists() else ABSENT
    with path.open("rb") as file:
        return f"{path.stat().st_mode:o} {file_digest(file, 'sha256').hexdigest()}"


class Backups:
    """Each file has an entry of its own, since the steps of a plan write at the same time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def all(self) -> list[Backup]:
        return sorted(map(_read, self._folder.glob("*.json")), key=lambda backup: backup.path)

    def before(self, call_id: str, paths: list[Path]) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in paths:
            entry, now = self._entry(path), stamp(path)
            backup = _read(entry) if entry.exists() else Backup(str(path), now, now)
            if backup.before == backup.after:  # The run has not changed it yet.
                backup = self._take(path, now, backup.calls)
            else:
                backup.disturbed |= now != backup.after
            backup.after, backup.calls = "", [*backup.calls, call_id]
            self._write(backup)

    def after(self, paths: list[Path]) -> None:
        for path in paths:
            self._write(msgspec.structs.replace(_read(self._entry(path)), after=stamp(path)))

    def restore(self, backup: Backup) -> None:
        path = Path(backup.path)
        if backup.before == ABSENT:
            path.unlink(missing_ok=True)
            made = {Path(folder) for other in self.all() for folder in other.folders}
            with suppress(OSError):  # A folder that is not empty stays.
                for folder in takewhile(made.__contains__, path.parents):
                    folder.rmdir()
        else:
            self._copy_back(backup, path)
        self._write(msgspec.structs.replace(backup, after=backup.before))
        self._entry(path).with_suffix("").unlink(missing_ok=True)

    def _take(self, path: Path, now: str, calls: list[str]) -> Backup:
        if now in (ABSENT, IRREGULAR):
            missing = takewhile(lambda folder: not folder.exists(), path.parents)
            return Backup(str(path), now, folders=list(map(str, missing)), calls=calls)
        shutil.copyfile(path, self._entry(path).with_suffix(""))
        status = path.stat()
        mode, owner = stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)
        return Backup(str(path), now, mode=mode, owner=owner, calls=calls)

    def _copy_back(self, backup: Backup, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            shutil.copyfile(self._entry(path).with_suffix(""), draft)
            set_rights(draft, backup.mode, backup.owner)

    def _entry(self, path: Path) -> Path:
        return self._folder / f"{sha256(os.fsencode(path)).hexdigest()[:32]}.json"

    def _write(self, backup: Backup) -> None:
        with replacing(self._entry(Path(backup.path))) as draft:
            draft.write_bytes(msgspec.json.encode(backup))


def _read(entry: Path) -> Backup:
    return msgspec.json.decode(entry.read_bytes(), type=Backup)
