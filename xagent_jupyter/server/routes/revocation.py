"""The base of our sockets, which end when their user logs out or may no longer open them.

Jupyter asks who is calling only as a socket opens, so each open socket's request is put to it
again at intervals. That misses a logout from Jupyter itself, which only tells the browser to drop
a cookie that stays valid. So such a logout is noticed as it happens.
"""

import asyncio
from contextlib import suppress
from typing import Any, cast

import msgspec
from jupyter_server.auth.identity import IdentityProvider
from jupyter_server.base.websocket import WebSocketMixin
from tornado.web import HTTPError, RequestHandler
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from ...protocol import limits
from ...protocol.errors import Refusal
from .base import Handler

# Two rounds of checks, each of which waits for the Hub and then for the authorizer, and the pause
# between them must fit in a minute.
PAUSE_SECONDS = 15
ANSWER_SECONDS = 10
# A socket is closed with these codes. `labextension/src/link/server.ts` knows the first.
LOGGED_OUT = 4401
NOT_ADMITTED = 4403


class Socket(WebSocketMixin, WebSocketHandler, Handler):
    """A subclass's `get` says who may open the socket. It stays open only while they still may."""

    _only_checking = False

    @property
    def max_message_size(self) -> int:
        return limits.REQUEST_BYTES

    @property
    def _access(self) -> "Access":
        return cast(Access, self.settings["xagent"].access)

    async def get(self, *args: Any, **kwargs: Any) -> None:
        if not self._only_checking:
            await super().get(*args, **kwargs)

    async def admit_again(self) -> None:
        """Raises if the request that opened this socket would be refused now."""
        # It takes a new handler, since identity providers leave their answer on the one they saw.
        twin = type(self)(self.application, self.request)
        twin._only_checking = True
        await twin.prepare()
        await twin.get(*self.path_args)
        self.current_user = twin.current_user  # Their groups or scopes may have changed.

    def open(self, *args: str, **kwargs: str) -> None:
        """The kernel's socket has no user to check, and does not call this."""
        super().open(*args, **kwargs)
        self._access.add(self)

    def on_connection_close(self) -> None:
        self._access.discard(self)
        super().on_connection_close()

    def end(self, code: int, message: str) -> None:
        """A last frame says why, since some proxies do not pass the closing of a socket on."""
        self.tell({"type": "closing", "code": code, "message": message})
        self.close(code, message)

    def send(self, frame: object) -> "asyncio.Future[None]":
        """Awaiting the result waits for the peer to read."""
        sent = self.write_message(msgspec.json.encode(frame))
        sent.add_done_callback(lambda done: done.cancelled() or done.exception())
        return sent

    def tell(self, frame: object) -> None:
        with suppress(WebSocketClosedError):
            self.send(frame)


class Access:
    def __init__(self, identity_provider: IdentityProvider) -> None:
        self._provider = identity_provider
        self._sockets: set[Socket] = set()
        self._checking: asyncio.Task[None] | None = None

    def add(self, socket: Socket) -> None:
        self._sockets.add(socket)
        if not self._checking or self._checking.done():
            self._checking = asyncio.create_task(self._keep_checking())

    def discard(self, socket: Socket) -> None:
        self._sockets.discard(socket)

    def close(self) -> None:
        if self._checking:
            self._checking.cancel()

    def logged_out(self, handler: RequestHandler) -> None:
        if handler.current_user:
            browser = self._browser(handler)
            for socket in [each for each in self._sockets if self._browser(each) & browser]:
                socket.end(LOGGED_OUT, "You have logged out.")

    def _browser(self, handler: RequestHandler) -> set[str]:
        """Return the cookies by which two requests are known to come from one browser.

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


async def _check(socket: Socket) -> None:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            await socket.admit_again()
    except Exception as error:  # An authorizer that fails, or does not answer, has not said yes.
        if not isinstance(error, HTTPError | Refusal):
            socket.log.warning("Access to %s could not be checked: %r", socket.request.path, error)
        socket.end(NOT_ADMITTED, "Your access could not be confirmed.")
