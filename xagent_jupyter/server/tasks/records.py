"""Finds the run that a cell had before it was executed, which cleared its output.

The notebook's file has it, unless the file was saved since: Run All clears every cell at once, and
the first card's save then empties the rest. So each cell's last record is also kept in the data
folder, when its run completes and before a save drops it.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from ...protocol import events as e
from ...protocol.errors import NotFound
from ...protocol.kernel.messages import CellRun
from ...protocol.record import script
from ...protocol.record.mime import RECORD
from ...protocol.task import Task
from ...sharing import record
from ...store.log import Damaged
from .manager import TaskManager

Data = dict[str, Any]


@dataclass
class Found:
    data: Data
    foreign: bool


class Records:
    def __init__(self, tasks: TaskManager, folder: Path, root: Path) -> None:
        self._tasks, self._folder, self._root = tasks, folder, root

    async def find(self, origin: e.Origin, cell: CellRun) -> Found | None:
        name = origin.notebook or cell.file
        if not name:
            return None
        file = self._root / name
        cells = await asyncio.to_thread(_cells, file)
        mine = [
            record.in_cell(c) for c in cells if origin.cell_id and c.get("id") == origin.cell_id
        ]
        saved = mine[0] if mine else None
        kept = self._kept(file, origin.cell_id)
        if kept.exists() and not (saved and _time(file) >= _time(kept)):
            with suppress(ValueError):
                if found := self._resolve(msgspec.json.decode(kept.read_bytes(), type=Data)):
                    return found
        if not (saved or mine):  # The file has no ids for its cells, or the front end sends none.
            alike = [data for data in map(record.in_cell, cells) if data and _key(data) == cell.key]
            saved = next(iter(alike[cell.occurrence :]), None)
        return self._resolve(saved) if saved else None

    def _resolve(self, data: Data, depth: int = 0) -> Found | None:
        """A run that was made here is taken from the log, whatever the notebook says of it."""
        foreign = True
        if subject := record.subject(data):
            try:
                task = self._tasks.runner(subject[0]).task
                data, foreign = record.bundle(task, subject[1]), task.foreign
            except (NotFound, Damaged):
                if data == record.reference(*subject):
                    return None
        if record.standing(data) is not data and not depth:
            return self._resolve(record.standing(data), depth + 1)
        return Found(data, foreign)

    def completed(self, task: Task) -> None:
        if task.origin.notebook and task.origin.cell_id and task.cells:
            kept = self._kept(self._root / task.origin.notebook, task.origin.cell_id)
            with suppress(OSError):  # If this fails, the notebook still has the record.
                kept.write_bytes(msgspec.json.encode(record.reference(task.id, max(task.cells))))

    def before_save(self, path: str, notebook: Data) -> None:
        file = self._root / path.strip("/")
        bare = {
            cell.get("id")
            for cell in notebook.get("cells", [])
            if "%xagent" in "".join(cell.get("source", "")) and not record.in_cell(cell)
        }
        for old in _cells(file) if bare else ():
            if old.get("id") in bare and (data := record.in_cell(old)):
                kept = self._kept(file, old["id"])
                if _time(file) >= _time(kept):
                    kept.write_bytes(msgspec.json.encode(data))

    def forget(self, task_id: str) -> None:
        for kept in list(self._folder.iterdir()):
            with suppress(FileNotFoundError, ValueError):
                if task_id.encode() in (data := kept.read_bytes()):
                    subject = record.subject(msgspec.json.decode(data, type=Data))
                    if subject and subject[0] == task_id:
                        kept.unlink()

    def _kept(self, file: Path, cell_id: str | None) -> Path:
        return self._folder / sha256(f"{file}\0{cell_id}".encode()).hexdigest()[:32]


def replayable(found: Found, cell: CellRun) -> bool:
    """Raises if the cell should be replayed, and its record cannot be read."""
    if not cell.replay or _key(found.data) not in (cell.key, None):
        return False
    return bool(script.read(found.data).beats)


def _key(data: Data) -> str | None:
    match record.standing(data).get(RECORD):
        case {"view": {"head": {"key": str(key)}}}:
            return key
    return None


def _cells(file: Path) -> list[Data]:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Notebook).cells
    except (OSError, ValueError, RecursionError):
        return []


class _Notebook(msgspec.Struct):
    cells: list[Data]


def _time(file: Path) -> int:
    return file.stat().st_mtime_ns if file.exists() else 0
