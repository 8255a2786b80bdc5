"""Changing a file safely, and showing the change first."""

import difflib
import os
import re
import stat
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from ..protocol import limits
from .api import Context, ToolError

DIFF_LINES = 4000  # Past this, matching changed lines up could take minutes.


def read_regular(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    size = check_regular(path).st_size
    if size > limit:
        raise ToolError(f"{path.name} is over {limit >> 20} MiB. Use run_python for it.")
    return path.read_bytes()


def check_regular(path: Path) -> os.stat_result:
    """Reading a pipe or a device might never end."""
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
    """A reader sees the old file or the new one, and a failure leaves the old one."""
    old = path.stat() if path.exists() else None
    if old and not old.st_mode & 0o222:
        raise ToolError(f"{path} is read-only.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        # Made with the old mode, so that a private file is never readable by others.
        draft.touch(stat.S_IMODE(old.st_mode) if old else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old:
            _copy_owner(old, draft)
            draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_owner(old: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except PermissionError:
            return  # Only root can give a file away.


def unified_diff(label: str, old: str, new: str) -> str:
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    # Only the changed middle is compared, so a small edit to a large file is quick.
    same = _shared(before, after)
    tail = _shared(before[same:][::-1], after[same:][::-1])
    start, keep = max(same - 3, 0), max(tail - 3, 0)
    before, after = before[start : len(before) - keep], after[start : len(after) - keep]
    if len(before) > DIFF_LINES and len(after) > DIFF_LINES:
        lines = [f"@@ -1,{len(before)} +1,{len(after)} @@\n"]
        lines += [*(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    else:
        lines = list(difflib.unified_diff(before, after))[2:]
    # Line ends show only when they are what changes.
    hide_returns = ("\r\n" in old) == ("\r\n" in new) or not old or not new
    shown = [f"--- {label}", f"+++ {label}"]
    for line in lines:
        if line.startswith("@@"):
            line = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + start), line)
        ending = "" if line.endswith("\n") else "\n\\ No newline at end of file"
        line = line.removesuffix("\r\n") if hide_returns else line
        shown.append(line.removesuffix("\n") + ending)
    return "\n".join(shown)


def _shared(one: list[str], other: list[str]) -> int:
    """How many lines both begin with."""
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (these are not paths)
