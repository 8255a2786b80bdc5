"""Carries out what a user does to tasks: create, command, attach to, move and delete them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...engine.context import prompts
from ...engine.runner import Runner
from ...protocol import commands as c
from ...protocol import events as e
from ...protocol.errors import Conflict, Refusal, Unusable
from ...protocol.task import Task
from ...store.folder import DataFolder
from ...store.log import Damaged
from ..kernels.registry import Kernels
from ..models import Models
from ..settings import Settings
from .housekeeping import Housekeeping
from .manager import TaskManager


@dataclass
class Actions:
    settings: Settings
    folder: DataFolder
    tasks: TaskManager
    kernels: Kernels
    models: Models
    housekeeping: Housekeeping

    async def create(self, origin: e.Origin, new: c.NewTask) -> Runner:
        """Create a task that has no turn yet. Its first message starts it."""
        if new.model is not None:
            await self.models.check(new.model)
        self.settings.rules().permit(new.approve or "ask")
        approve = new.approve or self.settings.approval_mode()
        options = e.Options(new.mode or "auto", approve, new.model, new.budget, new.max_tokens)
        origin = await self.kernels.locate(origin)
        runner = self.tasks.new()
        try:
            self.folder.workspace(runner.task).area("scratch")
        except OSError as error:
            raise Unusable(f"{self.folder.root} cannot be written ({error.strerror}).") from error
        runner.record(e.Created(options, origin))
        return runner

    async def command(self, task_id: str, command: c.Command, user: str) -> Task:
        if isinstance(command, c.Answer) and command.id == "model":
            command = c.Configure(model=command.text.strip())
        if isinstance(command, c.Configure) and isinstance(command.model, str):
            await self.models.check(command.model)
        runner = self.tasks.controlled(task_id)
        picks = "model" in runner.task.questions and not self.settings.model()
        if isinstance(command, c.Resume | c.Message | c.SendMessage | c.Decide | c.Answer):
            self.kernels.rooted(runner.task.origin)
        gate = runner.task.replay and runner.task.replay.gate
        runner.command(command, user)
        if gate and isinstance(command, c.Decide) and command.for_task and gate.id in command.ids:
            self.settings.trust(runner.task)
        if picks and runner.task.options.model and "model" not in runner.task.questions:
            await self.change_settings(model=runner.task.options.model)
        return runner.task

    async def change_settings(self, **changes: Any) -> None:
        """Save preferences. A card that is asking for a model then offers the new one."""
        self.settings.preferences.update(**changes)
        for row in self.tasks.log.listing(unfinished=True) if "model" in changes else ():
            with suppress(Refusal):
                task = (await self.tasks.load(row["task_id"])).task if row["waits"] else None
                if task and (asked := task.questions.get("model")):
                    again = e.Asked("model", asked.text, self.models.offers(task))
                    self.tasks.controlled(task.id).record(again)

    def attach(self, task_id: str, name: str, source: Path) -> Path:
        runner = self.tasks.controlled(task_id)
        path = self.folder.workspace(runner.task).add_upload(name, source)
        size = path.stat().st_size
        runner.record(e.Attached(path.name, size, prompts.attached(str(path), size)))
        if runner.fault:
            raise Unusable(runner.fault)
        return path

    def detach(self, task_id: str, path: Path) -> None:
        """Delete a file of the workspace. If it was attached, the model hears no more of it."""
        task = self.tasks.runner(task_id).task
        attached = path.parent == self.folder.workspace(task).root / "uploads"
        attached = attached and path.name in task.attachments
        runner = self.tasks.controlled(task_id) if attached else None
        path.unlink()
        if runner:
            runner.record(e.Detached(path.name, prompts.detached(str(path))))

    async def renamed(self, old: str, new: str) -> None:
        """Move the tasks of a renamed notebook, or of the notebooks in a renamed folder."""
        for task_id, notebook in self.tasks.log.under(old):
            with suppress(Refusal):
                await self.tasks.load(task_id)
                runner = self.tasks.controlled(task_id)
                if self.kernels.is_here(origin := runner.task.origin):
                    moved = self.kernels.at(origin, new + notebook.removeprefix(old))
                    runner.record(e.Moved(moved))

    async def delete(self, task_id: str) -> None:
        try:
            await self.tasks.load(task_id)
        except Damaged:
            self.tasks.delete_damaged(task_id)
        else:
            _check_idle(task := self.tasks.controlled(task_id).task)
            self.tasks.delete(task)
            await self.kernels.release(task, self.folder.workspace(task).root)
        await self.housekeeping.clean_up(now=True)


def _check_idle(task: Task) -> None:
    if task.runs and (task.under_way or task.due):
        raise Conflict("The task is still active. Stop it first.")
    if task.blocking:
        raise Conflict("A cell is waiting for the task. Stop it first.")
    if any(process.stop for process in task.processes.values()):
        raise Conflict("The task still has a process running. Stop it first.")
