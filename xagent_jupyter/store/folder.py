"""The data folder: where it is, what it holds, who may read it, and what kind of disk it is on."""

import os
import shutil
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

import psutil
from jupyter_core.paths import jupyter_data_dir

from ..disk.backups import Backups
from ..protocol.task import Task
from .presence import Presence
from .workspace import Workspace
from .written import Written

_LOCAL = {
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "overlay", "tmpfs"),
    *("apfs", "hfs", "ufs", "ntfs", "refs"),
}


def default_data_dir() -> str:
    return os.environ.get("XAGENT_DATA_DIR") or str(Path(jupyter_data_dir(), "xagent"))


class DataFolder:
    """The data folder as one running server uses it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        # An existing root keeps its mode, since the user may have made it and use it for more.
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in "servers", "staging", "workspaces", "backups", "records", "written":
            (root / name).mkdir(mode=0o700, exist_ok=True)
            (root / name).chmod(0o700)
        self.presence = Presence(root / "servers")
        self.written = Written(root / "written")

    def workspace(self, task: Task) -> Workspace:
        return _workspace(self.root, task.id)

    def backups(self, task_id: str, turn: int) -> Backups:
        return Backups(self.root / "backups" / task_id / str(turn))

    def staging_file(self) -> Path:
        """Return a path for an upload to arrive at, on the same disk as the workspaces."""
        return self.root / "staging" / f"{self.presence.id}.{uuid4().hex}"

    def drop_dead_uploads(self) -> None:
        for file in list((self.root / "staging").iterdir()):
            if not self.presence.is_alive(file.stem):
                file.unlink(missing_ok=True)


@lru_cache(256)  # Every call asks several times, and paths are slow to join.
def _workspace(root: Path, task_id: str) -> Workspace:
    return Workspace(root / "workspaces" / task_id)


def remove_folder(path: Path) -> None:
    """Remove even read-only folders, which an unpacked archive can have. No link is followed."""
    if path.is_symlink():
        path.unlink()
    elif path.exists():
        path.chmod(0o700)
        for folder, inside, _ in os.walk(path):
            for child in (Path(folder, name) for name in inside):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(path)


def is_local(path: Path) -> bool:
    """Say whether a path is on a file system that is known to be this machine's own."""
    path = path.resolve()
    above = [disk for disk in psutil.disk_partitions(all=True) if path.is_relative_to(disk[1])]
    # Of two file systems that are mounted at one place, the later hides the earlier.
    disk = max(reversed(above), key=lambda disk: len(disk.mountpoint), default=None)
    return bool(disk and disk.fstype.lower() in _LOCAL and "remote" not in disk.opts.split(","))
