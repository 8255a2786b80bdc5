"""Reads a model's address, and the proxy for it, as the SDKs would."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib import request

import httpx2
from yarl import URL

_SOCKS_PORT = 1080


def parsed(address: str, name: str = "Its address", *more_schemes: str) -> URL:
    """yarl's own parser would rewrite the escapes in a query, and refuse brackets in a password."""
    schemes = "http", "https", *more_schemes
    with suppress(ValueError, httpx2.InvalidURL):  # Their messages can quote a password.
        url = URL(str(httpx2.URL(address)), encoded=True)
        if url.scheme in schemes and url.host and url.port != 0:
            return url
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    raise ValueError(
        f"{name} must start with {starts}, and have a valid host and port. "
        "In a password, write / ? # as %2F %3F %23."
    )


def under(base: URL, path: str) -> URL:
    return base.with_path(base.raw_path.rstrip("/") + path, encoded=True, keep_query=True)


def proxy_for(url: URL) -> URL | None:
    """aiohttp's own `trust_env` would look this up in a thread for every request."""
    proxies = request.getproxies()
    scheme = url.scheme if proxies.get(url.scheme) else "all"
    given, exempt = proxies.get(scheme), proxies.get("no", "").split(",")
    # `proxy_bypass` also reads the exceptions in the system's settings, on macOS and Windows.
    if not given or any(_covers(e.strip(), url) for e in exempt) or request.proxy_bypass(_at(url)):
        return None
    given = given if "://" in given else f"http://{given}"
    proxy = parsed(given, f"{scheme.upper()}_PROXY", "socks5", "socks5h")
    if proxy.scheme.startswith("socks"):  # Names are resolved at the proxy anyway.
        return proxy.with_scheme("socks5").with_port(proxy.port or _SOCKS_PORT)
    # aiohttp sends a password as Latin-1, where others send UTF-8.
    return (
        proxy.with_password(proxy.password.encode().decode("latin-1")) if proxy.password else proxy
    )


def _covers(entry: str, url: URL) -> bool:
    """Match the forms of a `NO_PROXY` entry that the standard library does not know."""
    entry = entry.lower().removeprefix(f"{url.scheme}://").removeprefix("all://").rstrip("/")
    with suppress(ValueError):
        return ip_address(url.host or "") in ip_network(entry.strip("[]"), strict=False)
    return entry == "*" or any(
        place == entry or (entry.startswith("*.") and place.endswith(entry[1:]))
        for place in (url.host or "", _at(url))
    )


def _at(url: URL) -> str:
    return f"{url.host_subcomponent}:{url.port}"
