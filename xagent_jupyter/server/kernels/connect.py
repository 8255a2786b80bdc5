"""Asks a kernel to open its link, by an execute request, which waits behind any running cell."""

import asyncio
from collections.abc import Callable
from typing import Any, cast
from uuid import uuid4

import msgspec
from jupyter_core.utils import ensure_async
from jupyter_server.services.kernels.kernelmanager import MappingKernelManager, ServerKernelManager
from tornado.httpclient import HTTPClientError
from tornado.websocket import WebSocketError

from ...protocol.kernel.link import Door
from ...tools import ToolError
from .gateway import Gateway

CHECK_SECONDS = 5
# A kernel of another language may answer "ok" to any code, but it cannot evaluate this.
_PROBE = {"python": "__import__('sys').version"}


class Connector:
    def __init__(self, manager: MappingKernelManager, door: Door, gateway: Gateway | None) -> None:
        self._manager, self._door, self._gateway = manager, door, gateway

    async def refresh(self, kernel_id: str) -> None:
        if self._gateway:
            await self._gateway.refresh(kernel_id)

    def is_busy(self, kernel_id: str) -> bool:
        known = kernel_id in self._manager
        return known and self._kernel(kernel_id).execution_state == "busy"

    async def request_link(self, kernel_id: str) -> None:
        """Return when the request has been answered, or may have been lost in a restart."""
        address = msgspec.to_builtins((self._gateway or self._door).address(kernel_id))
        code = f"__import__('xagent_jupyter.kernel.session', fromlist='_').connect({address!r})"
        # The request must not write `Out`, and an error in it must not abort the user's cells.
        quietly = {"silent": True, "allow_stdin": False, "stop_on_error": False}
        content = {"code": code, "user_expressions": _PROBE, **quietly}
        execute = self._gateway.execute if self._gateway else self._execute
        asking = asyncio.create_task(execute(kernel_id, content))
        try:
            while not (await asyncio.wait([asking], timeout=CHECK_SECONDS))[0]:
                await self.refresh(kernel_id)
                if not self.is_busy(kernel_id):
                    return
            reply = asking.result()
        except (OSError, HTTPClientError, WebSocketError) as error:
            raise ToolError(f"The kernel cannot be reached: {error}") from error
        finally:
            asking.cancel()
        _check(reply)

    def _kernel(self, kernel_id: str) -> ServerKernelManager:
        return cast(ServerKernelManager, self._manager.get_kernel(kernel_id))

    async def _execute(self, kernel_id: str, content: dict[str, Any]) -> dict[str, Any]:
        client = self._kernel(kernel_id).client()
        client.session.session = uuid4().hex
        start: Callable[..., Any] = client.start_channels  # A subclass can make this async.
        await ensure_async(start(iopub=False, stdin=False, hb=False, control=False))
        try:
            client.execute(**content)
            return dict((await client.get_shell_msg())["content"])
        finally:
            client.stop_channels()


def _check(reply: dict[str, Any]) -> None:
    """Raise if asking again would be no use."""
    match reply:
        case {"user_expressions": {"python": {"status": "ok"}}}:
            return
        case {"status": "aborted"}:  # A cell ahead of the request has failed.
            return
        case {"ename": "AgentError"}:
            raise ToolError(reply["evalue"])
    raise ToolError(
        f"The kernel cannot work for the agent: {reply.get('evalue') or 'it is not Python'}. "
        "It needs Python, with xagent-jupyter installed."
    )
