"""One MCP server: connected while that works, and tried again when it does not."""

import asyncio
import logging
import math
import os
import time
from contextlib import AsyncExitStack
from tempfile import TemporaryFile
from typing import IO, Any, cast

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from ..api import Setup, Tool, ToolError, headline
from .config import Server
from .remote import tool_for

PATIENCE = 60  # Connecting and listing get this many seconds, as npx may download a server.
FRESH = 60  # A list of tools is trusted for this many seconds. Relisting finds a dead server.
LONGEST_PAUSE = 300

log = logging.getLogger(__name__)
# The SDK logs a traceback for each stray line and dropped connection. We log the outcome.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


class Connection:
    """The SDK must be closed by the task that opened it, so one task holds each connection."""

    def __init__(self, name: str, server: Server, setup: Setup) -> None:
        self.name, self.server, self._setup = name, server, setup
        self.tools: list[Tool] = []
        self.tried = asyncio.Event()  # This is set once the first attempt has an outcome.
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._scope = anyio.CancelScope()  # Unlike `Task.cancel`, it lets the SDK end its child.
        self._doubted = asyncio.Event()
        self._due = 0.0  # At this time the tools are listed again, or the connection is retried.
        self._pause = 1.0
        self._calls = 0
        self._closed = False
        self._fault = ""

    def tend(self) -> None:
        """Reconnect or list the tools again in the background, if either is due."""
        if self._closed or time.monotonic() < self._due:
            return
        if not self._holder or self._holder.done():
            self._scope = anyio.CancelScope(deadline=anyio.current_time() + PATIENCE)
            self._holder = asyncio.create_task(self._hold())
        elif self._client and not self._calls:  # A busy server may be unable to answer.
            self._doubted.set()

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if not self._client:
            raise ToolError(f"The MCP server {self.name} is not connected.")
        self._calls += 1
        try:
            return await self._client.call_tool(tool, arguments, self.server.timeout)
        except MCPError as error:
            self._due = 0
            if isinstance(error, RequestTimeoutError):
                what = f"gave no answer in {self.server.timeout:g} s. The call may have had effects"
            elif isinstance(error, ConnectionClosedError):
                what = "has stopped or cannot be reached. The call may have had effects"
            else:
                what = f"refused the call: {error}"
            raise ToolError(f"The MCP server {self.name} {what}.") from error
        except (ValueError, RuntimeError) as error:
            raise ToolError(f"The answer of {self.name} cannot be used: {error}") from error
        finally:
            self._calls -= 1

    async def close(self) -> None:
        self._closed = True
        self._scope.cancel()
        if self._holder:
            await self._holder

    async def _hold(self) -> None:
        fault = f"no answer in {PATIENCE} s"
        with await asyncio.to_thread(TemporaryFile) as stderr:
            try:
                with self._scope:
                    async with AsyncExitStack() as stack:
                        await self._serve(await self._open(stack, stderr))
            except Exception as error:
                fault = _cause(error)
            said = await asyncio.to_thread(_last_line, stderr)
        self._due = time.monotonic() + self._pause
        self._pause = min(self._pause * 2, LONGEST_PAUSE)
        self.tried.set()
        if fault != self._fault and not self._closed:
            self._fault = fault
            text = self._setup.masker.mask(f"{fault}. It last said: {said}" if said else fault)
            log.warning("The MCP server %s is not available: %s", self.name, headline(text, 400))

    async def _open(self, stack: AsyncExitStack, stderr: IO[bytes]) -> Client:
        server = self.server
        if server.url:
            # Making a client loads certificates, which blocks. Our own timeouts bound the reads.
            http = await asyncio.to_thread(
                httpx2.AsyncClient, headers=server.headers, timeout=httpx2.Timeout(30, read=None)
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(server.url, http_client=http)
        else:
            child = StdioServerParameters(
                command=server.command,
                args=server.args,
                env=self._setup.environment() | server.env,
                cwd=server.cwd,
            )
            transport = stdio_client(child, cast(Any, stderr))
        # A result that strays from its schema is still the result of something that has happened.
        client = Client(transport, cache=None, validate_tool_results=False)
        return await stack.enter_async_context(client)

    async def _serve(self, client: Client) -> None:
        try:
            while True:
                listed = await _listed(client)
                self.tools = [
                    tool_for(listed[name], self.server.strict, self) for name in sorted(listed)
                ]
                self._client, self._pause, self._fault = client, 1, ""
                self._due, self._scope.deadline = time.monotonic() + FRESH, math.inf
                self.tried.set()
                self._doubted.clear()
                await self._doubted.wait()
                self._scope.deadline = anyio.current_time() + PATIENCE
        finally:
            self._client, self.tools = None, []


async def _listed(client: Client) -> dict[str, types.Tool]:
    found: dict[str, types.Tool] = {}
    cursors: list[str | None] = [None]
    while client.server_capabilities.tools is not None:
        page = await client.list_tools(cursor=cursors[-1])
        found |= {tool.name: tool for tool in page.tools}
        if page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return found


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


def _last_line(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
    return file.read().decode(errors="replace").strip().rpartition("\n")[2]
