"""All the tasks of a server. Routes and sockets only translate to and from this."""

import asyncio
import gc
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from ..engine.calls.policy import Rules
from ..engine.context import prompts
from ..engine.host import Kernel, NoModel
from ..engine.runner import Runner
from ..engine.slots import Slots
from ..models.catalog import Catalog
from ..protocol import commands as c
from ..protocol import events as e
from ..protocol.chat import Model, ModelError
from ..protocol.errors import Conflict, Forbidden, Refusal, Unusable
from ..protocol.kernel.link import Door
from ..protocol.secrets import Masker, secrets_in
from ..protocol.task import Task
from ..store.backups import Backups
from ..store.folder import private_folder
from ..store.log import Damaged, Log
from ..store.preferences import Preferences
from ..store.presence import Presence
from ..store.workspace import Workspace
from ..tools import Setup, Tool
from ..tools.places import Places
from .choices import Choices
from .kernels.lane_kernel import LaneKernel
from .kernels.registry import Kernels
from .logs import mask_logs
from .offers import Offers
from .tasks.housekeeping import Housekeeping
from .tasks.records import Records
from .tasks.roster import Roster
from .toolbox import Toolbox

if TYPE_CHECKING:
    from .app import XAgent


class Service:
    def __init__(self, settings: "XAgent", server: Any, door: Door) -> None:
        self.settings = settings
        self.folder = Path(settings.data_dir).expanduser().resolve()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in "servers", "staging", "workspaces", "backups", "records":
            private_folder(self.folder / name)
        self._presence = Presence(self.folder / "servers")
        self.log = Log(self.folder / "events.sqlite", self._presence.id)
        self.choices = Choices(settings, Preferences(self.folder / "preferences.json"), server)
        self.catalog = Catalog()
        self.masker = Masker([*secrets_in(os.environ), server.identity_provider.token, door.secret])
        mask_logs(server.log, self.masker)
        slots = Slots(settings.max_running_tasks)
        self._roster = roster = Roster(self.log, self._presence, lambda t: Runner(t, self, slots))
        self.runner, self.load, self.controlled = roster.runner, roster.load, roster.controlled
        self.listeners = roster.listeners
        self.records = Records(self, Path(server.root_dir))
        self.toolbox = Toolbox(Setup(settings, server, self.masker))
        self.kernels = Kernels(server, door, self)
        self._offers = Offers(self.catalog, self.choices.model, self.kernels.known_environment)
        activity = server.web_app.settings["last_activity_times"]
        self._housekeeping = Housekeeping(self.folder, self.log, roster, self.records, activity)
        self._housekeeping.drop_dead_uploads(self._presence)
        roster.look_around()
        self._frozen: set[str] = set()
        self._warming = asyncio.create_task(self._warm_up())

    @property
    def working(self) -> list[Task]:
        return self._roster.working

    @property
    def awaited(self) -> list[Task]:
        return self._roster.awaited

    def of_kernel(self, task_id: str, kernel_id: str | None) -> Runner:
        """A kernel may control its own tasks, and no others."""
        runner = self.controlled(task_id)
        if runner.task.origin.kernel_id != kernel_id:
            raise Forbidden("That task belongs to another kernel.")
        return runner

    async def create(self, origin: e.Origin, new: c.NewTask) -> Runner:
        """A task with no turn yet. Its first message starts it."""
        if new.model is not None:
            await self.check_model(new.model)
        self.rules().permit(new.approve or "ask")
        approve = new.approve or self.choices.approval_mode()
        options = e.Options(new.mode or "auto", approve, new.model, new.budget, new.max_tokens)
        origin = await self.kernels.locate(origin)
        runner = self._roster.new()
        try:
            self.workspace(runner.task).area("scratch")
        except OSError as error:
            raise Unusable(f"{self.folder} cannot be written ({error.strerror}).") from error
        runner.record(e.Created(options, origin))
        return runner

    async def command(self, task_id: str, command: c.Command, user: str) -> Task:
        if isinstance(command, c.Answer) and command.id == "model":
            command = c.Configure(model=command.text.strip())
        if isinstance(command, c.Configure) and isinstance(command.model, str):
            await self.check_model(command.model)
        runner = self.controlled(task_id)
        picks = "model" in runner.task.questions and not self.choices.model()
        if isinstance(command, c.Resume | c.Message | c.SendMessage | c.Decide | c.Answer):
            self.kernels.rooted(runner.task.origin)
        gate = runner.task.replay and runner.task.replay.gate
        runner.command(command, user)
        if gate and isinstance(command, c.Decide) and command.for_task and gate.id in command.ids:
            self.choices.trust(runner.task)
        if picks and runner.task.options.model and "model" not in runner.task.questions:
            await self.change_settings(model=runner.task.options.model)
        return runner.task

    async def change_settings(self, **changes: Any) -> None:
        """A card that is asking for a model then offers the new one."""
        self.choices.preferences.update(**changes)
        for row in self.log.listing(unfinished=True) if "model" in changes else ():
            with suppress(Refusal):
                task = (await self.load(row["task_id"])).task if row["waits"] else None
                if task and (asked := task.questions.get("model")):
                    again = e.Asked("model", asked.text, self._offers.of(task))
                    self.controlled(task.id).record(again)

    def attach(self, task_id: str, name: str, source: Path) -> Path:
        runner = self.controlled(task_id)
        path = self.workspace(runner.task).add_upload(name, source)
        size = path.stat().st_size
        runner.record(e.Attached(path.name, size, prompts.attached(str(path), size)))
        if runner.fault:
            raise Unusable(runner.fault)
        return path

    def detach(self, task_id: str, path: Path) -> None:
        """Delete a file of the workspace. If it was attached, the model hears no more of it."""
        task = self.runner(task_id).task
        attached = path.parent == self.workspace(task).root / "uploads"
        runner = self.controlled(task_id) if attached and path.name in task.attachments else None
        path.unlink()
        if runner:
            runner.record(e.Detached(path.name, prompts.detached(str(path))))

    def stop_tasks_of(self, cell: e.Origin) -> None:
        """A cell that is run again takes the place of its task, which loses its card."""
        if not (cell.notebook and cell.cell_id):
            return
        for row in self.log.listing(unfinished=True, notebook=cell.notebook, cell_id=cell.cell_id):
            with suppress(Refusal):
                runner = self.controlled(row["task_id"])
                task = runner.task
                if task.live and task.cells and task.runs and self.kernels.is_here(task.origin):
                    runner.command(c.Stop(), "", "Its cell was run again.")

    async def renamed(self, old: str, new: str) -> None:
        """A notebook, or a folder with notebooks in it, has another path."""
        for task_id, notebook in self.log.under(old):
            with suppress(Refusal):
                await self.load(task_id)
                runner = self.controlled(task_id)
                if self.kernels.is_here(origin := runner.task.origin):
                    moved = self.kernels.at(origin, new + notebook.removeprefix(old))
                    runner.record(e.Moved(moved))

    def staging_file(self) -> Path:
        """A place for an upload to arrive, on the same disk as the workspaces."""
        return self.folder / "staging" / f"{self._presence.id}.{uuid4().hex}"

    async def delete(self, task_id: str) -> None:
        try:
            await self.load(task_id)
        except Damaged:
            self._roster.delete_damaged(task_id)
        else:
            _check_idle(task := self.controlled(task_id).task)
            self._roster.delete(task)
            await self.kernels.release(task)
        await self._housekeeping.tidy(now=True)

    async def close(self) -> None:
        await self._roster.interrupt()
        await self.toolbox.close()
        await self.catalog.close()
        await self._housekeeping.close()
        self._presence.close()

    async def check_model(self, name: str) -> None:
        try:
            await self.catalog.check(name)
        except ModelError as error:
            raise Refusal(str(error)) from error

    async def _warm_up(self) -> None:
        """Do the slow imports while the user is still typing. Any fault shows when a task runs."""
        self._freeze("jupyter")
        await self.toolbox.load()
        self._freeze("tools")
        if name := self.choices.model():
            await asyncio.gather(self.catalog.get(name, {}), return_exceptions=True)
            self._freeze(name.partition(":")[0])

    def _freeze(self, imported: str) -> None:
        """Modules last for ever, and each full collection would stop the loop to walk them all.

        It is once for each, since the tasks that are in memory now can never be collected either.
        """
        if imported not in self._frozen:
            self._frozen.add(imported)
            gc.freeze()

    # The engine's `Host`.

    def claim(self, task: Task) -> None:
        self._roster.claim(task)

    def append(self, task: Task, events: Sequence[e.Event]) -> None:
        self._roster.append(task, events)
        if not task.live:
            self._housekeeping.run_ended()
        if any(isinstance(event, e.StepEnded | e.StatusChanged) for event in events):
            self.kernels.tidy(task)
            if task.state == "completed":
                self.records.completed(task)

    async def sync(self) -> None:
        await asyncio.to_thread(self.log.database.sync)

    async def model(self, task: Task) -> Model:
        environment = await self.kernels.environment(task)
        name = task.model or self.choices.model()
        if not name and task.origin.asks == "card":
            raise NoModel(self._offers.of(task))
        model = await self.catalog.get(name or "local:", environment)
        self._freeze(model.name.partition(":")[0])
        return model

    async def other_models(self, task: Task) -> list[e.Choice]:
        return await self._offers.instead(task)

    async def has_model(self, task: Task) -> bool:
        name = task.model or self.choices.model()
        return bool(
            name and await self.catalog.is_ready(name, await self.kernels.environment(task))
        )

    def trusts(self, task: Task) -> bool:
        return self.choices.trusts(task)

    async def tools(self, task: Task) -> list[Tool]:
        link = self.kernels.links.get(task.origin.kernel_id or "")
        return await self.toolbox.tools(link.tools if link else [])

    def rules(self) -> Rules:
        return self.choices.rules()

    def places(self, task: Task) -> Places:
        return self.choices.places(task, self.workspace(task))

    def kernel(self, task: Task, lane: int) -> Kernel:
        return LaneKernel(self.kernels, self.runner(task.id), lane)

    def backups(self, task: Task, turn: int) -> Backups:
        return Backups(self.folder / "backups" / task.id / str(turn))

    def workspace(self, task: Task) -> Workspace:
        return _workspace(self.folder, task.id)


@lru_cache(256)  # Every call asks several times, and paths are slow to join.
def _workspace(folder: Path, task_id: str) -> Workspace:
    return Workspace(folder / "workspaces" / task_id)


def _check_idle(task: Task) -> None:
    if task.runs and (task.under_way or task.due):
        raise Conflict("The task is still active. Stop it first.")
    if task.blocking:
        raise Conflict("A cell is waiting for the task. Stop it first.")
    if any(process.stop for process in task.processes.values()):
        raise Conflict("The task still has a process running. Stop it first.")
