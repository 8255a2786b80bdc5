"""The tools of the user's MCP servers.

The SDK is an extra and is slow to import, so only `connection` and `remote` use it, and they are
loaded once there is a server to connect to.
"""

import asyncio
import logging
from importlib import import_module
from typing import TYPE_CHECKING

from ..api import Family, Setup, Tool
from .config import servers_in

if TYPE_CHECKING:
    from .connection import Connection

FIRST_WAIT = 5  # A server that takes more seconds than this joins in when it is ready.

log = logging.getLogger(__name__)


class McpServers(Family):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._servers = servers_in(setup.settings.mcp_servers, setup.masker)
        self._connections: list[Connection] = []
        self._starting: asyncio.Task[None] | None = None

    async def tools(self) -> list[Tool]:
        if not self._servers:
            return []
        self._starting = self._starting or asyncio.create_task(self._start())
        if not self._starting.done():
            await asyncio.shield(self._starting)
        for connection in self._connections:
            connection.tend()
        return [tool for connection in self._connections for tool in connection.tools]

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
        await asyncio.gather(*(connection.close() for connection in self._connections))

    async def _start(self) -> None:
        try:
            module = await asyncio.to_thread(import_module, ".connection", __name__)
        except ImportError as error:
            log.warning("MCP servers need: pip install 'xagent-jupyter[mcp]' (%s)", error)
            return
        self._connections = [module.Connection(*item, self.setup) for item in self._servers.items()]
        for connection in self._connections:
            connection.tend()
        try:
            async with asyncio.timeout(FIRST_WAIT):
                for connection in self._connections:
                    await connection.tried.wait()
        except TimeoutError:
            late = ", ".join(c.name for c in self._connections if not c.tried.is_set())
            log.warning("Going on without these MCP servers until they answer: %s", late)
