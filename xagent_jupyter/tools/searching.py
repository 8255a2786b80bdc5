"""Looks through a tree of files, keeping out of guarded places."""

import os
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from .places import Places
from .readers import encoding_of, open_text

MATCHES = 100
SECONDS = 20
_SKIPPED = {"node_modules", "__pycache__", "site-packages"}


def walk(top: Path, places: Places) -> Iterator[os.DirEntry[str]]:
    """Regular files, in order. Links are not followed, since one can lead anywhere."""
    settings = {str(folder) for folder in places.settings if not top.is_relative_to(folder)}
    folders = [str(top)]
    while folders:
        try:
            entries = sorted(os.scandir(folders.pop()), key=lambda entry: entry.name)
        except OSError:
            continue
        entries = [e for e in entries if not (e.name.startswith(".") or e.path in settings)]
        inner = (e for e in reversed(entries) if e.is_dir(follow_symlinks=False))
        folders += (entry.path for entry in inner if entry.name not in _SKIPPED)
        for entry in entries:
            config = entry.name.lower().startswith("jupyter") and places.is_guarded(Path(entry))
            if entry.is_file(follow_symlinks=False) and not config:
                yield entry


def search(top: Path, text: str, names: str, places: Places) -> str:
    found: list[str] = []
    deadline, wanted = time.monotonic() + SECONDS, text.casefold()
    names = names.lower().removeprefix("**/")
    for path in [str(top)] if top.is_file() else (entry.path for entry in walk(top, places)):
        relative = path.removeprefix(f"{top}{os.sep}") if "/" in names else os.path.basename(path)  # noqa: PTH119
        if fnmatch(relative.lower(), names):
            for hit in _hits(path, wanted, deadline) if text else [""]:
                found.append(places.label(Path(path)) + hit)
                if len(found) == MATCHES:
                    return "\n".join([*found, f"[Stopped at {MATCHES} matches.]"])
        if time.monotonic() > deadline:
            return "\n".join([*found, f"[Stopped after {SECONDS} s. Search a smaller folder.]"])
    return "\n".join(found) or "No matches."


def _hits(path: str, wanted: str, deadline: float) -> Iterator[str]:
    try:
        with open(path, "rb") as raw:  # noqa: PTH123
            start = raw.read(2**20)
        encoding = encoding_of(start)
        # Most files are small and do not match, which one look at the whole of them shows.
        whole = len(start) < 2**20 and encoding
        if not encoding or (whole and wanted not in start.decode(whole, "replace").casefold()):
            return
        with open_text(Path(path)) as file:
            for number, line in enumerate(
                iter(lambda: file.readline(2**22) if file else "", ""), 1
            ):
                if (at := line.casefold().find(wanted)) >= 0:
                    yield f":{number}: {line[max(at - 100, 0) : at + 200].strip()}"
                if number % 1000 == 0 and time.monotonic() > deadline:
                    return
    except OSError:
        return
