"""Starts the turn that a kernel asks for: a new task, a follow-up, or a replay."""

import asyncio
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import asdict, replace

from ...engine.runner import Runner
from ...protocol import commands
from ...protocol import events as e
from ...protocol.errors import Conflict, NotFound, Refusal
from ...sharing import record
from .records import CellRun, Found, replayable

if TYPE_CHECKING:
    from ..service import Service


class Asked(msgspec.Struct):
    task: commands.NewTask
    origin: e.Origin
    cell: CellRun | None  # None for `start()`, which is never replayed.
    follow_up: bool
    last: str | None  # The kernel's last task.


class UnreadableRecord(Refusal):
    def __init__(self, error: Refusal, data: dict[str, Any]) -> None:
        super().__init__(f"{error} Nothing was run. To ask the model, use --fresh.")
        self.data = data


async def begin(service: "Service", asked: Asked, files: list[tuple[str, Path]]) -> Runner:
    """Everything that can be refused is, before anything is recorded."""
    new, cell = asked.task, asked.cell
    here = await service.kernels.locate(asked.origin)
    found = await service.records.find(here, cell) if cell else None
    replay = False
    if cell and found:
        try:
            replay = replayable(found, cell)
        except Refusal as error:
            raise UnreadableRecord(error, found.data) from error
        if replay and found.foreign:
            new.approve = None  # It came with the notebook.
    runner = await _last(service, asked.last, here) if asked.follow_up else None
    # An answer that built on earlier turns holds only if those held.
    replay = replay and (not runner or runner.task.run.replayed)
    if cell and cell.only_replay and not replay:
        raise Conflict("This cell has no completed run to replay, or has changed since.")
    service.rules().permit((cell and cell.approve) or "ask")

    if runner:
        if new.model:
            await service.check_model(new.model)
        if runner.task.under_way:
            raise Conflict("The last task is still working. Send it a message from its card.")
        options = {k: v for k, v in asdict(new).items() if v and k not in ("prompt", "kernel_id")}
        runner.command(commands.Configure(**options), "")
        runner.record(e.Moved(here))
    else:
        runner = await service.create(here, new)
        if cell:
            service.stop_tasks_of(here)
    if cell:
        await _name_cell(service, runner, cell, found, replay)
    for name, path in files:
        service.attach(runner.task.id, name, path)
    runner.begin_turn(new.prompt)
    return runner


async def _name_cell(
    service: "Service", runner: Runner, cell: CellRun, found: Found | None, replay: bool
) -> None:
    """Say in the log which cell the next turn is for, and whether it is a replay."""
    places = service.places(runner.task)
    previous = found.data if found else None
    runner.record(e.CellRan(cell.key, str(places.folder), str(places.workspace), previous))
    if not (found and replay):
        return
    strict = found.foreign and cell.approve is None
    if strict or cell.only_replay:
        # Whatever --approve the cell carries, it came with the notebook.
        own = "bypass" if service.choices.approval_mode() == "bypass" else "ask"
        options = replace(runner.task.options, approve=cell.approve or own)
        runner.record(e.Configured(options))
    subject = record.subject(found.data)
    if subject and not found.foreign:
        uploads = service.workspace(service.runner(subject[0]).task).root / "uploads"
        await asyncio.to_thread(_copy_folder, uploads, places.workspace / "uploads")
    runner.record(e.ReplayStarted(found.foreign, strict, takeover=not cell.only_replay))


def _copy_folder(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink() and source != target:
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)


async def _last(service: "Service", task_id: str | None, here: e.Origin) -> Runner:
    if task_id:
        return service.of_kernel(task_id, here.kernel_id)
    for row in service.log.listing(notebook=here.notebook) if here.notebook else ():
        if service.kernels.is_here((await service.load(row["task_id"])).task.origin):
            return service.controlled(row["task_id"])
    raise NotFound("There is no earlier task to continue.")
