"""Chooses a task's model, and the models that its card offers when it has to ask."""

from dataclasses import dataclass

from ..engine.host import NoModel
from ..models.catalog import Catalog
from ..protocol.chat import Model, ModelError
from ..protocol.errors import Refusal
from ..protocol.events import Choice
from ..protocol.task import Task
from .kernels.registry import Kernels
from .settings import Settings


@dataclass
class Models:
    catalog: Catalog
    settings: Settings
    kernels: Kernels

    async def get(self, task: Task) -> Model:
        environment = await self.kernels.environment(task)
        name = task.model or self.settings.model()
        if not name and task.origin.asks == "card":
            raise NoModel(self.offers(task))
        return await self.catalog.get(name or "local:", environment)

    async def is_ready(self, task: Task) -> bool:
        if not (name := task.model or self.settings.model()):
            return False
        return await self.catalog.is_ready(name, await self.kernels.environment(task))

    async def check(self, name: str) -> None:
        try:
            await self.catalog.check(name)
        except ModelError as error:
            raise Refusal(str(error)) from error

    def offers(self, task: Task) -> list[Choice]:
        """The model in the settings comes first. A task with a model asks only if that fails."""
        if task.model:
            offers = [Choice(task.model, f"Try {task.model} again")]
        else:
            offers = self.catalog.choices(self.kernels.known_environment(task))
        if not (default := self.settings.model()) or default == task.model:
            return offers
        detail = "It is the one in your settings. The whole conversation is sent to it."
        return [Choice(default, default, detail), *(o for o in offers if o.value != default)]

    async def alternatives(self, task: Task) -> list[Choice]:
        """There are none, unless the settings name another model than the task's, ready to use."""
        default, environment = self.settings.model(), self.kernels.known_environment(task)
        if not (default and task.model and await self.catalog.is_ready(default, environment)):
            return []
        same = task.model in (default, (await self.catalog.get(default, environment)).name)
        return [] if same else self.offers(task)
