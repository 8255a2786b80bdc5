"""Where a path leads, and whether the agent may go there unasked."""

import os
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path


@dataclass(frozen=True)
class Places:
    """Every path in here is free of symbolic links."""

    folder: Path  # Where relative paths start.
    root: Path  # The server's.
    workspace: Path
    scratch: tuple[Path, ...] = ()
    settings: tuple[Path, ...] = ()  # Jupyter's and our own.
    remote: bool = False  # Kernels are on a gateway, and see only the workspace.

    def resolve(self, path: str) -> Path:
        if "\0" in path:
            raise OSError("A path cannot hold a NUL character.")
        return Path(os.path.realpath(self.folder / os.path.expanduser(path)))  # noqa: PTH111

    def is_guarded(self, path: Path) -> bool:
        """Whether even reading a resolved path asks, and even with Auto-approve on."""
        if _within(path, self.workspace):
            return _hidden(path, self.workspace)
        if any(_within(path, folder) for folder in self.settings):
            return True
        if fnmatch(path.name.lower(), "jupyter*_config.*"):
            return True
        bases = (base for base in (self.root, *self.scratch) if _within(path, base))
        return all(_hidden(path, base) for base in bases)

    def is_scratch(self, path: Path) -> bool:
        return any(_within(path, folder) and path != folder for folder in self.scratch)

    def label(self, path: Path) -> str:
        """As short as it can be while `resolve` gives it back."""
        return str(path.relative_to(self.folder) if _within(path, self.folder) else path)


def _hidden(path: Path, base: Path) -> bool:
    return any(part.startswith(".") for part in path.parts[len(base.parts) :])


def _within(path: Path, folder: Path) -> bool:
    """As `is_relative_to`, which is slow enough to show between two model requests."""
    inside = os.path.normcase(folder).rstrip(os.sep) + os.sep
    return (os.path.normcase(path) + os.sep).startswith(inside)
