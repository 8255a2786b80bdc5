"""Finds the run that a cell had before it was executed, which cleared its output.

The notebook's file has it, unless the file was saved since the cell was cleared. So each cell's
last record is also kept in the data folder, when its run completes and before a save drops it.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from ...protocol import events as e
from ...protocol.errors import NotFound, Refusal
from ...protocol.kernel.messages import CellRun
from ...protocol.observed import Change
from ...protocol.record import script
from ...protocol.record.mime import RECORD
from ...protocol.task import Task
from ...sharing import record
from ...store.log import Damaged
from .manager import TaskManager
from .saving import refresh_outputs

Data = dict[str, Any]


@dataclass
class Found:
    data: Data
    foreign: bool
    as_saved: Data | None = None  # The file has `data` in this form, such as an older format.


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

    async def changes_below(self, task: Task) -> list[Change]:
        ran = task.cells[max(task.cells)]
        file = self._root / (task.origin.notebook or ran.file)
        cells = await asyncio.to_thread(_cells, file)
        saved = list(map(record.in_cell, cells))
        by_id = (at for at, c in enumerate(cells) if c.get("id", "") == task.origin.cell_id)
        by_key = (at for at, data in enumerate(saved) if data and _key(data) == ran.key)
        start = next(by_id, next(by_key, len(cells))) + 1
        bundles = [record.standing(data) for data in saved[start:] if data]
        for cell in filter(_is_agents, cells[start:]):  # Its output may be cleared, or not saved.
            with suppress(OSError, ValueError):
                kept = self._kept(file, cell.get("id")).read_bytes()
                found = self._resolve(msgspec.json.decode(kept, type=Data))
                bundles += [found.data] if found else []
        return await asyncio.to_thread(_file_changes, bundles)

    def _resolve(self, data: Data, depth: int = 0) -> Found | None:
        """A run that was made here is taken from the log, whatever the notebook says of it."""
        found, earlier = Found(data, foreign=True), record.standing(data)
        if subject := record.subject(data):
            try:
                task = self._tasks.runner(subject[0]).task
                found = Found(logged := record.bundle(task, subject[1]), task.foreign)
                if self._is_whole(data, subject[0], logged):
                    found.as_saved = None if _text(data) == _text(logged) else data
                    repeats = False
                else:
                    repeats = record.is_repeat(logged)
                gives_way = repeats or record.standing(logged) is not logged
                earlier = record.replaced(task, subject[1]) if gives_way else data
            except (NotFound, Damaged):
                if data == record.reference(*subject):
                    return None
        return found if depth or earlier is data else self._resolve(earlier, depth + 1)

    def _is_whole(self, data: Data, task_id: str, logged: Data) -> bool:
        """Whether a notebook's record is up to date, and tells the same story as the log."""
        with suppress(Refusal):
            current = self._tasks.log.is_at_rest(task_id, record.seq(data))
            return current and _story(data) == _story(logged)
        return False

    def completed(self, task: Task) -> None:
        if task.origin.notebook and task.origin.cell_id and task.cells:
            kept = self._kept(self._root / task.origin.notebook, task.origin.cell_id)
            with suppress(OSError):  # If this fails, the notebook still has the record.
                kept.write_bytes(msgspec.json.encode(record.reference(task.id, max(task.cells))))

    def before_save(self, path: str, notebook: Data) -> None:
        """Bring a notebook's records up to date, and keep those that it is about to lose."""
        cells = notebook.get("cells", [])
        if not any(_is_agents(cell) or record.in_cell(cell) for cell in cells):
            return
        file = self._root / path.strip("/")
        old = [(cell.get("id"), data) for cell in _cells(file) if (data := record.in_cell(cell))]
        refresh_outputs(notebook, self._tasks, [data for _, data in old])
        bare = {cell.get("id") for cell in cells if _is_agents(cell) and not record.in_cell(cell)}
        for cell_id, data in old:
            if cell_id in bare and _time(file) >= _time(kept := self._kept(file, cell_id)):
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


def _file_changes(bundles: list[Data]) -> list[Change]:
    changes = list[Change]()
    for data in bundles:
        with suppress(Refusal):
            calls = (call for _, calls in script.read(data).runs for call in calls)
            changes += (change for call in calls for change in call.file_changes)
    return changes


def _is_agents(cell: Data) -> bool:
    return "%xagent" in "".join(cell.get("source", ""))


def _story(data: Data) -> list[object]:
    return [
        (run.prompt, run.answer, [(call.tool, call.arguments, call.digest) for call in calls])
        for run, calls in script.read(data).runs
    ]


def _text(data: Data) -> bytes:
    """Unlike a comparison of the values, this tells 0 from 0.0, as git would."""
    return msgspec.json.encode(data, order="sorted")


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
