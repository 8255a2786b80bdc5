"""Kernels on a Kernel Gateway, which share neither disk nor environment with the server."""

import json
from contextlib import closing, suppress
from typing import Any, cast
from urllib.parse import urlsplit
from uuid import uuid4

import msgspec
from jupyter_server.gateway.managers import GatewayKernelManager
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from msgspec.structs import replace
from tornado.httpclient import HTTPRequest
from tornado.web import HTTPError
from tornado.websocket import websocket_connect

from ...protocol.kernel.link import METADATA, REMOTE, ROUTE, Address, Door

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Gateway:
    def __init__(self, server: ServerApp, door: Door, connect_url: str) -> None:
        self._client, self._manager = server.gateway_config, server.kernel_manager
        if connect_url:
            # On any other port a proxy answers, with a certificate of its own.
            direct = urlsplit(connect_url).port == server.port
            url = url_path_join(connect_url, server.base_url, ROUTE)
            door = replace(door, url=url, certificate=door.certificate if direct else "")
        elif urlsplit(self._client.url).hostname not in _LOOPBACK:
            # Whoever has our port on that machine would get the credential, and the kernel.
            door = replace(door, url="")
        self._door = door

    def address(self, kernel_id: str) -> Address:
        return self._door.address(REMOTE + kernel_id)

    def metadata(self, kernel_id: str) -> dict[str, Any]:
        """Every request from a page carries this, so even the first cell has the address."""
        return {METADATA: msgspec.to_builtins(self.address(kernel_id))}

    async def refresh(self, kernel_id: str) -> None:
        """The server learns only by asking that a kernel is busy, or has been culled."""
        if kernel_id in self._manager:
            kernel = cast(GatewayKernelManager, self._manager.get_kernel(kernel_id))
            with suppress(HTTPError):  # A gateway that is down says so to the next request too.
                if await kernel.refresh_model() is None:
                    self._manager.remove_kernel(kernel_id)

    async def execute(self, kernel_id: str, content: dict[str, Any]) -> dict[str, Any]:
        """Jupyter's own client for this blocks the loop, and does not send the gateway's token."""
        path = url_path_join(self._client.kernels_endpoint, kernel_id, "channels")
        url = f"{url_path_join(self._client.ws_url or '', path)}?session_id={(ours := uuid4().hex)}"
        header = {"msg_id": ours, "session": ours, "msg_type": "execute_request", "version": "5.3"}
        request = {"header": header, "parent_header": {}, "metadata": {}, "content": content}
        connecting = websocket_connect(HTTPRequest(url, **self._client.load_connection_args()))
        with closing(await connecting) as socket:
            await socket.write_message(json.dumps(request | {"channel": "shell"}))
            while (frame := await socket.read_message()) is not None:
                message = json.loads(frame) if isinstance(frame, str) else {}
                if message.get("channel") == "shell" and message["parent_header"]["msg_id"] == ours:
                    return dict(message["content"])
        raise ConnectionError("the gateway closed the connection")
