"""Frees kept code from the paths of the notebook's folder and of the task's workspace."""

import re
from pathlib import PurePosixPath

from ..protocol.record.folders import swapped
from ..protocol.record.script import Head, RecordedCall
from ..tools.declared import declared
from .kept_calls import comment

FOLDER = "agent-files"  # This folder, beside the notebook, takes the place of the workspace.

_NAME_ENDS = r"""(?=["'\s]|$)"""
_START = f"""\
# The run had a workspace for its files. This folder takes its place.
import pathlib
import shutil

for _area in "uploads", "scratch", "output":
    pathlib.Path("{FOLDER}", _area).mkdir(parents=True, exist_ok=True)"""
_COPY = "shutil.copyfile(pathlib.Path({path!r}).expanduser(), {copy!r});"


class Paths:
    def __init__(self, head: Head, calls: list[RecordedCall]) -> None:
        self._attached = _upload_names(head.attach)
        self._moved = dict.fromkeys(_spellings(head.workspace), FOLDER)
        if head.folder:
            self._moved |= {f"{head.folder}/{quote}": f"./{quote}" for quote in "'\""}
            self._moved[f"{head.folder}/"] = ""
        # Code may read the user's own file, but whatever might change it gets a copy, as it did.
        self._read_in_place = {
            name: path
            for name, path in self._attached.items()
            if re.fullmatch(r"[\w./-]+", path) and not any(_may_change(c, name) for c in calls)
        }

    def move(self, source: str) -> str:
        source = swapped(source, self._moved)
        for name, path in self._read_in_place.items():
            source = re.sub(re.escape(f"{FOLDER}/uploads/{name}") + _NAME_ENDS, path, source)
        return source

    def setup(self, sources: list[str]) -> str | None:
        """The code that prepares the folder for these moved sources, if they need it."""
        code = "\n".join(sources)
        if FOLDER not in code:
            return None
        lines = [_START]
        if re.search(rf"{FOLDER}(?![/\\]+(?:scratch|output))", code):
            for name, path in self._attached.items():
                lines.append(_COPY.format(path=path, copy=f"{FOLDER}/uploads/{name}"))
            rests = re.findall(rf"(?={FOLDER}/uploads/(.*))", code)
            unknown = [rest for rest in rests if not rest.startswith(tuple(self._attached))]
            unknown = [name for rest in unknown if (name := re.split("[\"']", rest)[0])]
            if unknown or not self._attached:
                which = ", ".join(dict.fromkeys(unknown)) or "the files that were attached"
                lines.append(comment(f"Not kept: {which}. Put a copy in {FOLDER}/uploads."))
        return "\n".join(lines)


def _spellings(folder: str) -> list[str]:
    """The ways in which code can write a folder. They differ only on Windows."""
    return [folder.replace("\\", slash) for slash in ("\\\\", "\\", "/")] if folder else []


def _upload_names(paths: list[str]) -> dict[str, str]:
    """Each path by the name of its upload, which `Workspace.add_upload` numbers if it is taken."""
    named: dict[str, str] = {}
    for path in map(PurePosixPath, paths):
        name, number = path.name, 1
        while name in named:
            number += 1
            name = f"{path.stem}-{number}{path.suffix}"
        named[name] = str(path)
    return named


def _may_change(call: RecordedCall, name: str) -> bool:
    use = declared(call.tool)
    if use.access == "free" or use.keeps_snapshots or use.writes:
        return any(file.replace("\\", "/").endswith(f"uploads/{name}") for file in call.files)
    return name in str(call.arguments)  # The record does not say which files such a call changed.
