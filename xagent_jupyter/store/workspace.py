"""A task's own folder. Nothing here follows a symbolic link, wherever it leads."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ..protocol import limits
from ..protocol.errors import Conflict, NotFound, Refusal

# Scratch is last, so that a listing that is cut short loses what matters least.
AREAS = ("uploads", "output", "scratch")


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root  # The path must have no symbolic link in it.

    def area(self, name: str) -> Path:
        """Return the folder of an area, and make it on first use."""
        if not _is_direct(self.root / name):
            raise Conflict(f"The workspace's {name} folder is a symbolic link. Remove it first.")
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return self.root / name

    def files(self, *areas: str) -> Iterator[tuple[str, int]]:
        """Yield each file's relative path and size, a folder at a time. A file is left out if it
        has gone, cannot be read, or has a name that is not text."""
        folders = [area for area in reversed(areas or AREAS) if _is_direct(self.root / area)]
        while folders:
            folder, inner = folders.pop(), []
            with suppress(OSError), os.scandir(self.root / folder) as entries:
                for entry in sorted(entries, key=lambda entry: entry.name):
                    with suppress(OSError, UnicodeError):
                        relative = f"{folder}/{os.fsencode(entry.name).decode()}"
                        if entry.is_file(follow_symlinks=False):
                            yield relative, entry.stat().st_size
                        elif entry.is_dir(follow_symlinks=False) and _is_direct(Path(entry)):
                            inner.append(relative)
            folders += reversed(inner)

    def file(self, relative: str) -> Path:
        path = self.root / relative
        with suppress(OSError, ValueError):
            inside = not Path(relative).anchor and ".." not in path.parts
            if inside and _is_direct(path) and path.is_file():
                return path
        raise NotFound(f"The workspace has no file {relative!r}.")

    def add_upload(self, name: str, source: Path) -> Path:
        """Move a file in. An earlier upload of the same name stays, and this one is numbered."""
        path = self.area("uploads") / check_name(name)
        stem, number = path.stem, 1
        while os.path.lexists(path):
            number += 1
            path = path.with_stem(f"{stem}-{number}")
        return source.replace(path)


def _is_direct(path: Path) -> bool:
    """Say whether the path goes through no symbolic link and no Windows junction."""
    return Path(os.path.realpath(path)) == path


def check_name(name: str) -> str:
    if len(name.encode(errors="replace")) > limits.FILE_NAME_BYTES:
        raise Refusal(f"The file's name is over {limits.FILE_NAME_BYTES} bytes.")
    if not (PureWindowsPath(name).name == name and name.isprintable() and name.strip(". ")):
        raise Refusal(f"{name!r} is not a plain file name.")
    return name
