"""One lookup, and one GET that goes only to the addresses that it is given."""

import asyncio
import socket
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from urllib.request import getproxies

import aiohttp
import httpx2
import psutil
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from ...protocol import limits
from ..api import ToolError
from . import content
from .addresses import Address, literal

_REDIRECTS = 301, 302, 303, 307, 308
_HEADERS = {
    "User-Agent": "xagent-jupyter",
    "Accept": "text/markdown, text/html;q=0.9, text/*;q=0.8, application/json;q=0.8, */*;q=0.1",
    "Accept-Encoding": "gzip, deflate",
}


@dataclass
class Response:
    status: int
    location: str | None = None  # Only a redirect has one.
    kind: str = ""  # This is the media type, or empty if the server gave none.
    charset: str | None = None
    body: bytes = b""  # It is not read if it is of a kind that cannot be shown.
    is_cut: bool = False


async def look_up(url: URL) -> list[Address]:
    if address := literal(url):
        return [address]
    try:
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    except OSError:
        raise ToolError(f"The name {url.raw_host} was not found.{_about_proxies()}") from None
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def own_addresses() -> set[Address]:
    """Even a public one of these reaches this machine from inside its firewall."""
    entries = (entry for card in psutil.net_if_addrs().values() for entry in card)
    families = socket.AF_INET, socket.AF_INET6
    return {ip_address(e.address.partition("%")[0]) for e in entries if e.family in families}


async def get(url: URL, addresses: Iterable[Address]) -> Response:
    """No proxy, cookie or `.netrc` is used, and no redirect is followed."""
    tls = await asyncio.to_thread(_tls) if url.scheme == "https" else True
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(resolver=_Pinned(addresses), ssl=tls),
        cookie_jar=aiohttp.DummyCookieJar(),
        trust_env=False,
        headers=_HEADERS,
        max_field_size=2**16,  # A site's security policy can be longer than the default allows.
    )
    host = url.raw_host
    try:
        async with session, session.get(url, allow_redirects=False) as response:
            return await _read(response)
    except aiohttp.ClientConnectorCertificateError as error:
        raise ToolError(
            f"The certificate of {host} is not trusted: {error.certificate_error}"
        ) from None
    except aiohttp.ClientConnectorError as error:
        raise ToolError(
            f"{host} could not be reached: {error.os_error}.{_about_proxies()}"
        ) from None
    except aiohttp.ClientError as error:
        raise ToolError(
            f"The answer from {host} broke off, or could not be read ({type(error).__name__})."
        ) from None


async def _read(response: aiohttp.ClientResponse) -> Response:
    if response.status in _REDIRECTS and (location := response.headers.get("Location")):
        return Response(response.status, location)
    kind = response.content_type if "Content-Type" in response.headers else ""
    body = bytearray()
    # The stream is decompressed only as fast as it is read, so this also bounds the memory.
    while content.may_be_text(kind) and len(body) <= limits.FETCH_BYTES:
        if not (chunk := await response.content.read(2**16)):
            break
        body += chunk
    kept = bytes(body[: limits.FETCH_BYTES])
    return Response(response.status, None, kind, response.charset, kept, len(body) > len(kept))


class _Pinned(AbstractResolver):
    """A second lookup could give another answer than the one that was judged."""

    def __init__(self, addresses: Iterable[Address]) -> None:
        self._addresses = list(addresses)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()  # It trusts the same authorities as requests to a model.


def _about_proxies() -> str:
    if getproxies().keys() & {"http", "https", "all"}:
        return " This server has a proxy, which fetch_url does not use. Python code can use it."
    return ""
