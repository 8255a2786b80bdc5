"""Every patch that the extension makes to a library, and every private name of one that it uses.

Importing this module must not import Jupyter's server, since `skip_iri_parser` has to come first.
"""

from __future__ import annotations

import json
import logging
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from jupyter_core.utils import ensure_async

if TYPE_CHECKING:
    from jupyter_server.auth.identity import IdentityProvider
    from jupyter_server.serverapp import ServerApp
    from jupyter_server.services.contents.manager import ContentsManager
    from jupyter_server.services.kernels.kernelmanager import MappingKernelManager
    from tornado.web import RequestHandler

    from ..protocol.secrets import Masker


def skip_iri_parser() -> None:
    """jsonschema would spend seconds building this optional parser, for a format we never check.

    This is never undone, so it is only for a process of our own.
    """
    sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]


def status_reason(handler: RequestHandler) -> str:
    return handler._reason


class Patches(ExitStack):
    """Each method makes one patch, and `close` undoes them all."""

    def mask_logs(self, server_log: logging.Logger, masker: Masker) -> None:
        """Mask our records and all tracebacks. In the others, Jupyter means to print its token."""
        ours = "xagent_jupyter", "asyncio"

        def mask(record: logging.LogRecord) -> bool:
            if record.exc_info or record.name.startswith(ours):
                text = logging.Formatter().format(record)  # This includes the traceback.
                record.msg, record.args = masker.mask(text), None
                record.exc_info = record.exc_text = record.stack_info = None
            return True

        for name in ours:
            self._replace(vars(logging.getLogger(name)), "parent", server_log)
        for handler in server_log.handlers:
            handler.addFilter(mask)
            self.callback(handler.removeFilter, mask)

    def after_start(self, server: ServerApp, hook: Callable[[], None]) -> None:
        """Jupyter has no public way to hear that a server's extensions have all started."""
        start: Callable[[], Awaitable[None]] = server._post_start

        async def post_start() -> None:
            await start()
            hook()

        self._replace(vars(server), "_post_start", post_start)

    def before_save(self, contents: ContentsManager, hook: Callable[..., None]) -> None:
        """Jupyter has a public way to add a save hook, but none to remove it."""
        contents.register_pre_save_hook(hook)
        self.callback(lambda: contents._pre_save_hooks.remove(hook))

    def on_logout(self, provider: IdentityProvider, hook: Callable[[RequestHandler], None]) -> None:
        """Jupyter has no event for a logout, but it clears the login cookie at each one."""
        from jupyter_server.auth.logout import LogoutHandler

        clear = provider.clear_login_cookie

        def clear_login_cookie(handler: RequestHandler) -> None:
            clear(handler)
            # Jupyter also clears a cookie that it finds invalid, which is not a logout.
            if isinstance(handler, LogoutHandler) and provider.auth_enabled:
                hook(handler)

        self._replace(vars(provider), "clear_login_cookie", clear_login_cookie)

    def watch_kernels(
        self,
        manager: MappingKernelManager,
        interrupting: Callable[[str], None],
        ending: Callable[[str, str], AbstractContextManager[None]],
        needed: Callable[[str], bool],
    ) -> None:
        """Report an interrupt, restart or shutdown before it happens, and cull no needed kernel.

        Jupyter's own events come only afterwards. By then the kernel has had the interrupt with
        which every shutdown begins, and that looks just like the user's Stop.
        """

        def wrap(name: str, around: Callable[[str], AbstractContextManager[None] | None]) -> None:
            method = getattr(manager, name)

            async def wrapped(kernel_id: str, *arguments: Any, **options: Any) -> Any:
                with around(kernel_id) or nullcontext():
                    return await ensure_async(method(kernel_id, *arguments, **options))

            self._replace(vars(manager), name, wrapped)

        def spare(kernel_id: str) -> None:
            if needed(kernel_id):
                kernel: Any = manager.get_kernel(kernel_id)
                kernel.last_activity = datetime.now(UTC)

        wrap("interrupt_kernel", interrupting)
        wrap("cull_kernel_if_idle", spare)
        wrap("restart_kernel", lambda kernel_id: ending(kernel_id, "was restarted"))
        wrap("shutdown_kernel", lambda kernel_id: ending(kernel_id, "was shut down"))

    def add_metadata(self, settings: dict[str, Any], of: Callable[[str], dict[str, Any]]) -> None:
        """Add `of(kernel_id)` to the metadata of each request that goes to a gateway's kernel."""
        from jupyter_server.gateway.connections import GatewayWebSocketConnection

        class Adding(GatewayWebSocketConnection):
            def handle_incoming_message(self, message: str) -> None:
                # A message with binary buffers comes as bytes, and is never a cell.
                request = json.loads(message) if isinstance(message, str) else {}
                if request.get("channel") == "shell":
                    request["metadata"] = (request.get("metadata") or {}) | of(self.kernel_id)
                    message = json.dumps(request)
                super().handle_incoming_message(message)

        name = "kernel_websocket_connection_class"
        self._replace(settings, name, type("Connection", (Adding, settings[name]), {}))

    def _replace(self, names: dict[str, Any], name: str, new: object) -> None:
        old = {name: names[name]} if name in names else {}
        names[name] = new

        @self.callback
        def restore() -> None:
            if names.get(name) is new:  # Another extension's patch on top of ours must stay.
                del names[name]
                names.update(old)
