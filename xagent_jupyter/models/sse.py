"""Posts ready-made JSON as a provider's SDK would, and reads the events of the answer.

The SDKs' own methods walk the whole history for each request and build an object for each event,
which would be most of our time. They also give up on streams that bend the format.
"""

import asyncio
import json
import re
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import Any, Generic, TypeVar

import httpx2
import msgspec
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError

from ..protocol.turnstile import Turnstile
from . import failures

E = TypeVar("E")
BEHIND_BYTES = 600  # A read this long holds several events, so the stream is ahead of us.
_FIELD = re.compile(rb"(?:\xef\xbb\xbf)?(data|error|event|id|retry|):\s*")


def json_object(fields: dict[str, Any], messages: list[bytes]) -> bytes:
    """A request, from its other fields and its messages, which are already encoded."""
    head = msgspec.json.encode(fields)[:-1]
    return b"".join([head, b',"messages":[', b",".join(messages), b"]}"])


class Endpoint(Generic[E]):
    """`client` is the SDK's, which knows the address and the headers, and was given `http`."""

    def __init__(
        self, name: str, client: Any, http: httpx2.AsyncClient, path: str, event: type[E]
    ) -> None:
        self._name, self._http, self._event = name, http, event
        given = {**client.auth_headers, **client.default_headers}
        self._blank = http.build_request(
            "POST",
            client.base_url.copy_with(path=client.base_url.path.rstrip("/") + path),
            headers={key: value for key, value in given.items() if isinstance(value, str)},
        )
        del self._blank.headers["Content-Length"]
        self._behind = Turnstile(2)  # So that many such streams do not share one turn of the loop.

    async def post(self, body: bytes, take: Callable[[E], bool]) -> bool:
        """Whether the reply was said to be over: by `take` returning true, or by the server."""
        blank = self._blank
        request = httpx2.Request(
            "POST", blank.url, headers=blank.headers, content=body, extensions=blank.extensions
        )
        try:
            async with aclosing(await self._send(request)) as response:
                if response.is_success:
                    return await self._read(response, _Lines(self._name, self._event, take))
                await response.aread()
        except httpx2.HTTPError as error:
            raise Dropped(self._name, "The connection failed") from error
        refusal = failures.parsed(response.text) or response.reason_phrase
        raise ModelHTTPError(response.status_code, self._name, refusal, headers=response.headers)

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        try:
            return await self._http.send(request, stream=True)
        except httpx2.HTTPError as error:
            if not failures.is_lost(error):
                raise
        # A kept connection can be closed just as it is used again. llama.cpp often does that.
        return await self._http.send(request, stream=True)

    async def _read(self, response: httpx2.Response, lines: "_Lines[E]") -> bool:
        pieces = response.aiter_bytes()
        async for data in pieces:
            if lines.feed(data):
                # Reading to the end lets the connection be used again, if the server ends it.
                with suppress(TimeoutError, httpx2.HTTPError):
                    async with asyncio.timeout(0.1):
                        await anext(pieces, None)
                return True
            if len(data) > BEHIND_BYTES:
                await self._behind.wait()
        return lines.close()


class Dropped(ModelAPIError):
    """The connection failed, perhaps when all that matters had come."""


class _Lines(Generic[E]):
    """Takes an event as soon as it is whole JSON, whether or not a blank line follows it, and with
    or without `data:`. So a server that ignores `stream` needs nothing of its own."""

    def __init__(self, name: str, event: type[E], take: Callable[[E], bool]) -> None:
        self._name, self._event, self._take = name, event, take
        self._decode = msgspec.json.Decoder(event, strict=False).decode
        self._rest = b""  # Of a line.
        self._begun = b""  # Of an event that spans lines.
        self._stray = b""  # The first line that was no event.
        self._erring = False  # The server has named the next event an error.
        self._heard = 0.0  # When the last event came.

    def feed(self, data: bytes) -> bool:
        # As bytes: lines of text would also break at separators inside a JSON string.
        lines = (self._rest + data).splitlines()
        self._rest = b"" if data.endswith((b"\n", b"\r")) or not lines else lines.pop()
        for line in lines:
            if line and self._line(line):
                return True
        # A server may keep the line alive while it queues a request, but not in mid-reply.
        if self._heard and time.monotonic() - self._heard > failures.STALL_SECONDS:
            raise httpx2.ReadTimeout("")
        return False

    def close(self) -> bool:
        over = self.feed(b"\n")
        if self._stray and not self._heard:
            raise self._unreadable(self._stray)
        return over

    def _line(self, line: bytes) -> bool:
        if line.startswith(b"data: {") and not self._erring:
            return self._data(line[6:])
        field = _FIELD.match(line)
        kind, value = (field[1], line[field.end() :]) if field else (b"data", line)
        if kind == b"error" or (self._erring and kind == b"data"):  # The first is llama.cpp's.
            raise failures.in_stream(self._name, value.decode(errors="replace"))
        if kind != b"data":
            self._erring |= kind == b"event" and value == b"error"
            return False
        if (value := value.strip()) == b"[DONE]":
            if self._begun:
                raise self._unreadable(self._begun)
            return True
        if self._begun or value.startswith(b"{"):
            return self._data(value)
        self._stray = self._stray or value
        return False

    def _data(self, data: bytes) -> bool:
        data, self._begun = self._begun + data, b""
        try:
            event = self._decode(data)
        except ValueError:
            try:  # A chunk can end in the middle of a surrogate pair, or of a character.
                value = json.loads(data.decode(errors="replace"), strict=False)
                event = msgspec.convert(value, self._event, strict=False)
            except json.JSONDecodeError:
                self._begun = data
                return False
            except ValueError:
                raise self._unreadable(data) from None
        self._heard = time.monotonic()
        return self._take(event)

    def _unreadable(self, data: bytes) -> ModelAPIError:
        start = data[:100].decode(errors="replace")
        return ModelAPIError(self._name, "", body=f"This is not a model's reply: {start}")


def joined(pieces: list[str]) -> str:
    """Through UTF-16, which mends a surrogate pair that two events have split."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
