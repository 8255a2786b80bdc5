"""Starts the turn that a kernel asks for: a new task, a follow-up, or a replay."""

import asyncio
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict, replace

from ...engine.runner import Runner
from ...protocol import commands
from ...protocol import events as e
from ...protocol.errors import Conflict, NotFound, Refusal
from ...protocol.kernel.messages import Begin, Begun, CellRun, Unreadable
from ...protocol.record import script
from ...sharing import record
from ...store.workspace import Workspace
from ..kernels.registry import Kernels
from ..models import Models
from ..settings import Settings
from .actions import Actions
from .manager import TaskManager
from .records import Found, Records, replayable


@dataclass
class CellRuns:
    settings: Settings
    tasks: TaskManager
    kernels: Kernels
    models: Models
    records: Records
    actions: Actions

    async def begin(
        self, asked: Begin, kernel_id: str, files: list[tuple[str, Path]]
    ) -> Begun | Unreadable:
        """Every check that can refuse the turn comes before anything is recorded."""
        new, cell = asked.task, asked.cell
        here = await self.kernels.locate(e.Origin(kernel_id=kernel_id, **asdict(asked.origin)))
        found = await self.records.find(here, cell) if cell else None
        replay = False
        if cell and found:
            try:
                replay = replayable(found, cell)
            except Refusal as error:
                reason = f"{error} Nothing was run. To ask the model, use --fresh."
                return Unreadable(reason, found.data)
            if replay and found.foreign:
                new.approve = None  # A notebook from elsewhere cannot approve its own calls.
        runner = await self._last_task(asked.last, here) if asked.follow_up else None
        # An answer that built on earlier turns is replayed only if those were.
        replay = replay and (not runner or runner.task.run.replayed or bool(cell and cell.rerun))
        if cell and (cell.only_replay or cell.rerun) and not replay:
            raise Conflict("This cell has no completed run to replay, or has changed since.")
        self.settings.rules().permit((cell and cell.approve) or "ask")

        takes_back = await self._runs_of(here) if cell and cell.rerun else []
        if runner:
            if new.model:
                await self.models.check(new.model)
            if runner.task.under_way:
                raise Conflict("The last task is still working. Send it a message from its card.")
            given = asdict(new).items()
            options = {k: v for k, v in given if v and k not in ("prompt", "kernel_id")}
            runner.command(commands.Configure(**options), "")
            runner.record(e.Moved(here))
        else:
            runner = await self.actions.create(here, new)
            if cell:
                self._stop_tasks_of(here)
        if cell:
            places = self.settings.places(runner.task)
            ran = e.CellRan(cell.key, str(places.folder), str(places.workspace))
            ran.previous, ran.as_saved = (found.data, found.as_saved) if found else (None, None)
            ran.attach, ran.out = cell.attach, cell.out
            ran.file = "" if here.notebook else cell.file or ""
            runner.record(ran)
        for name, path in files:
            self.actions.attach(runner.task.id, name, path)
        if cell and found and replay:
            await self._start_replay(runner, cell, found, takes_back)
        runner.begin_turn(new.prompt)
        return Begun(runner.task.id, runner.task.turn)

    async def _start_replay(
        self, runner: Runner, cell: CellRun, found: Found, takes_back: list[str]
    ) -> None:
        strict = found.foreign and cell.approve is None
        if strict or cell.only_replay:
            # The cell's own --approve came with the notebook, so it is not trusted.
            own = "bypass" if self.settings.approval_mode() == "bypass" else "ask"
            options = replace(runner.task.options, approve=cell.approve or own)
            runner.record(e.Configured(options))
        started = e.ReplayStarted(found.foreign, strict, not (cell.only_replay or cell.rerun))
        started.rerun, started.takes_back = cell.rerun, takes_back
        if (subject := record.subject(found.data)) and not found.foreign:
            started.source, workspace = subject[0], self.settings.folder.workspace
            old, new = workspace(self.tasks.runner(started.source).task), workspace(runner.task)
            await asyncio.to_thread(_copy_uploads, script.read(found.data).attached, old, new)
        runner.record(started)

    async def _runs_of(self, cell: e.Origin) -> list[str]:
        """The keys of the runs that a cell last made in this kernel, the latest first."""
        if cell.notebook and cell.cell_id:
            for row in self.tasks.log.listing(notebook=cell.notebook, cell_id=cell.cell_id):
                task = (await self.tasks.load(row["task_id"])).task
                if task.cells and task.origin.kernel_id == cell.kernel_id:
                    turns = range(task.turn, max(task.cells) - 1, -1)
                    return [f"{task.id}/{turn}" for turn in turns]
        return []

    async def _last_task(self, task_id: str | None, here: e.Origin) -> Runner:
        if task_id:
            return self.tasks.of_kernel(task_id, here.kernel_id)
        for row in self.tasks.log.listing(notebook=here.notebook) if here.notebook else ():
            if self.kernels.is_here((await self.tasks.load(row["task_id"])).task.origin):
                return self.tasks.controlled(row["task_id"])
        raise NotFound("There is no earlier task to continue.")

    def _stop_tasks_of(self, cell: e.Origin) -> None:
        """A cell that is run again takes the place of its task, which loses its card."""
        if not (cell.notebook and cell.cell_id):
            return
        rows = self.tasks.log.listing(unfinished=True, notebook=cell.notebook, cell_id=cell.cell_id)
        for row in rows:
            with suppress(Refusal):
                runner = self.tasks.controlled(row["task_id"])
                task = runner.task
                if task.live and task.cells and task.runs and self.kernels.is_here(task.origin):
                    runner.command(commands.Stop(), "", "Its cell was run again.")


def _copy_uploads(names: list[str], old: Workspace, new: Workspace) -> None:
    """Bring over the files that were attached on the card. The cell has attached its own anew."""
    for name in names:
        with suppress(NotFound):
            if not (target := new.area("uploads") / name).exists():
                shutil.copyfile(old.file(f"uploads/{name}"), target)
