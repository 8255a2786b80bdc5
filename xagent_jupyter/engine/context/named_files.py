"""Tells the model of the files that a message points at, if `read_file` could read them unasked."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...disk.fingerprints import of_file, of_listing
from ...protocol import events as e
from ...protocol import mentions
from ...protocol.observed import Input
from ...protocol.outputs import Plain
from ...protocol.secrets import Masker
from ...tools.declared import declared
from ...tools.files import credentials, readers
from ...tools.places import Places
from ..journal import Journal

MOST = 10
LINES = 20
ENTRIES = 100
CHARACTERS = 3000  # This limits the lines of one file.


@dataclass(frozen=True)
class _Named:
    name: str
    fingerprint: Input | None
    size: int  # A file's is in bytes, and a folder's in entries.
    start: list[str]  # These are its first lines or entries, masked.
    is_folder: bool = False

    @property
    def text(self) -> str:
        if self.is_folder:
            what, start = f"The folder {self.name} has {self.size} entries.", "The first are:"
        else:
            what, start = f"The file {self.name} has {self.size} bytes.", "It begins:"
        return "\n".join([f"{what} {start}", *self.start]) if self.start else what


async def update(journal: Journal, message: str, characters: int, steers: bool) -> int:
    """Record what there is to tell, in about so many characters. Returns how many it took.

    The files of a run's request are among its inputs. A replay does not repeat a message that
    `steers`, so it could not check that one's.
    """
    task, host = journal.task, journal.host
    found: list[_Named] = []
    if named := mentions.find(message):
        places = host.places(task)
        paths = await asyncio.to_thread(_paths, named, places)
        if paths and any(declared(tool.spec.name).shows_files for tool in await host.tools(task)):
            share = min(characters // len(paths), CHARACTERS)
            found = await asyncio.to_thread(_read_all, paths, share, host.masker)
    before = task.told.get("files", [])
    inputs = [places.portable(one.fingerprint) for one in found if one.fingerprint]
    if found or (before and not steers):
        passages = [e.Passage(one.text) for one in found if not task.replay]
        journal.record(e.Told("files", passages, before if steers else inputs))
    return sum(len(one.text) for one in found)


def _paths(named: list[mentions.Mention], places: Places) -> dict[str, Path]:
    """A folder counts only with its slash, since `@data` more likely means a variable."""
    found: dict[str, Path] = {}
    for mention in named:
        for name in mention:
            with suppress(OSError, ValueError):
                path = places.resolve(name)
                if path.is_dir() if name.endswith("/") else path.is_file():
                    found |= {} if places.is_guarded(path) else {name: path}
                    break
    return dict(list(found.items())[:MOST])


def _read_all(paths: dict[str, Path], characters: int, masker: Masker) -> list[_Named]:
    found = []
    for name, path in paths.items():
        with suppress(OSError):
            read = _folder if name.endswith("/") else _file
            found.append(read(name, path, characters - len(name) - 50, masker))
    return found


def _file(name: str, path: Path, characters: int, masker: Masker) -> _Named:
    text = ""
    if path.suffix.lower() not in readers.IMAGES:
        with suppress(Exception):  # Of a binary or a damaged file, there is only the size to tell.
            credentials.learn_from(path, masker)
            page, goes_on = readers.read(path, 1, CHARACTERS, masker.mask)
            text = masker.mask(page.text) if isinstance(page, Plain) else ""
            text = text.rpartition("\n")[0] if goes_on else text  # The last line is `read_file`'s.
    # A notebook changes with each save.
    fingerprint = None if path.suffix == ".ipynb" else of_file(path, masker)
    start = _first(text.splitlines()[:LINES], characters)
    return _Named(name, fingerprint, path.stat().st_size, start)


def _folder(name: str, path: Path, characters: int, masker: Masker) -> _Named:
    with os.scandir(path) as entries:
        names = sorted(one.name + "/" * one.is_dir() for one in entries if one.name[0] != ".")
    fingerprint = of_listing(path, {entry.rstrip("/"): "" for entry in names})
    start = _first([masker.mask(entry) for entry in names[:ENTRIES]], characters)
    return _Named(name, fingerprint, len(names), start, is_folder=True)


def _first(lines: list[str], characters: int) -> list[str]:
    kept: list[str] = []
    for line in lines:
        if len(line) > characters:
            return kept or [f"{line[: max(characters, 0)]}…"]
        kept.append(line)
        characters -= len(line) + 1
    return kept
