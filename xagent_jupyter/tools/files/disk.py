"""Reading and replacing a whole file safely."""

import os
import stat
from hashlib import sha256
from pathlib import Path

from ...disk.drafts import replacing, set_rights
from ...protocol import limits
from ..api import Context, ToolError


def read_regular(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    size = check_regular(path).st_size
    if size > limit:
        raise ToolError(f"{path.name} is over {limit >> 20} MiB. Use run_python for it.")
    return path.read_bytes()


def check_regular(path: Path) -> os.stat_result:
    """Raise unless the path is a regular file, since reading a pipe or a device might never end."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise ToolError(f"There is no file {path}.") from None
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
        raise ToolError(f"{path} is {kind}.")
    return status


def read_existing(context: Context, path: Path) -> bytes | None:
    """The file as the reply's earlier calls would leave it. None if there is none."""
    if path in context.planned:
        return context.planned[path]
    return read_regular(path) if path.exists() else None


def digest(data: bytes | None) -> str:
    return "absent" if data is None else sha256(data).hexdigest()[:32]


def write_atomically(path: Path, data: bytes) -> None:
    old = path.stat() if path.exists() else None
    if old and not old.st_mode & 0o222:
        raise ToolError(f"{path} is read-only.")
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    with replacing(path, mode) as draft:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old:
            set_rights(draft, mode, (old.st_uid, old.st_gid))
