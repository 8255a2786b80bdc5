"""The routes for tasks and settings. `openapi.yaml` describes these and all the others."""

from functools import partial
from pathlib import Path

import msgspec

from ...protocol import commands, limits, rows, undo, view
from ...protocol.errors import NotFound
from ...protocol.events import Origin
from ..tasks.undo import Undo
from .base import Api, may_execute, parse, permitted, rendered


class NewTask(Api):
    @may_execute
    async def post(self) -> None:
        new: commands.NewTask = parse(self.request.body, commands.NewTask)
        if new.kernel_id is not None and not self.service.kernels.exists(new.kernel_id):
            raise NotFound(f"There is no kernel {new.kernel_id!r}.")
        origin = Origin("api", new.kernel_id)
        runner = await self.service.actions.create(origin, new)
        runner.command(commands.Message(new.prompt), self.user)
        self.answer({"task_id": runner.task.id})


class Tasks(Api):
    @permitted
    def get(self) -> None:
        notebook = self.get_query_argument("notebook", None, strip=False)
        page = self.number("limit", 100, most=limits.LISTED_TASKS), self.number("offset", 0)
        search = self.get_query_argument("search", "")
        unfinished = bool(self.number("unfinished", 0, most=1))
        found = self.service.tasks.log.listing(
            search, *page, notebook=notebook, unfinished=unfinished
        )
        self.answer({"tasks": found})


class OneTask(Api):
    @permitted
    async def get(self, task_id: str) -> None:
        task = await self.task(task_id)
        self.answer(await rendered(task, partial(view.detail, task)))

    @permitted
    async def delete(self, task_id: str) -> None:
        await self.service.actions.delete(task_id)
        self.set_status(204)


class Status(Api):
    @permitted
    async def get(self, task_id: str) -> None:
        self.answer(view.status(await self.task(task_id)))


class Command(Api):
    @may_execute
    async def post(self, task_id: str) -> None:
        await self.task(task_id)
        command = parse(self.request.body, commands.Command)
        self.answer(view.status(await self.service.actions.command(task_id, command, self.user)))


class Undoing(Api):
    @permitted
    async def get(self, task_id: str) -> None:
        turn = self.number("turn", (await self.task(task_id)).turn)
        self.answer(await Undo(self.service, task_id, turn).offer())

    @may_execute
    async def post(self, task_id: str) -> None:
        await self.task(task_id)
        asked: undo.Request = parse(self.request.body or b"{}", undo.Request)
        self.answer(await Undo(self.service, task_id, asked.turn).apply(asked.overwrite, self.user))


class Settings(Api):
    @permitted
    async def get(self) -> None:
        await self._describe()

    async def _describe(self) -> None:
        settings, rules = self.service.settings, self.service.settings.rules()
        tools = await self.service.tools.tools([])
        self.answer(
            rows.Settings(
                model=settings.model(),
                approval_mode=settings.approval_mode(),
                low_risk=rules.low_risk,
                scratch_folders=settings.value("scratch_folders"),
                bypassed_tools=sorted(rules.ticked),
                instructions=settings.personal_instructions(),
                approval_modes=list(rules.modes),
                always_ask_tools=[tool.spec.name for tool in tools if tool.access == "always"],
                model_is_fixed=bool(settings.traits.model),
            )
        )

    @may_execute
    async def patch(self) -> None:
        change: commands.SettingsChange = parse(self.request.body, commands.SettingsChange)
        loosens = change.low_risk or change.scratch_folders
        for mode in change.approval_mode or "ask", "auto" if loosens else "ask":
            self.service.settings.rules().permit(mode)
        if change.model:
            await self.service.models.check(change.model)
        if change.instructions:  # No model may see a secret, so none is kept.
            change.instructions = self.service.masker.mask(change.instructions)
        await self.service.actions.change_settings(**msgspec.to_builtins(change))
        await self._describe()


class Description(Api):
    @permitted
    def get(self) -> None:
        text = (Path(__file__).parents[1] / "openapi.yaml").read_bytes()
        self.finish(text, set_content_type="application/yaml")
