"""Ends the sockets of users who have logged out, or who may no longer open them.

Jupyter asks who is calling only as a socket opens, so each open socket's request is put to it
again at intervals. That misses a logout from Jupyter itself, which only tells the browser to drop
a cookie that stays valid. So such a logout is noticed as it happens.
"""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from jupyter_server.auth.logout import LogoutHandler
from tornado.web import HTTPError, RequestHandler

from ...protocol.errors import Refusal

if TYPE_CHECKING:
    from .sockets import Socket

# Two rounds of checks, each of which waits for the Hub and then for the authorizer, and the pause
# between them must fit in a minute.
PAUSE_SECONDS = 15
ANSWER_SECONDS = 10
# Close codes. `labextension/src/link/server.ts` knows the first.
LOGGED_OUT = 4401
NOT_ADMITTED = 4403


class Access:
    def __init__(self, identity_provider: Any) -> None:
        self._provider = identity_provider
        self._sockets: set[Socket] = set()
        self._checking: asyncio.Task[None] | None = None
        # Jupyter has no event for a logout.
        self._clear_login_cookie = identity_provider.clear_login_cookie
        identity_provider.clear_login_cookie = self._log_out

    def add(self, socket: "Socket") -> None:
        self._sockets.add(socket)
        if not self._checking or self._checking.done():
            self._checking = asyncio.create_task(self._keep_checking())

    def discard(self, socket: "Socket") -> None:
        self._sockets.discard(socket)

    def close(self) -> None:
        if self._checking:
            self._checking.cancel()

    def _log_out(self, handler: RequestHandler) -> None:
        self._clear_login_cookie(handler)
        # Jupyter also clears a cookie that it finds invalid, which is no logout.
        logs_out = isinstance(handler, LogoutHandler) and self._provider.auth_enabled
        if logs_out and handler.current_user:
            browser = self._browser(handler)
            for socket in [each for each in self._sockets if self._browser(each) & browser]:
                socket.end(LOGGED_OUT, "You have logged out.")

    def _browser(self, handler: RequestHandler) -> set[str]:
        """The cookies by which two requests are known to come from one browser.

        A user's name would not do, since their other browsers stay logged in. Nor would the login
        cookie alone, which is replaced when they log in again or change their profile.
        """
        names = self._provider.get_cookie_name(handler), "_xsrf"
        return {value for name in names if (value := handler.get_cookie(name))}

    async def _keep_checking(self) -> None:
        while self._sockets:
            await asyncio.sleep(PAUSE_SECONDS)
            if hub := getattr(self._provider, "hub_auth", None):
                tokens = {hub.get_token(socket) for socket in self._sockets}
                await asyncio.gather(*(_forget_if_revoked(hub, token) for token in tokens if token))
            await asyncio.gather(*map(_check, self._sockets))


async def _forget_if_revoked(hub: Any, token: str) -> None:
    """JupyterHub revokes a token at logout, but its users' servers remember it for five minutes.

    What they remember is kept while the Hub does not answer, so that it can restart unnoticed.
    """
    with suppress(Exception):
        async with asyncio.timeout(ANSWER_SECONDS):
            user = await hub.user_for_token(token, use_cache=False, sync=False)
        if not (user and hub.check_scopes(hub.access_scopes, user)):
            hub.cache.clear()


async def _check(socket: "Socket") -> None:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            await socket.admit_again()
    except Exception as error:  # An authorizer that fails, or does not answer, has not said yes.
        if not isinstance(error, HTTPError | Refusal):
            socket.log.warning("Access to %s could not be checked: %r", socket.request.path, error)
        socket.end(NOT_ADMITTED, "Your access could not be confirmed.")
