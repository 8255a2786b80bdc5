"""The models that a card offers when it asks for one."""

from collections.abc import Callable
from dataclasses import dataclass

from ..models.catalog import Catalog
from ..protocol.events import Choice
from ..protocol.task import Task


@dataclass
class Offers:
    catalog: Catalog
    default: Callable[[], str | None]  # The model in the settings.
    environment: Callable[[Task], dict[str, str]]  # The keys of a task's kernel.

    def of(self, task: Task) -> list[Choice]:
        """The model in the settings comes first. A task with a model asks only if that fails."""
        if task.model:
            offers = [Choice(task.model, f"Try {task.model} again")]
        else:
            offers = self.catalog.choices(self.environment(task))
        if not (default := self.default()) or default == task.model:
            return offers
        detail = "It is the one in your settings. The whole conversation is sent to it."
        return [Choice(default, default, detail), *(o for o in offers if o.value != default)]

    async def instead(self, task: Task) -> list[Choice]:
        """Nothing, unless the settings name a model that is not the task's and is set up."""
        default, environment = self.default(), self.environment(task)
        if not (default and task.model and await self.catalog.is_ready(default, environment)):
            return []
        same = task.model in (default, (await self.catalog.get(default, environment)).name)
        return [] if same else self.of(task)
