"""The route that completes a mention in the card's message box."""

import asyncio
from contextlib import suppress
from typing import Annotated

import msgspec

from ...disk import suggestions as on_disk
from ...protocol import mentions, suggestions
from ...protocol.kernel.state import Variable
from ...protocol.secrets import Masker
from ...protocol.suggestions import Suggestion
from ...protocol.task import Task
from ...tools.places import Places
from .base import Api, may_execute, parse

MOST = 100


class Typed(msgspec.Struct, forbid_unknown_fields=True):
    text: Annotated[str, msgspec.Meta(max_length=2 * mentions.LONGEST)]
    refresh: bool = False  # Whether to have the kernel described anew, unless it is busy.


class Suggestions(Api):
    @may_execute
    async def post(self, task_id: str) -> None:
        task = await self.task(task_id)
        typed: Typed = parse(self.request.body, Typed)
        found: list[Suggestion] = []
        if unfinished := mentions.unfinished(typed.text):
            variables = await self._variables(task, typed.refresh)
            places, masker = self.service.settings.places(task), self.service.masker
            found = await asyncio.to_thread(_suggest, unfinished[1], variables, places, masker)
        self.answer({"suggestions": found})

    async def _variables(self, task: Task, refresh: bool) -> list[Variable]:
        kernels, kernel_id = self.service.kernels, task.origin.kernel_id or ""
        if not (link := kernels.links.get(kernel_id)):
            return []
        # A cell that waits for the task keeps the kernel busy, and yet does our jobs.
        if refresh and (task.blocking or not kernels.connector.is_busy(kernel_id)):
            await link.refresh(task.id)
        return link.state.names if link.state else []


def _suggest(
    typed: str, variables: list[Variable], places: Places, masker: Masker
) -> list[Suggestion]:
    """Only files that would be described are suggested."""
    found = list(suggestions.of_variables(typed, variables))
    with suppress(OSError, ValueError):
        if not places.is_guarded(folder := places.resolve(on_disk.folder_in(typed))):
            found += on_disk.of_files(typed, folder)
    return [
        one
        for one in suggestions.matching(typed, found)[:MOST]
        if one.kind in ("variable", "column") or not places.is_guarded(places.resolve(one.name))
        if not masker.known.find(f"{one.name} {one.detail}")
    ]
