"""Reads a task's notebook as it is now: from the page that has it open, or else from its file."""

import asyncio
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from jupyter_core.utils import ensure_async
from jupyter_server.services.contents.filemanager import FileContentsManager
from tornado.web import HTTPError

from ..disk.fingerprints import short
from ..protocol import cells, limits, view
from ..protocol.cells import Cell, Json, Notebook, PastRun
from ..protocol.errors import Refusal
from ..protocol.kernel.link import stamp
from ..protocol.record.mime import RECORD
from ..protocol.secrets.values import is_ordinary, is_secret
from ..protocol.task import Task
from ..sharing import record
from ..tools import ToolError
from ..tools.hosting import Pages
from .kernels.link import CellTask, Link
from .kernels.registry import Kernels
from .settings import Settings
from .tasks.manager import TaskManager

PAGE_SECONDS = 3  # A frozen tab holds a request up for this long, and then the file is read.
REMEMBERED = 500
_ASSIGNED = re.compile(r"""(?m)^[ \t]*+(\w++)(?:: *str)? *= *["']([^"'\n]{3,40})["']""")
Card = tuple[str, int]  # This is a task's id, and the first turn that a cell shows.


@dataclass
class Notebooks:
    settings: Settings
    tasks: TaskManager
    kernels: Kernels
    pages: Pages
    contents: Any  # This is Jupyter's contents manager, which an operator can replace.
    is_private: bool
    # For each card, this has the number of its task's last event, and its runs as of then.
    _runs: dict[Card, tuple[int, list[PastRun]]] = field(default_factory=dict)

    async def read(self, task: Task, whole: frozenset[str] = frozenset()) -> Notebook | None:
        """`whole` has the ids or the numbers of the cells whose plots and tables are needed."""
        file = self.settings.places(task).notebook(task)
        if not file:
            return None
        shown = await self._from_page(task.origin.notebook, whole)
        needs_file = not shown or any(map(_has_card, shown))
        saved = await self._from_file(file, task.origin.notebook) if needs_file else None
        try:
            found = [
                cells.read(number, raw, not whole.isdisjoint({raw.get("id"), str(number)}))
                for number, raw in enumerate(shown or saved or (), 1)
            ]
        except (KeyError, TypeError, AttributeError):
            return None
        link = self.kernels.links.get(task.origin.kernel_id or "")
        on_disk = {raw.get("id"): raw for raw in saved or ()}
        indices = _indices(found, link.begun if link else [])
        own, cards = _own_index(task, found, indices), {at: card for card, at in indices.items()}
        passwords = _ordinary_passwords(found)
        for cell, raw in zip(found, shown or saved or (), strict=True):
            if cell.number - 1 == own:
                cell.outputs, cell.runs = [], []
            elif cell.is_agents and (_has_card(raw) or not shown):
                in_file = on_disk.get(cell.id, {}) if shown else raw
                is_whole = not whole.isdisjoint({cell.id, str(cell.number)})
                cell.runs = await self._runs_of(cell, in_file, cards.get(cell.number - 1), is_whole)
            _hide(cell, link, passwords)
        is_elsewhere = self.is_private or self.pages.holding(task.origin.notebook or "")
        return Notebook(found, own, not shown and bool(is_elsewhere)) if found else None

    async def _from_file(self, file: Path, path: str | None) -> list[Json] | None:
        """The contents manager validates a notebook, which is too slow to do for each request."""
        with suppress(OSError, ValueError, RecursionError, HTTPError):
            if isinstance(self.contents, FileContentsManager):
                return await asyncio.to_thread(_parsed, file, stamp(file))
            model = await ensure_async(self.contents.get(path, type="notebook"))
            return list(model["content"]["cells"])
        return None

    async def _from_page(self, path: str | None, whole: frozenset[str]) -> list[Json] | None:
        if page := self.pages.holding(path or ""):
            with suppress(ToolError, TimeoutError):
                async with asyncio.timeout(PAGE_SECONDS):
                    return await page.ask({"path": path, "whole": sorted(whole)})
        return None

    async def _runs_of(
        self, cell: Cell, raw: Json, begun: Card | None, whole: bool
    ) -> list[PastRun]:
        """The log is newer than the file, and has whole outputs. Only it has this kernel's runs."""
        data = record.in_cell(raw) or {}
        card = begun or record.subject(data)
        with suppress(Refusal):  # The run is another machine's, or has been deleted.
            is_saved = card == record.subject(data) and not whole
            if card and not (is_saved and self.tasks.log.is_at_rest(card[0], record.seq(data))):
                return await self._logged(card, whole)
        return cell.runs or (cells.read(cell.number, raw, whole).runs if data else [])

    async def _logged(self, card: Card, whole: bool) -> list[PastRun]:
        known = None if whole else self._runs.get(card)
        if known and self.tasks.log.is_at_rest(card[0], known[0]):
            return known[1]
        task = (await self.tasks.load(card[0])).task
        size = limits.KEPT_CHARACTERS if whole else limits.SHOWN_CHARACTERS
        rows = view.patch(task, 0, card[1], size)
        runs = cells.runs_in(rows, {p["id"]: p["uri"] for p in rows["pictures"] if whole})
        if not whole:
            self._runs = dict(list(self._runs.items())[-REMEMBERED:]) | {card: (task.seq, runs)}
        return runs


