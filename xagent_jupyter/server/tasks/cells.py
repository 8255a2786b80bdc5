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
from ...sharing import record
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
        replay = replay and (not runner or runner.task.run.replayed)
        if cell and cell.only_replay and not replay:
            raise Conflict("This cell has no completed run to replay, or has changed since.")
        self.settings.rules().permit((cell and cell.approve) or "ask")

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
            await self._record_cell(runner, cell, found, replay)
        for name, path in files:
            self.actions.attach(runner.task.id, name, path)
        runner.begin_turn(new.prompt)
        return Begun(runner.task.id, runner.task.turn)

    async def _record_cell(
        self, runner: Runner, cell: CellRun, found: Found | None, replay: bool
    ) -> None:
        """Say in the log which cell the next turn is for, and whether it is a replay."""
        places = self.settings.places(runner.task)
        folders = str(places.folder), str(places.workspace)
        previous, as_saved = (found.data, found.as_saved) if found else (None, None)
        runner.record(e.CellRan(cell.key, *folders, previous, as_saved, cell.attach, cell.out))
        if not (found and replay):
            return
        strict = found.foreign and cell.approve is None
        if strict or cell.only_replay:
            # The cell's own --approve came with the notebook, so it is not trusted.
            own = "bypass" if self.settings.approval_mode() == "bypass" else "ask"
            options = replace(runner.task.options, approve=cell.approve or own)
            runner.record(e.Configured(options))
        subject = record.subject(found.data)
        if subject and not found.foreign:
            uploads = self.settings.places(self.tasks.runner(subject[0]).task).workspace / "uploads"
            await asyncio.to_thread(_copy_folder, uploads, places.workspace / "uploads")
        runner.record(e.ReplayStarted(found.foreign, strict, takeover=not cell.only_replay))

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


def _copy_folder(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink() and source != target:
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
