"""The server as the engine sees it. `engine.host.Host` says what each member must do."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from ..engine.host import Kernel
from ..protocol import events as e
from ..protocol.kernel.messages import Track
from ..protocol.observed import Input
from ..protocol.secrets import Masker
from ..protocol.task import Task
from ..store.folder import DataFolder
from ..tools import Tool
from .kernels.lane_kernel import LaneKernel
from .kernels.registry import Kernels
from .models import Models
from .notebooks import Notebooks
from .settings import Settings
from .tasks.housekeeping import Housekeeping
from .tasks.manager import TaskManager
from .tasks.records import Records
from .tool_loader import ToolLoader


class ServerHost:
    def __init__(
        self,
        settings: Settings,
        masker: Masker,
        folder: DataFolder,
        tasks: TaskManager,
        kernels: Kernels,
        models: Models,
        tools: ToolLoader,
        records: Records,
        housekeeping: Housekeeping,
        notebooks: Notebooks,
    ) -> None:
        self.notebook = notebooks.read
        self._tasks, self._kernels, self._tools = tasks, kernels, tools
        self._records, self._housekeeping = records, housekeeping
        self.settings, self.masker, self.claim = settings.traits, masker, tasks.claim
        self.rules, self.places, self.trusts = settings.rules, settings.places, settings.trusts
        self.model, self.has_model = models.get, models.is_ready
        self.other_models = models.alternatives
        self.workspace, self.backups = folder.workspace, folder.backups
        self.written = folder.written
        self.personal_instructions = settings.personal_instructions
        self.changes_below = records.changes_below

    def append(self, task: Task, events: Sequence[e.Event]) -> None:
        self._tasks.append(task, events)
        if not task.live:
            self._housekeeping.run_ended()
        if any(isinstance(event, e.StepEnded | e.StatusChanged) for event in events):
            self._kernels.end_unused(task)
            if task.state == "completed":
                self._records.completed(task)
                self._track(task)
        for event in events:
            if isinstance(event, e.CallEnded) and event.files and task.calls[event.id].started:
                self._note_written(task, event)

    def _track(self, task: Task) -> None:
        """Have the kernel tell when a later cell changes what this run has read."""
        run, link = task.run, self._kernels.links.get(task.origin.kernel_id or "")
        if not (link and run.inputs) or run.recalled:
            return
        places, inputs = self.places(task), []
        for found in run.inputs.values():
            if found.key in run.left:
                found = Input(found.kind, found.name, digest=run.left[found.key])
            if found.digest and found.kind == "file" and not places.remote:
                inputs.append(replace(found, name=str(places.resolve(found.name))))
            elif found.digest and found.kind == "variable" and found.name.isidentifier():
                inputs.append(found)
        link.send(Track(task.id, run.turn, inputs))

    def _note_written(self, task: Task, event: e.CallEnded) -> None:
        self._housekeeping.backed_up()
        places = self.places(task)
        if task.cells and not places.remote:
            key = task.cells[max(task.cells)].key
            for effect in (effect for effect in event.effects if effect.kind == "file"):
                self.written.note(places.resolve(effect.name), effect, key, task.id, task.turn)

    async def sync(self) -> None:
        await asyncio.to_thread(self._tasks.log.database.sync)

    async def tools(self, task: Task) -> list[Tool]:
        link = self._kernels.links.get(task.origin.kernel_id or "")
        tools = await self._tools.tools(link.tools if link else [])
        return [tool for tool in tools if tool.is_offered(task)]

    def kernel(self, task: Task, lane: int) -> Kernel:
        return LaneKernel(self._kernels, self._tasks.runner(task.id), lane)
