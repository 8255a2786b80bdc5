"""The routes for sharing a run: its record, its code, and what it sent to the model."""

import asyncio
from functools import partial
from typing import Any

import msgspec
from jupyter_core.utils import ensure_async

from ...engine.context import sent
from ...protocol import commands, limits
from ...protocol.errors import Conflict, NotFound
from ...protocol.events import CellRan, Event, Origin, ReplayStarted
from ...protocol.record import script
from ...sharing import export, record
from ..tasks.manager import SLICE
from .base import Api, may_execute, parse, permitted, rendered


class Saved(msgspec.Struct, forbid_unknown_fields=True):
    data: dict[str, Any]  # This is an output's MIME bundle.
    notebook: commands.Folder | None = None
    cell_id: commands.Name | None = None


class Record(Api):
    @permitted
    async def get(self, task_id: str) -> None:
        task, first_turn = await self.task(task_id), self.number("first_turn", 1)
        self.answer(await rendered(task, partial(record.bundle, task, first_turn)))


class Sent(Api):
    @permitted
    async def get(self, task_id: str) -> None:
        await self.task(task_id)
        reply, stored = self.number("reply", 0), list[str]()
        while more := self.service.tasks.log.read(task_id, len(stored), SLICE):
            stored += more
            await asyncio.sleep(0)
        events = (msgspec.json.decode(data, type=Event) for data in stored)
        self.answer(await asyncio.to_thread(sent.request_for, task_id, events, reply))


class TakesRecord(Api):
    most_bytes = limits.RECORD_REQUEST_BYTES


class Cells(TakesRecord):
    @partial(permitted, action="read")
    async def post(self) -> None:
        saved: Saved = parse(self.request.body, Saved)
        self.answer({"cells": await asyncio.to_thread(export.cells, saved.data)})


class Adopt(TakesRecord):
    """Makes a task of another machine's record, with nothing run, so that it can be followed up."""

    @may_execute
    async def post(self) -> None:
        saved: Saved = parse(self.request.body, Saved)
        data, notebook = record.standing(saved.data), saved.notebook
        recorded = await asyncio.to_thread(script.read, data)
        if not recorded.beats:
            raise Conflict("The saved run did not complete, so there is nothing to follow up.")
        if notebook and not await ensure_async(self.contents_manager.file_exists(notebook)):
            raise NotFound(f"There is no notebook {notebook!r}.")
        origin = Origin("card", notebook=notebook, cell_id=saved.cell_id)
        # What the record says goes into the model's history, so no default waives an approval.
        new = commands.NewTask(recorded.runs[0][0].prompt, approve="ask")
        runner = await self.service.actions.create(origin, new)
        places = self.service.settings.places(runner.task)
        head, folders = recorded.head, (str(places.folder), str(places.workspace))
        runner.record(
            CellRan(head.key, *folders, data, attach=head.attach, out=head.out),
            # Where the record does not add up, no model goes on from it until the user writes.
            ReplayStarted(foreign=True, strict=True, acts=False, takeover=False),
        )
        runner.command(commands.Message(new.prompt), self.user)
        self.answer({"task_id": runner.task.id})
