"""The HTTP client that an SDK is given. It sends a key only to the address that the key is for."""

from functools import partial
from importlib import import_module
from urllib.request import getproxies

import httpx2
from pydantic_ai.models import create_async_httpx2_client

from .. import failures
from ..credentials import custom_headers


def client(sdk: str, address: str, from_notebook: bool) -> httpx2.AsyncClient:
    if sdk == "google":
        make = create_async_httpx2_client
    elif "@" in address or any(proxy.startswith("socks") for proxy in getproxies().values()):
        make = import_module(sdk).DefaultAsyncHttpxClient
    else:  # aiohttp takes half the CPU, but neither a password in the address nor a SOCKS proxy.
        make = import_module(sdk).DefaultAioHttpClient
    http = make(timeout=httpx2.Timeout(failures.STALL_SECONDS, connect=failures.CONNECT_SECONDS))
    http.event_hooks["response"].append(_stay)
    if from_notebook:
        http.event_hooks["request"].append(partial(_without, custom_headers(sdk)))
    return http


async def _without(headers: dict[str, str], request: httpx2.Request) -> None:
    for name in headers:
        request.headers.pop(name, None)


async def _stay(response: httpx2.Response) -> None:
    if response.has_redirect_location:
        here = response.request.url
        failures.check_redirect(str(here), str(here.join(response.headers["Location"])))
