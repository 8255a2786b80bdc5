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
from urllib.request import getproxies, proxy_bypass

import aiohttp
import aiohttp_socks
import httpx2
import msgspec
from multidict import CIMultiDict
from yarl import URL

from ..protocol.turnstile import Turnstile
from . import failures
from .failures import Dropped, Fault
from .sse import Events

BEHIND_BYTES = 600  # A read this long holds several events, so the stream is ahead of us.
_HEADERS = {"Content-Type": "application/json", "User-Agent": "xagent-jupyter"}
_SOCKS = aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError
_BROKEN = aiohttp.ClientError, OSError, EOFError, aiohttp_socks.ProxyTimeoutError, *_SOCKS


def json_object(fields: dict[str, Any], messages: list[bytes]) -> bytes:
    """A request, from its other fields and its messages, which are already encoded."""
    head = msgspec.json.encode(fields)[:-1]
    return b"".join([head, b',"messages":[', b",".join(messages), b"]}"])


class Endpoint:
    """It is made off the loop, since certificates are slow to read, and used on it."""

    def __init__(self, address: str, headers: Mapping[str, str]) -> None:
        self.address = address
        self.url = URL(address)
        if self.url.scheme not in ("http", "https") or not self.url.host:
            raise ValueError("Its address must start with http:// or https://.")
        self._headers = CIMultiDict(_HEADERS)
        self._headers.update(headers)
        if self.url.user or self.url.password:  # They go in this header.
            self._headers.pop("Authorization", None)
        self._origin = self.url.scheme, self.url.raw_authority
        self._proxy = _proxy(self.url)
        self._tls = httpx2.create_ssl_context()  # The authorities that the SDKs trust.
        self._behind = Turnstile(2)  # So that many such streams do not share one turn of the loop.

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        proxy = self._proxy
        pool: dict[str, Any] = {"ssl": self._tls, "limit": 0}
        connector: aiohttp.TCPConnector
        if proxy and proxy.scheme.startswith("socks"):
            socks = str(proxy.with_scheme(proxy.scheme[:6]))  # Names are resolved there anyway.
            connector, proxy = aiohttp_socks.ProxyConnector.from_url(socks, **pool), None
        else:
            connector = aiohttp.TCPConnector(**pool)
        return aiohttp.ClientSession(
            connector=connector,
            proxy=proxy,
            headers=self._headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=[self._stay],
            timeout=aiohttp.ClientTimeout(
                sock_connect=failures.CONNECT_SECONDS, sock_read=failures.STALL_SECONDS
            ),
        )

    def at(self, path: str) -> URL:
        return self.url.with_path(self.url.path.rstrip("/") + path, keep_query=True)

    async def post(self, url: URL, body: bytes, events: Events[Any]) -> bool:
        """Whether the reply was said to be over, by an event or by the server."""
        try:
            async with await self._send(url, body) as response:
                if response.status < 300:
                    return await self._read(response.content, events)
                refusal = failures.parsed(await response.text(errors="replace")) or response.reason
        except aiohttp.ClientResponseError as error:  # Its own text has a proxy's password in it.
            raise Dropped(body=f"{error.status} {error.message}") from error
        except _BROKEN as error:
            raise Dropped("The connection failed") from error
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

    async def _read(self, content: aiohttp.StreamReader, events: Events[Any]) -> bool:
        while data := await content.readany():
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

    async def _stay(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if (request.url.scheme, request.url.raw_authority) != self._origin:
            failures.check_redirect(str(self.url), str(request.url))
        return await send(request)


def _proxy(url: URL) -> URL | None:
    """aiohttp's own `trust_env` would look this up in a thread for every request."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    return URL(proxy if "://" in proxy else f"http://{proxy}")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in ("Retry-After-Ms", 1000), ("Retry-After", 1):
        with suppress(KeyError, ValueError):
            return max(0, float(headers[name]) / unit)
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["Retry-After"]).timestamp() - time.time())
    return None
