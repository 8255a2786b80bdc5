"""The files and skills that an unfinished mention could name."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..protocol import limits, suggestions
from ..protocol.secrets.stores import is_credential_store
from ..protocol.suggestions import Suggestion

_SKILLS = (".agents/skills", ".claude/skills")


def folder_in(typed: str) -> str:
    return typed[: typed.rfind("/") + 1]


def of_files(typed: str, folder: Path) -> Iterator[Suggestion]:
    """`folder` is where `folder_in(typed)` leads. Hidden files and credentials are left out."""
    start = folder_in(typed)
    for entry in _entries(folder):
        with suppress(OSError):  # A link can lead in a circle.
            if entry.is_dir():
                yield from suggestions.of("folder", f"{start}{entry.name}/")
            elif entry.is_file() and not is_credential_store(entry.name):
                yield from suggestions.of("file", start + entry.name)


def of_skills(folder: Path) -> Iterator[Suggestion]:
    """A skill has the name of its folder."""
    for base in folder, *folder.parents, Path("~").expanduser():
        for entry in (entry for place in _SKILLS for entry in _entries(base / place)):
            if os.path.isfile(Path(entry, "SKILL.md")):  # noqa: PTH113 (It never raises.)
                yield from suggestions.of("skill", entry.name)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            shown = [e for e in islice(entries, limits.LISTED_FILES) if e.name[0] != "."]
    except (OSError, ValueError):
        return []
    return sorted((e for e in shown if e.name != "__pycache__"), key=lambda e: e.name.casefold())
