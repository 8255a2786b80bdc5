"""A task's own folder."""

import shutil
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from ..protocol.errors import NotFound, Refusal

AREAS = ("uploads", "scratch", "output")


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root  # With no symbolic link in it.

    def area(self, name: str) -> Path:
        """The folder of an area, made on first use."""
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return self.root / name

    def files(self, *areas: str) -> Iterator[Path]:
        for area in areas or AREAS:
            for path in sorted((self.root / area).rglob("*")):
                if self._holds(path):
                    yield path

    def file(self, relative: str) -> Path:
        path = self.root / relative
        if "\0" in relative or not self._holds(path):
            raise NotFound(f"The workspace has no file {relative!r}.")
        return path

    def add_upload(self, name: str, source: Path) -> Path:
        """Move a file in. An earlier upload of the same name stays, and this one is numbered."""
        path = self.area("uploads") / check_name(name)
        stem, number = path.stem, 1
        while path.exists():
            number += 1
            path = path.with_stem(f"{stem}-{number}")
        return source.replace(path)

    def delete(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def _holds(self, path: Path) -> bool:
        try:
            return path.resolve().is_relative_to(self.root) and path.is_file()
        except OSError:
            return False


def check_name(name: str) -> str:
    plain = PureWindowsPath(name).name == name and name.isprintable() and name.strip(". ")
    if not plain or len(name.encode()) > 200:
        raise Refusal(f"{name!r} is not a plain file name.")
    return name
