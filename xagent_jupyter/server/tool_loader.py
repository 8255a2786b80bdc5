"""Loads every installed family of tools from its entry point."""

import asyncio
import logging

from ..tools import Family, Setup, Tool
from ..tools.declared import entry_points

log = logging.getLogger(__name__)


class ToolLoader:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._families: list[Family | list[Tool]] = []
        self._loading: asyncio.Task[None] | None = None

    async def load(self) -> None:
        self._loading = self._loading or asyncio.create_task(self._load())
        if not self._loading.done():
            await asyncio.shield(self._loading)

    async def _load(self) -> None:
        for point in await asyncio.to_thread(entry_points):
            try:
                loaded = await asyncio.to_thread(point.load)
                self._families.append(loaded(self._setup) if callable(loaded) else list(loaded))
            except Exception as error:  # A broken package must not stop the others from loading.
                log.warning("The tools of %s were not loaded: %r", point.value, error)

    async def tools(self, extra: list[Tool]) -> list[Tool]:
        """The order is stable, so that the provider's cache holds. No tool can replace another."""
        await self.load()
        found: dict[str, Tool] = {}
        for family in [*self._families, extra]:
            for tool in await _tools_of(family):
                found.setdefault(tool.spec.name, tool)
        return list(found.values())

    async def close(self) -> None:
        closing = (family.close() for family in self._families if isinstance(family, Family))
        await asyncio.gather(*closing, return_exceptions=True)


async def _tools_of(family: Family | list[Tool]) -> list[Tool]:
    try:
        return await family.tools() if isinstance(family, Family) else family
    except Exception as error:
        log.warning("%s offered no tools: %r", type(family).__name__, error)
        return []
