"""The tool that makes a folder tree: all of it or none, and never over anything."""

import asyncio
import os
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated

from msgspec import Meta, Struct

from ...protocol.events import Shown
from ..api import Action, Context, ToolError, Use, headline
from ..files import kept

_LANGUAGES = {".py": "python", ".sh": "bash", ".json": "json", ".md": "markdown"}


class File(Struct, forbid_unknown_fields=True):
    path: str
    content: str


class CreateProject(Use):
    """Make a new folder with text files in it. Their paths are relative to the folder."""

    writes = observed = True
    path: str
    files: Annotated[list[File], Meta(min_length=1, max_length=200)]

    def as_cell(self) -> str:
        return kept.writing({f"{self.path}/{name}": text for name, text in self._tree().items()})

    async def action(self, context: Context) -> Action:
        folder, tree = context.places.resolve(self.path), self._tree()
        label = context.places.label(folder)
        planned = any(path.is_relative_to(folder) for path in context.planned)
        if planned or await asyncio.to_thread(os.path.lexists, folder):
            raise _taken(label)
        context.planned.update({folder / name: text.encode() for name, text in tree.items()})
        return Action(
            headline(f"Create {label}/ with {len(tree)} file{'s' * (len(tree) > 1)}"),
            [
                Shown(text, _LANGUAGES.get(name.suffix, "text"), f"{label}/{name}")
                for name, text in tree.items()
            ],
            paths=[folder / name for name in tree],
            low_risk=context.places.is_scratch(folder),
        )

    async def already_done(self, context: Context) -> bool:
        folder = context.places.resolve(self.path)
        files = [folder / name for name in self._tree()]
        unguarded = not any(map(context.places.is_guarded, files))
        return unguarded and await asyncio.to_thread(lambda: all(f.is_file() for f in files))

    async def run(self, context: Context) -> str:
        folder, tree = context.places.resolve(self.path), self._tree()
        await asyncio.to_thread(plant, folder, tree)
        context.changed(*(folder / name for name in tree))
        return f"Made {context.places.label(folder)}/ with: {', '.join(map(str, tree))}"

    def _tree(self) -> dict[PurePosixPath, str]:
        tree: dict[PurePosixPath, str] = {}
        for file in self.files:
            # Windows' rules catch the most paths that escape, and a project may be copied there.
            given = PureWindowsPath(file.path)
            if given.anchor or ".." in given.parts or any(":" in part for part in given.parts):
                raise ToolError(f"{file.path!r} must be a relative path inside the folder.")
            if not given.parts or file.path.endswith(("/", "\\")) or not file.path.isprintable():
                raise ToolError(f"{file.path!r} is not a file's name.")
            name = PurePosixPath(*given.parts)
            if name in tree:
                raise ToolError(f"{name} is given twice.")
            tree[name] = file.content
        if both := tree.keys() & {parent for name in tree for parent in name.parents}:
            raise ToolError(f"{min(both)} cannot be both a file and a folder.")
        return tree


def plant(folder: Path, tree: dict[PurePosixPath, str]) -> None:
    """Build the tree nearby and rename it, which fails if a file or a non-empty folder is there."""
    nearby = next(parent for parent in folder.parents if parent.exists())
    with TemporaryDirectory(prefix=".xagent-", dir=nearby) as private:
        built = Path(private, "tree")  # Unlike its parent, this gets the usual mode.
        for name, text in tree.items():
            (built / name).parent.mkdir(parents=True, exist_ok=True)
            with (built / name).open("xb") as file:  # Some disks treat A.py and a.py as one file.
                file.write(text.encode())
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            built.rename(folder)
        except OSError as error:
            if os.path.lexists(folder):
                raise _taken(folder.name) from error
            raise


def _taken(label: str) -> ToolError:
    return ToolError(f"{label} already exists. Choose a new folder, or add files with write_file.")
