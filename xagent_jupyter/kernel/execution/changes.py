"""Notices which variables and files a piece of code changed, for the run's summary."""

import ast
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import ModuleType

from IPython.core.interactiveshell import InteractiveShell

from ..describe import variables
from ..undo.analysis import altered

FOLDER_ENTRIES = 1000


class Changes:
    """Holds no reference to a variable, so the code can free what it deletes."""

    def __init__(self, shell: InteractiveShell, tree: ast.Module) -> None:
        self._shell, self._tree = shell, tree
        try:
            self._cwd = Path.cwd()
        except OSError:  # The working folder has been deleted.
            self._cwd = Path(os.devnull)
        # Code writes where it says, or else in the working folder.
        self._named = {
            self._cwd / os.path.expanduser(node.value)  # noqa: PTH111 (Path's raises on "~x")
            for node in islice(ast.walk(tree), 5000)
            if isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and 0 < len(node.value) < 250
            and node.value.isprintable()
        }
        self._ids, self._files = self._identities(), self._stamps()

    def variables(self, finished: bool) -> list[str]:
        now = self._identities()
        in_place = altered(self._tree) if finished else set()
        return [
            name
            for name in self._ids | now
            if self._ids.get(name) != now.get(name) or name in in_place
        ]

    def files(self) -> list[str]:
        now = self._stamps()
        changed = [p for p in self._files | now if self._files.get(p) != now.get(p)]
        return sorted({os.path.realpath(path) for path in changed})[:100]

    def _identities(self) -> dict[str, int]:
        found = variables.of(self._shell).items()
        return {name: id(value) for name, value in found if not issubclass(type(value), ModuleType)}

    def _stamps(self) -> dict[str, tuple[int, int]]:
        stamps = {}
        folders = {self._cwd, *self._named, *(path.parent for path in self._named)}
        for folder in folders - {self._cwd.parent, Path(self._cwd.anchor)}:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in islice(entries, FOLDER_ENTRIES):
                    # A notebook that changes meanwhile is the user's, being saved.
                    theirs = entry.name.startswith(".") or entry.name.endswith(".ipynb")
                    if not theirs and entry.is_file():
                        stamps[entry.path] = entry.stat().st_mtime_ns, entry.stat().st_size
        for path in self._named:
            with suppress(OSError):
                if path.is_file():
                    stamps[str(path)] = path.stat().st_mtime_ns, path.stat().st_size
        return stamps
