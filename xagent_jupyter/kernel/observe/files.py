"""The files that one call reads and changes. Each is looked at, and backed up, just before."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ...disk import fingerprints
from ...disk.backups import Backups
from ...protocol import limits
from ...protocol.observed import ABSENT, FOLDER, Change, Gap, Input
from ...protocol.secrets import Masker

FOLDER_ENTRIES = 3000  # A larger folder is not searched for changes that no hook has seen.
_Stamp = tuple[int, int, int, int]


class Files:
    def __init__(
        self, masker: Masker, backups: Backups | None, call_id: str, nearby: Callable[[], set[Path]]
    ) -> None:
        self._folders = nearby
        self.gaps: dict[Gap, None] = {}
        self._masker, self._backups, self._call_id = masker, backups, call_id
        self._inputs: dict[tuple[str, Path], Input] = {}
        self._before: dict[Path, tuple[Input, _Stamp | None]] = {}
        self._backed_up: set[Path] = set()
        self._trees: set[Path] = set()  # Native code may make files under these.
        self._nearby: dict[Path, dict[str, _Stamp]] | None = None
        self._to_check = limits.CHECKED_BYTES
        self._to_copy: int | None = None

    def reads(self, path: Path) -> None:
        if ("file", path) in self._inputs or self._is_changed(path):
            return
        if len(self._inputs) >= limits.CHECKED_FILES:
            self.gaps["many"] = None
        elif (found := self._look(path)).digest != FOLDER:
            self._inputs["file", path] = found

    def lists(self, folder: Path) -> None:
        if folder in self._before and self._before[folder][1] is None:  # The call has made it.
            return
        if ("folder", folder) not in self._inputs and len(self._inputs) < limits.CHECKED_FILES:
            names = (name for name in os.listdir(folder) if _is_data(name))  # noqa: PTH208 (It is faster.)
            self._inputs["folder", folder] = fingerprints.of_listing(
                folder, dict.fromkeys(names, "")
            )

    def changes(self, path: Path) -> None:
        if path in self._before:
            return
        stamp = _stamp(path)
        if len(self._before) >= limits.BACKUP_FILES:
            self.gaps["many"] = None
            # Undo has to know that a file was lost, or it would remove the copies that were made.
            if stamp and len(self._before) < limits.BACKUP_FILES + limits.CHECKED_FILES:
                self._before[path] = self._look(path), stamp
            return
        watched = (self._nearby or {}).get(path.parent, {})
        if (earlier := watched.get(path.name, stamp)) != stamp:
            # Native code or a child process has been first, so it is too late for a backup.
            self._before[path] = Input("file", str(path)), earlier
            return
        self._before[path] = self._look(path), stamp
        # Most new files are temporary, so those that last get their entries when the call ends.
        if stamp and self._backups and self._has_room(self._backups, path, stamp[1]):
            self._backups.before(self._call_id, path)
            self._backed_up.add(path)

    def may_change(self, top: Path) -> None:
        """Native code is about to be given a path, which may be that of a folder."""
        self._trees.add(top)
        for path in tree(top):
            self.changes(path)

    def watch_folders(self) -> None:
        """From now on, a change that no hook sees is noticed nearby, though too late for a backup.

        It could be anyone's, so this is done only if the code can write behind Python's back.
        """
        if self._nearby is None:
            found = ((folder, _stamps_in(folder)) for folder in self._folders())
            self._nearby = {folder: stamps for folder, stamps in found if stamps is not None}

    def finish(self) -> tuple[list[Input], list[Change]]:
        for path in (path for top in self._trees for path in tree(top)):
            self._before.setdefault(path, (Input("file", str(path), digest=ABSENT), None))
        self._to_check, effects = limits.CHECKED_BYTES, []
        for path, (then, stamp) in self._before.items():
            now = _stamp(path)
            with suppress(OSError):  # Undo lists a change that has no backup.
                if self._backups and now and not stamp:
                    self._backups.before(self._call_id, path, was_absent=True)
                    self._backed_up.add(path)
                if self._backups and path in self._backed_up:
                    self._backups.after(path)
            if now != stamp and not (then.digest == FOLDER and path.is_dir()):
                effects.append(Change.between(then, self._look(path)))
        for folder, old in (self._nearby or {}).items():
            new = _stamps_in(folder, 2 * FOLDER_ENTRIES) or {}
            for name in old | new if old != new else ():
                if old.get(name) != new.get(name) and (path := folder / name) not in self._before:
                    before = "" if name in old else ABSENT
                    effects.append(Change("file", str(path), "", before, self._look(path).digest))
        if len(effects) > limits.CHECKED_FILES:
            self.gaps["many"] = None
        # Those with no backup come first, since only their effects can tell Undo of them.
        effects.sort(key=lambda effect: (Path(effect.name) in self._backed_up, effect.name))
        return list(self._inputs.values()), effects[: limits.CHECKED_FILES]

    def _is_changed(self, path: Path) -> bool:
        return path in self._before and self._before[path][1] != _stamp(path)

    def _look(self, path: Path) -> Input:
        found = fingerprints.of_file(path, self._masker, self._to_check)
        if not found.gap and (stamp := _stamp(path)):
            self._to_check -= stamp[1]
        return found

    def _has_room(self, backups: Backups, path: Path, size: int) -> bool:
        if self._to_copy is None:
            backups.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            used = sum(copy.stat().st_size for copy in backups.copies())
            free = shutil.disk_usage(backups.folder).free  # The code needs room for its own work.
            self._to_copy = min(limits.BACKUP_BYTES - used, free // 2)
        if backups.of(path):
            return True
        self._to_copy -= size * (fits := size <= self._to_copy)
        return fits


def tree(top: Path) -> Iterator[Path]:
    """Yield a path and all that is under it, up to just past the most that can be backed up."""
    inside = top.rglob("*") if top.is_dir() and not top.is_symlink() else ()
    yield top
    yield from islice(inside, limits.BACKUP_FILES)


def _is_data(name: str) -> bool:
    """A notebook that changes meanwhile is the user's, which is being saved."""
    return not (name.startswith((".", "__pycache__")) or name.endswith(".ipynb"))


def _stamp(path: Path | os.DirEntry[str]) -> _Stamp | None:
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _stamps_in(folder: Path, most: int = FOLDER_ENTRIES) -> dict[str, _Stamp] | None:
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        if len(listed := list(islice(entries, most + 1))) <= most:
            files = (entry for entry in listed if _is_data(entry.name) and entry.is_file())
            return {entry.name: stamp for entry in files if (stamp := _stamp(entry))}
    return None
