"""HTTP for our own wires. It sends a key only to the address that the key is for.

The SDKs' own methods walk the whole history for each request and build an object for each event,
which would be most of our time. They also give up on streams that bend the format.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import aiohttp
import aiohttp_socks
import httpx2
import msgspec
from multidict import CIMultiDict
from yarl import URL

from ...protocol.throttle import Throttle
from .. import failures
from ..credentials import shown
from ..failures import Dropped, Fault
from . import addresses
from .sse import Events

BEHIND_BYTES = 600  # A read this long holds several events, so the stream is ahead of us.
HEADER_BYTES = 2**16  # A gateway's cookie can be over the 8 kB that aiohttp takes.
REFUSAL_BYTES = 2**20  # An error can quote the whole request.
_HEADERS = {"Content-Type": "application/json", "User-Agent": "xagent-jupyter"}
_SOCKS = aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError
_BROKEN = aiohttp.ClientError, OSError, EOFError, aiohttp_socks.ProxyTimeoutError, *_SOCKS


def json_object(fields: dict[str, Any], messages: list[bytes]) -> bytes:
    """Build a request's body from its messages, which are already encoded, and its other fields."""
    head = msgspec.json.encode(fields)[:-1]
    return b"".join([head, b',"messages":[', b",".join(messages), b"]}"])


class Endpoint:
    """An endpoint is made off the loop, since certificates are slow to read, and used on it."""

    def __init__(self, url: URL, headers: Mapping[str, str]) -> None:
        self.url, self.address = url.with_user(None), shown(str(url))
        self._headers = CIMultiDict(_HEADERS)
        self._headers.update(headers)
        if url.user or url.password:
            basic = aiohttp.encode_basic_auth(url.user or "", url.password or "")
            self._headers["Authorization"] = basic
        self._origin = url.scheme, self.url.raw_authority
        self._patience = failures.STALL_SECONDS
        self._proxy = addresses.proxy_for(url)
        self._tls = httpx2.create_ssl_context()  # It trusts the same authorities as the SDKs.
        self._behind = Throttle(2)  # It spreads streams that are ahead over the loop's turns.

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        proxy = self._proxy
        pool: dict[str, Any] = {"ssl": self._tls, "limit": 0}
        connector: aiohttp.TCPConnector
        if proxy and proxy.scheme == "socks5":
            connector, proxy = aiohttp_socks.ProxyConnector.from_url(str(proxy), **pool), None
        else:  # The system's resolver is used even if some other package has installed aiodns.
            connector = aiohttp.TCPConnector(resolver=aiohttp.ThreadedResolver(), **pool)
        return aiohttp.ClientSession(
            connector=connector,
            proxy=proxy,
            max_field_size=HEADER_BYTES,
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=[self._sign],
            timeout=aiohttp.ClientTimeout(sock_connect=failures.CONNECT_SECONDS),
        )

    async def post(self, url: URL, body: bytes, events: Events[Any]) -> bool:
        """Stream a reply into `events`. Return whether an event or the server marked its end."""
        # aiohttp's read timeout would not cover the sending, and sets a new timer for every chunk.
        silence = asyncio.timeout(self._patience)
        try:
            async with silence, await self._send(url, body) as response:
                if response.status < 300:
                    return await self._read(response.content, events, silence)
                refusal = failures.parsed(await _start_of(response.content)) or response.reason
        except aiohttp.RedirectClientError as error:
            raise failures.Redirected(str(error.args[0])) from error
        except aiohttp.TooManyRedirects as error:
            raise Fault(body="It redirects in a circle", status=error.history[-1].status) from error
        except aiohttp.ClientResponseError as error:  # Its own text has a proxy's password in it.
            raise Dropped(body=f"{error.status} {error.message}") from error
        except _BROKEN as error:
            cause = failures.Stalled() if silence.expired() else error
            raise Dropped("The connection failed") from cause
        raise Fault(body=refusal, status=response.status, wait=_retry_after(response.headers))

    async def get(self, url: URL, seconds: float) -> bytes:
        try:
            async with asyncio.timeout(seconds), self._session.get(url) as response:
                return await response.read()
        except _BROKEN as error:
            raise Dropped("The connection failed") from error

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    async def _send(self, url: URL, body: bytes) -> aiohttp.ClientResponse:
        try:
            return await self._session.post(url, data=body)
        except aiohttp.ClientError as error:
            if not failures.is_lost(error):
                raise
        # A kept connection can be closed just as it is used again. llama.cpp often does that.
        return await self._session.post(url, data=body)

    async def _read(
        self, content: aiohttp.StreamReader, events: Events[Any], silence: asyncio.Timeout
    ) -> bool:
        clock, wound = asyncio.get_running_loop().time, 0.0
        while data := await content.readany():
            if (now := clock()) - wound > self._patience / 100:
                silence.reschedule((wound := now) + self._patience)
            if events.feed(data):
                # Reading to the end lets the connection be used again, if the server ends it.
                if not content.at_eof():
                    with suppress(*_BROKEN):
                        async with asyncio.timeout(0.1):
                            await content.readany()
                return True
            if len(data) > BEHIND_BYTES:
                await self._behind.wait()
        return events.close()

    async def _sign(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Add our headers. If they were the session's, a proxy would also get them in the clear."""
        if (request.url.scheme, request.url.raw_authority) != self._origin:
            failures.check_redirect(str(self.url), str(request.url))
        request.headers.update(self._headers)
        return await send(request)


async def _start_of(content: aiohttp.StreamReader) -> str:
    data = b""
    with suppress(*_BROKEN):  # The status stands, even if the body breaks off.
        while len(data) < REFUSAL_BYTES and (more := await content.readany()):
            data += more
    return data.decode(errors="replace")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in ("Retry-After-Ms", 1000), ("Retry-After", 1):
        with suppress(KeyError, ValueError):
            return max(0, float(headers[name]) / unit)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers["Retry-After"]).timestamp() - time.time())
    return None