def _has_card(raw: Json) -> bool:
    return any(RECORD in output.get("data", ()) for output in raw.get("outputs", ()))


def _indices(found: list[Cell], begun: list[CellTask]) -> dict[Card, int]:
    """The index of the cell that began each card, oldest first.

    With nbconvert, or a notebook that has no ids, there is only the prompt to go by. Cells with the
    same prompt are then taken to be run from the top down.
    """
    by_id: dict[str | None, int] = {cell.id: cell.number - 1 for cell in found if cell.id}
    has_ids = any(one.cell_id in by_id for one in begun)
    indices, times = dict[Card, int](), Counter[str]()
    for one in begun:
        if one.cell_id in by_id:
            indices[one.task_id, one.first_turn] = by_id[one.cell_id]
        elif not (one.cell_id and has_ids) and (alike := _asking(found, one.prompt)):
            indices[one.task_id, one.first_turn] = at = alike[times[one.prompt] % len(alike)]
            times[one.prompt] += 1
            by_id |= {one.cell_id: at} if one.cell_id else {}
    return indices


def _asking(found: list[Cell], prompt: str) -> list[int]:
    return [cell.number - 1 for cell in found if cell.is_agents and cells.asks(cell.source, prompt)]


def _own_index(task: Task, found: list[Cell], indices: dict[Card, int]) -> int | None:
    if at := [cell.number - 1 for cell in found if cell.id == task.origin.cell_id]:
        return at[0]
    if not task.cells or task.turn < (first_turn := max(task.cells)):
        return None
    first = next(iter(_asking(found, task.runs[first_turn - 1].prompt)), None)
    return indices.get((task.id, first_turn), first)


def _ordinary_passwords(found: list[Cell]) -> set[str]:
    """The variables to which a cell gives a password that is too ordinary to mask everywhere."""
    pairs = (pair for cell in found for pair in _ASSIGNED.findall(cell.source))
    return {name for name, value in pairs if is_secret(name, value) and is_ordinary(value)}


def _hide(cell: Cell, link: Link | None, passwords: set[str]) -> None:
    """The kernel knows of more passwords than the sources show, but only in cells that it ran."""
    hidden = link.state.hidden.get(short(cell.source.strip())) if link and link.state else None
    if hidden:
        cell.source, cell.traceback = hidden.source, ""
    names_one = passwords and not passwords.isdisjoint(re.findall(r"\w+", cell.source))
    if names_one or (hidden and hidden.outputs):
        cell.outputs, cell.error, cell.traceback = [], cell.error.partition(":")[0], ""


class _File(msgspec.Struct):
    cells: list[Json]


@lru_cache(2)
def _parsed(file: Path, version: str) -> list[Json]:
    if file.stat().st_size > limits.NOTEBOOK_BYTES:
        raise ValueError
    return msgspec.json.decode(file.read_bytes(), type=_File).cells
