"""Builds the parts of a running server, gives each what it needs, and holds them for the routes."""

import asyncio
import gc
from pathlib import Path

from jupyter_server.serverapp import ServerApp

from ..engine.runner import Runner
from ..engine.slots import Slots
from ..models.catalog import Catalog
from ..protocol.kernel.link import Door
from ..protocol.task import Task
from ..store.folder import DataFolder
from ..store.log import Log
from ..store.preferences import Preferences
from ..tools import Setup
from ..tools.hosting import Pages
from .host import ServerHost
from .kernels.connect import Connector
from .kernels.gateway import Gateway
from .kernels.registry import Kernels
from .models import Models
from .notebooks import Notebooks
from .patches import Patches
from .settings import Settings, Traits
from .tasks.actions import Actions
from .tasks.cells import CellRuns
from .tasks.housekeeping import Housekeeping
from .tasks.manager import TaskManager
from .tasks.records import Records
from .tool_loader import ToolLoader


class Service:
    def __init__(
        self,
        traits: Traits,
        server: ServerApp,
        door: Door,
        pages: Pages,
        setup: Setup,
        patches: Patches,
    ) -> None:
        self.folder = folder = DataFolder(Path(traits.data_dir).expanduser().resolve())
        log = Log(folder.root / "events.sqlite", folder.presence.id)
        preferences = Preferences(folder.root / "preferences.json")
        self.settings = settings = Settings(traits, preferences, folder, server)
        self.masker, self.tools = setup.masker, ToolLoader(setup)
        self.tasks = tasks = TaskManager(log, folder.presence, self._new_runner)
        self.records = records = Records(tasks, folder.root / "records", Path(server.root_dir))

        gateway = None
        if server.gateway_config.gateway_enabled:
            gateway = Gateway(server, door, traits.connect_url)
            patches.add_metadata(server.web_app.settings, gateway.metadata)
        connector = Connector(server.kernel_manager, door, gateway)
        self.kernels = kernels = Kernels(server, connector, tasks, pages)
        life = kernels.lifecycle
        patches.watch_kernels(kernels.manager, life.interrupting, life.ending, kernels.needed)

        self.models = models = Models(Catalog(), settings, kernels)
        activity = server.web_app.settings["last_activity_times"]
        self._housekeeping = housekeeping = Housekeeping(folder, tasks, records, activity)
        self.actions = Actions(settings, folder, tasks, kernels, models, housekeeping)
        self.cell_runs = CellRuns(settings, tasks, kernels, models, records, self.actions)
        self._slots = Slots(traits.max_running_tasks)
        notebooks = Notebooks(
            settings, tasks, kernels, pages, server.contents_manager, door.private
        )
        parts = folder, tasks, kernels, models, self.tools, records, housekeeping, notebooks
        self._host = ServerHost(settings, self.masker, *parts)

        folder.drop_dead_uploads()
        tasks.poll()
        self._warming = asyncio.create_task(self._warm_up())

    async def close(self) -> None:
        await self.tasks.interrupt()
        await self.tools.close()
        await self.models.catalog.close()
        await self._housekeeping.close()
        self.folder.presence.close()

    def _new_runner(self, task: Task) -> Runner:
        return Runner(task, self._host, self._slots)

    async def _warm_up(self) -> None:
        """Do the slow imports while the user is still typing. Any fault shows when a task runs."""
        gc.freeze()  # Modules last for ever, and each full collection would stop to walk them.
        await self.tools.load()
        gc.freeze()
        if name := self.settings.model():
            await asyncio.gather(self.models.catalog.get(name, {}), return_exceptions=True)
