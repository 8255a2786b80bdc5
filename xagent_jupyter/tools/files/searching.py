"""Looks through a tree of files, keeping out of guarded places."""

import fnmatch
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from pathlib import Path
from unicodedata import normalize

from ...protocol.secrets.stores import is_credential_store
from ...protocol.secrets.streams import heading
from ..api import ToolError
from ..places import Places, is_config
from .decoding import open_text, text_of

MATCHES = 100
SECONDS = 20
_SKIPPED = {"node_modules", "__pycache__", "site-packages"}
_SMALL_BYTES = 2**16
_BLOCK_CHARACTERS = 2**18
_LONGEST_LINE = 2**22
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_MOST_GLOBS = 200
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}|\*\*/")


def search(
    top: Path, text: str, glob: str, places: Places, mask: Callable[[str], str]
) -> tuple[dict[Path, list[str]], str]:
    """The matching lines of each file, and a note if the search stopped early."""
    found: dict[Path, list[str]] = {}
    count = 0
    deadline, wanted, matches = time.monotonic() + SECONDS, _folded(text), _matcher(_folded(glob))
    files = [(str(top), top.name)] if top.is_file() else _walk(top, places)
    start = len(str(top).rstrip(os.sep)) + 1
    for path, name in files:
        if matches(_folded((path[start:] or name) if "/" in glob else name)):
            for hit in _hits(path, wanted, mask, deadline) if text else [""]:
                found.setdefault(Path(path), []).append(hit)
                if (count := count + 1) == MATCHES:
                    return found, f"[Stopped at {MATCHES} matches.]"
        if time.monotonic() > deadline:
            return found, f"[Stopped after {SECONDS} s. Search a smaller folder.]"
    return found, ""


def _folded(text: str) -> str:
    """Normalise case and accents, since a Mac often stores an accent apart from its letter."""
    return normalize("NFC", text).casefold()


def _matcher(glob: str) -> Callable[[str], object]:
    globs = list(islice(_spelled_out(glob.removeprefix("./")), _MOST_GLOBS + 1))
    if len(globs) > _MOST_GLOBS:
        raise ToolError("The glob has too many alternatives.")
    return re.compile("|".join(fnmatch.translate(os.path.normcase(one)) for one in globs)).match


def _spelled_out(glob: str) -> Iterator[str]:
    """Expand {a,b} and **/ into plain globs, since `fnmatch` understands neither."""
    if not (choice := _CHOICE.search(glob)):
        yield glob
        return
    for option in choice[1].split(",") if choice[1] else ["", "*/"]:
        for rest in _spelled_out(glob[choice.end() :]):
            yield glob[: choice.start()] + option + rest


def _walk(top: Path, places: Places) -> Iterator[tuple[str, str]]:
    """Each regular file's path and name, in order. Links can lead anywhere, so they are skipped."""
    folders = [str(top)]
    settings = {str(path).lower() for path in places.settings}
    while folders:
        folder = Path(folders.pop())
        here = "" if folder in (places.folder, places.root) else folder.name
        try:
            entries = sorted(os.scandir(folder), key=attrgetter("name"))
        except OSError:
            continue
        inner = []
        for entry in entries:
            if entry.name.startswith(".") or entry.path.lower() in settings:
                continue
            if entry.is_file(follow_symlinks=False):
                if not (is_config(entry.name) or is_credential_store(entry.name, here)):
                    yield entry.path, entry.name
            elif entry.is_dir(follow_symlinks=False) and entry.name not in _SKIPPED:
                inner.append(entry.path)
        folders += reversed(inner)


def _hits(path: str, wanted: str, mask: Callable[[str], str], deadline: float) -> Iterator[str]:
    with suppress(OSError):
        if not _may_hold(path, wanted):
            return
        for number, line in _lines_with(Path(path), wanted, mask, deadline):
            if (at := _folded(line).find(wanted)) >= 0:
                yield f":{number}: {line[max(at - 100, 0) : at + 200].strip()}"


def _may_hold(path: str, wanted: str) -> bool:
    """A cheap first test of a file. Most are small and do not match, and a file object is slow."""
    file = os.open(path, _READ_ONLY)
    try:
        start = os.read(file, _SMALL_BYTES)
    finally:
        os.close(file)
    text = text_of(start)
    return text is not None and (len(start) == _SMALL_BYTES or wanted in _folded(text))


def _lines_with(
    path: Path, wanted: str, mask: Callable[[str], str], deadline: float
) -> Iterator[tuple[int, str]]:
    first, above = 1, ""
    with open_text(path) as file:
        while block := file.read(_BLOCK_CHARACTERS) + file.readline(_LONGEST_LINE):
            if wanted in _folded(block):
                # Mask first, or the cut could halve a secret, and a search could guess at one.
                lines = enumerate(mask(above + block).split("\n")[above.count("\n") :], first)
                yield from ((number, line) for number, line in lines if wanted in _folded(line))
            first, above = first + block.count("\n"), heading(above + block)
            if time.monotonic() > deadline:
                return
