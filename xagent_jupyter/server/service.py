"""All the tasks of a server. Routes and sockets only translate to and from this."""

import asyncio
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4
from weakref import WeakValueDictionary

from platformdirs import user_cache_path

from ..engine import prompts
from ..engine.host import Kernel, NoModel
from ..engine.policy import Rules
from ..engine.runner import Runner
from ..engine.slots import Slots
from ..models.catalog import Catalog
from ..protocol import commands as c
from ..protocol import events as e
from ..protocol.chat import Model, ModelError
from ..protocol.errors import Conflict, Refusal
from ..protocol.link import Door
from ..protocol.secrets import Masker, secrets_in
from ..protocol.task import Task
from ..store.backups import Backups
from ..store.log import Log, changes_listing
from ..store.preferences import Preferences
from ..store.presence import Presence
from ..store.workspace import Workspace
from ..tools import Setup, Tool
from ..tools.places import Places
from .choices import Choices
from .kernels import Kernels
from .records import Records
from .toolbox import Toolbox

if TYPE_CHECKING:
    from .app import XAgent

RESTARTED = "The server stopped while this was running."


class Service:
    def __init__(self, settings: "XAgent", server: Any, door: Door) -> None:
        self.settings = settings
        self.folder = Path(settings.data_dir).expanduser().resolve()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._presence = Presence(self.folder / "servers")
        self.log = Log(self.folder / "events.sqlite", self._presence.id)
        self.choices = Choices(settings, Preferences(self.folder / "preferences.json"), server)
        self.catalog = Catalog(user_cache_path("xagent_jupyter") / "models")
        self._slots = Slots(settings.max_running_tasks)
        self.masker = Masker([*secrets_in(os.environ), server.identity_provider.token, door.secret])
        self.records = Records(self, Path(server.root_dir))
        self.toolbox = Toolbox(Setup(settings, server, self.masker))
        self.kernels = Kernels(server, door, self)
        # A task stays in memory while it is active or watched. Any other is folded when needed.
        self._runners: WeakValueDictionary[str, Runner] = WeakValueDictionary()
        self._active: dict[str, Runner] = {}
        self.listeners: set[Callable[[str], None]] = set()  # Told of a change to a task's row.
        for task_id, _ in self.log.owned():
            try:
                self.runner(task_id)
            except Exception as error:  # One task's log must not take all the others down.
                self._active.pop(task_id, None)
                settings.log.error("The task %s cannot be taken up: %r", task_id, error)
        self._warming = asyncio.create_task(self._warm_up())

    @property
    def working(self) -> list[Task]:
        return [r.task for r in self._active.values() if r.task.state != "waiting_for_user"]

    async def create(self, origin: e.Origin, new: c.NewTask) -> Runner:
        """A task with no turn yet. Its first message starts it."""
        if new.model is not None:
            await self.check_model(new.model)
        self.rules().permit(new.approve or "ask")
        approve = new.approve or self.choices.approval_mode()
        options = e.Options(new.mode or "auto", approve, new.model, new.budget, new.max_tokens)
        runner = Runner(Task(uuid4().hex), self, self._slots)
        self._runners[runner.task.id] = runner
        self.workspace(runner.task).area("scratch")
        runner.record(e.Created(options, await self.kernels.locate(origin)))
        return runner

    def runner(self, task_id: str) -> Runner:
        if runner := self._active.get(task_id):
            return runner
        owner = self.log.owner_of(task_id)
        runner = self._runners.get(task_id) or Runner(Task(task_id), self, self._slots)
        self._runners[task_id] = runner
        if self.log.catch_up(runner.task):
            runner.notify()
        if owner and not self._presence.is_alive(owner) and self.log.take_over(task_id, owner):
            self._active[task_id] = runner
            runner.recover(RESTARTED)
        return runner

    def controlled(self, task_id: str) -> Runner:
        """The runner of a task that this server may change."""
        runner = self.runner(task_id)
        if task_id not in self._active and self.log.owner_of(task_id):
            raise Conflict("This task is running on another server. Control it from there.")
        return runner

    async def command(self, task_id: str, command: c.Command, user: str) -> Task:
        if isinstance(command, c.Answer) and command.id == "model":
            command = c.Configure(model=command.text.strip())
        if isinstance(command, c.Configure) and isinstance(command.model, str):
            await self.check_model(command.model)
            if "model" in self.controlled(task_id).task.questions:
                self.choices.preferences.update(model=command.model)
        runner = self.controlled(task_id)
        gate = runner.task.replay and runner.task.replay.gate
        runner.command(command, user)
        if gate and isinstance(command, c.Decide) and command.for_task and gate.id in command.ids:
            self.choices.trust(runner.task)
        return runner.task

    def attach(self, task_id: str, name: str, source: Path) -> Path:
        runner = self.controlled(task_id)
        path = self.workspace(runner.task).add_upload(name, source)
        size = path.stat().st_size
        runner.record(e.Attached(path.name, size, prompts.attached(str(path), size)))
        return path

    def stop_tasks_of(self, cell: e.Origin) -> None:
        """A cell that is run again takes the place of its task, which loses its card."""
        for runner in list(self._active.values()):
            origin = runner.task.origin
            same = (origin.notebook, origin.cell_id) == (cell.notebook, cell.cell_id)
            if same and cell.notebook and cell.cell_id and runner.task.cells and runner.task.runs:
                runner.command(c.Stop(), "")

    def renamed(self, old: str, new: str) -> None:
        """A notebook, or a folder with notebooks in it, has another path."""
        for task_id, notebook in self.log.under(old):
            with suppress(Conflict):
                runner = self.controlled(task_id)
                moved = self.kernels.at(runner.task.origin, new + notebook.removeprefix(old))
                runner.record(e.Moved(moved))

    def _announce(self, task_id: str) -> None:
        for listener in self.listeners:
            listener(task_id)

    def staging_file(self) -> Path:
        """A place for an upload to arrive, on the same disk as the workspaces."""
        (self.folder / "staging").mkdir(exist_ok=True)
        return self.folder / "staging" / uuid4().hex

    async def delete(self, task_id: str) -> None:
        runner = self.controlled(task_id)
        if runner.task.active and runner.task.runs:
            raise Conflict("The task is still active. Stop it first.")
        if runner.task.blocking:
            raise Conflict("A cell is waiting for the task. Stop it first.")
        if any(process.stop for process in runner.task.processes.values()):
            raise Conflict("The task still has a process running. Stop it first.")
        self.log.delete(task_id)
        self._active.pop(task_id, None)
        self._announce(task_id)
        runner.deleted = True
        runner.notify()
        await self.kernels.release(runner.task)
        await asyncio.to_thread(self.workspace(runner.task).delete)
        await asyncio.to_thread(shutil.rmtree, self.folder / "backups" / task_id, True)

    async def close(self) -> None:
        runners = list(self._active.values())
        await asyncio.gather(*(runner.close() for runner in runners))
        for runner in runners:
            runner.recover(RESTARTED)
        await self.toolbox.close()
        await self.catalog.close()
        self._presence.close()

    async def check_model(self, name: str) -> None:
        try:
            await self.catalog.check(name)
        except ModelError as error:
            raise Refusal(str(error)) from error

    async def _warm_up(self) -> None:
        """Do the slow imports while the user is still typing. Any fault shows when a task runs."""
        await self.toolbox.load()
        if name := self.choices.model():
            await asyncio.gather(self.catalog.get(name, {}), return_exceptions=True)

    # The engine's `Host`.

    def append(self, task: Task, events: Sequence[e.Event]) -> None:
        self._active[task.id] = self._runners[task.id]  # It stays there if this fails.
        self.log.append(task, events)
        if changes_listing(events):
            self._announce(task.id)
        if not (task.active or task.transition):
            del self._active[task.id]
        if any(isinstance(event, e.StepEnded | e.StatusChanged) for event in events):
            self.kernels.tidy(task)
            if task.state == "completed":
                self.records.completed(task)

    async def model(self, task: Task) -> Model:
        environment = await self.kernels.environment(task)
        name = task.options.model or self.choices.model()
        if not name and task.origin.asks == "card":
            raise NoModel(self.catalog.choices(environment))
        return await self.catalog.get(name or "local:", environment)

    async def has_model(self, task: Task) -> bool:
        name = task.options.model or self.choices.model()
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
        return self.kernels.of(task, lane)

    def backups(self, task: Task, turn: int) -> Backups:
        return Backups(self.folder / "backups" / task.id / str(turn))

    def workspace(self, task: Task) -> Workspace:
        return Workspace(self.folder / "workspaces" / task.id)
