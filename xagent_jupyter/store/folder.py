"""The data folder: where it is, who may read it, and what kind of disk it is on."""

import os
import shutil
from pathlib import Path

import psutil
from jupyter_core.paths import jupyter_data_dir

_LOCAL = {
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "overlay", "tmpfs"),
    *("apfs", "hfs", "ufs", "ntfs", "refs"),
}


def default_data_dir() -> str:
    return os.environ.get("XAGENT_DATA_DIR") or str(Path(jupyter_data_dir(), "xagent"))


def private_folder(path: Path) -> Path:
    """The data folder itself may be one that the user has made, and uses for more."""
    path.mkdir(mode=0o700, exist_ok=True)
    path.chmod(0o700)
    return path


def remove_folder(path: Path) -> None:
    """Read-only folders too, which an unpacked archive can have. It follows no link."""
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
    """Whether it is on a file system that is known to be this machine's own."""
    path = path.resolve()
    above = [disk for disk in psutil.disk_partitions(all=True) if path.is_relative_to(disk[1])]
    # Of two at one place, the later hides the earlier.
    disk = max(reversed(above), key=lambda disk: len(disk.mountpoint), default=None)
    return bool(disk and disk.fstype.lower() in _LOCAL and "remote" not in disk.opts.split(","))
