"""The HTTP client that an SDK is given. It sends a key only to the address that the key is for."""

import os
from functools import partial
from importlib import import_module
from urllib.request import getproxies

import httpx2
from pydantic_ai.models import create_async_httpx2_client

from . import failures


def client(sdk: str, address: str, from_notebook: bool) -> httpx2.AsyncClient:
    if sdk == "google":
        make = create_async_httpx2_client
    elif "@" in address or any(proxy.startswith("socks") for proxy in getproxies().values()):
        make = import_module(sdk).DefaultAsyncHttpxClient
    else:  # aiohttp takes half the CPU, but neither a password in the address nor a SOCKS proxy.
        make = import_module(sdk).DefaultAioHttpClient
    http = make(timeout=failures.timeout())
    http.event_hooks["response"].append(_stay)
    # The SDKs add these to every request, and a gateway's key is often among them.
    if from_notebook and (custom := os.environ.get(f"{sdk.upper()}_CUSTOM_HEADERS")):
        http.event_hooks["request"].append(partial(_without, custom))
    return http


async def _without(headers: str, request: httpx2.Request) -> None:
    for line in headers.splitlines():
        request.headers.pop(line.partition(":")[0].strip(), None)


async def _stay(response: httpx2.Response) -> None:
    """A redirect takes along the conversation, and any key that is not in `Authorization`."""
    if response.has_redirect_location:
        here = response.request.url
        there = here.join(response.headers["Location"])
        if there.netloc != here.netloc or there.scheme not in (here.scheme, "https"):
            raise failures.Redirected(str(there))
