"""Replaces a file so that a reader sees the old one or the new, and a failure leaves the old."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[Path]:
    """Yield an empty file to fill. It has its mode from the start, so no one else can read it."""
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        draft.touch(mode, exist_ok=False)
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def set_rights(draft: Path, mode: int, owner: tuple[int, int]) -> None:
    if sys.platform != "win32":
        with suppress(PermissionError):  # Only root can give a file away.
            os.chown(draft, *owner)
    draft.chmod(mode)
