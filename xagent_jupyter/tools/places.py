"""Where a path leads, and whether the agent may go there unasked."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from ..protocol.observed import FOLDER, Change, Input, Kind
from ..protocol.secrets.stores import is_credential_store
from ..protocol.task import Task

T = TypeVar("T", Input, Change)

_CONFIG = re.compile(r"jupyter.*_config\.", re.I)


@dataclass(frozen=True)
class Places:
    """Every path in here is free of symbolic links."""

    folder: Path  # Relative paths start here.
    root: Path  # This is the Jupyter server's root.
    workspace: Path
    scratch: tuple[Path, ...] = ()
    settings: tuple[Path, ...] = ()  # These folders hold Jupyter's settings and our own.
    remote: bool = False  # Kernels are on a gateway, and see only the workspace.

    def resolve(self, path: str) -> Path:
        if "\0" in path:
            raise OSError("A path cannot hold a NUL character.")
        return Path(os.path.realpath(self.folder / os.path.expanduser(path)))  # noqa: PTH111

    def notebook(self, task: Task) -> Path | None:
        """The file of the notebook that holds a task."""
        named = task.origin.notebook or next((cell.file for cell in task.cells.values()), "")
        return self.resolve(str(self.root / named)) if named else None

    def is_guarded(self, path: Path) -> bool:
        """Whether a resolved path needs approval even to be read, and even under Auto-approve."""
        if self._is_store(path):
            return True
        if _within(path, self.workspace):
            return _hidden(path, self.workspace)
        # Letter case is ignored, because a Mac's disk ignores it.
        if _as_folder(path).lower().startswith(self._settings) or is_config(path.name):
            return True
        bases = (base for base in (self.root, *self.scratch) if _within(path, base))
        return all(_hidden(path, base) for base in bases)

    def _is_store(self, path: Path) -> bool:
        # The user has chosen the folder that they work in, whatever it is called.
        folder = "" if path.parent in (self.folder, self.root) else path.parent.name
        return is_credential_store(path.name, folder) and not path.is_dir()

    @cached_property
    def _settings(self) -> tuple[str, ...]:
        return tuple(_as_folder(folder).lower() for folder in self.settings)

    def is_scratch(self, path: Path) -> bool:
        return any(_within(path, folder) and path != folder for folder in self.scratch)

    def label(self, path: Path) -> str:
        """A short name for a path, which `resolve` turns back into the same path."""
        return str(path.relative_to(self.folder) if _within(path, self.folder) else path)

    def portable(self, thing: T) -> T:
        """Name a file or a folder as a record does, so that the name holds on another machine."""
        if thing.kind not in ("file", "folder"):
            return thing
        kind, name = self._portable(Path(thing.name))
        if thing.kind == "folder":
            return replace(thing, name=name if kind == "file" else f"{kind}/{name}")
        is_folder = isinstance(thing, Change) and FOLDER in (thing.before, thing.after)
        return replace(thing, kind=kind, name=name, label=f"`{name}/`" * is_folder)

    def _portable(self, path: Path) -> tuple[Kind, str]:
        if _within(path, self.workspace):
            return "workspace", path.relative_to(self.workspace).as_posix()
        near = (folder for folder in (self.folder, *self.folder.parents[:2]) if folder.name)
        if any(_within(path, folder) for folder in near):
            return "file", os.path.relpath(path, self.folder).replace(os.sep, "/")
        return "file", str(path)


def is_config(name: str) -> bool:
    """Whether a name is that of a config file, which Jupyter reads wherever it is started."""
    return _CONFIG.match(name) is not None


def _hidden(path: Path, base: Path) -> bool:
    return any(part.startswith(".") for part in path.parts[len(base.parts) :])


def _within(path: Path, folder: Path) -> bool:
    """A faster `is_relative_to`, which is slow enough to delay the next model request."""
    return _as_folder(path).startswith(_as_folder(folder))


def _as_folder(path: Path) -> str:
    return os.path.normcase(path).rstrip(os.sep) + os.sep
