"""Requests to one API address, within its rate limits. The token goes nowhere else."""

import asyncio
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import ceil
from typing import Any

import httpx2

from ...protocol.outputs import Plain
from ..api import Context, ToolError
from .reading import complaint

LONGEST_WAIT = 65  # This many seconds cover the search limit, which resets every minute.
ATTEMPTS = 3
REDIRECTS = 5

_ALL = "*"  # Secondary limits hold for every kind of request.
_UNSENT = httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout
_UNSURE = " The change may have been made. Check with github_read before you try it again."


class Client:
    def __init__(self, base: str, token: str) -> None:
        self.base = str(httpx2.URL(base)).rstrip("/")
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": "xagent-jupyter",
        }
        self._http: httpx2.AsyncClient | None = None
        self._opening = asyncio.Lock()
        self._held: dict[str, float] = {}  # Each kind of request must wait until its time here.

    def url(self, path: str) -> str:
        whole = path if re.match(r"\w+://", path) else f"{self.base}/{path.lstrip('/')}"
        with suppress(httpx2.InvalidURL):
            # The URL is normalised, so that what is checked and shown is what is sent.
            if self.serves(url := str(httpx2.URL(whole).copy_with(fragment=None))):
                return url
        raise ToolError(f"Give a path under {self.base}, such as /repos/OWNER/REPO.")

    def serves(self, url: str) -> bool:
        return url.startswith(self.base + "/")

    async def get(self, url: str, context: Context) -> httpx2.Response:
        for _ in range(REDIRECTS):
            response = await self.send("GET", url, None, context)
            if not response.next_request:
                return response
            url = str(response.next_request.url)
            if not self.serves(url):  # Such an address may hold a token of its own.
                host = response.next_request.url.host
                raise ToolError(f"This is a download from {host}, which github_read cannot fetch.")
        raise ToolError("GitHub redirected this too many times.")

    async def send(self, method: str, url: str, body: Any, context: Context) -> httpx2.Response:
        """Send a request. It is retried only if a rate limit refused it, as then nothing ran."""
        kind, unsure = self._kind(url), "" if method == "GET" else _UNSURE
        for attempt in range(ATTEMPTS):
            await self._wait(kind, context)
            try:
                response = await (await self._opened()).request(method, url, json=body)
            except _UNSENT as error:
                raise ToolError(f"{self.base} could not be reached: {error!r}") from error
            except httpx2.RequestError as error:
                raise ToolError(f"GitHub did not answer: {error!r}.{unsure}") from error
            if not self._note_limits(kind, response, attempt):
                break
        if response.is_error:
            raise ToolError(complaint(response) + (unsure if response.is_server_error else ""))
        return response

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()

    async def _opened(self) -> httpx2.AsyncClient:
        async with self._opening:
            if not self._http:  # Loading the certificates blocks.
                self._http = await asyncio.to_thread(
                    httpx2.AsyncClient, headers=self._headers, timeout=30
                )
        return self._http

    def _kind(self, url: str) -> str:
        """The rate limit that a URL counts against. Each kind has an allowance of its own."""
        special = re.match(r"/(search/code|search|graphql|rate_limit)\b", url[len(self.base) :])
        return special[1] if special else "core"

    async def _wait(self, kind: str, context: Context) -> None:
        while (left := max(self._held.get(k, 0) for k in (kind, _ALL)) - time.time()) > 0:
            if left > LONGEST_WAIT:
                raise ToolError(
                    f"GitHub's rate limit is used up for {ceil(left / 60)} more minutes. "
                    "This request was not carried out."
                )
            context.show(Plain(f"Waiting {ceil(left)} s for GitHub's rate limit.\n", "stderr"))
            await asyncio.sleep(left + 0.05)

    def _note_limits(self, kind: str, response: httpx2.Response, attempt: int) -> bool:
        """Note the rate limits that a response states, and return whether one refused it."""
        headers, now = response.headers, time.time()
        reset, after = headers.get("x-ratelimit-reset", ""), headers.get("retry-after", "")
        spent = headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal()
        if spent:
            self._held[kind] = now + max(int(reset) - _their_time(response), 1)
        if response.status_code not in (403, 429):
            return False
        if after.isdecimal():
            self._held[_ALL] = now + int(after)
        elif not spent:
            if response.status_code == 403 and "rate limit" not in response.text.lower():
                return False
            self._held[_ALL] = now + 60 * 2**attempt
        return True


def _their_time(response: httpx2.Response) -> float:
    """The time by GitHub's clock, which a limit's reset refers to. Our clock may differ."""
    try:
        return parsedate_to_datetime(response.headers.get("date", "")).timestamp()
    except ValueError:
        return time.time()
