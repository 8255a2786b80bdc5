"""Reads the events of a streamed reply, however its server bends the format."""

import json
import re
import time
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from .. import failures
from ..failures import Dropped, Fault

E = TypeVar("E")
_FIELD = re.compile(rb"(?:\xef\xbb\xbf)?(data|error|event|id|retry|):\s*")


class Events(Generic[E]):
    """Takes an event as soon as it is whole JSON, whether or not a blank line follows it, and with
    or without `data:`. So a server that ignores `stream` needs nothing of its own.

    `take` returns whether the reply is over.
    """

    def __init__(self, event: type[E], take: Callable[[E], bool]) -> None:
        self._event, self._take = event, take
        self._decode = msgspec.json.Decoder(event, strict=False).decode
        self._partial_line = b""
        self._partial_event = b""
        self._stray = b""  # This is the first line that was not an event.
        self._erring = False  # The server has named the next event an error.
        self._last_event_at = 0.0

    def feed(self, data: bytes) -> bool:
        # The lines are split as bytes, since text would also split at separators inside a string.
        lines = (self._partial_line + data).splitlines()
        self._partial_line = b"" if data.endswith((b"\n", b"\r")) or not lines else lines.pop()
        for line in lines:
            if line and self._line(line):
                return True
        # A server may keep the line alive while it queues a request, but not in mid-reply.
        if self._last_event_at and time.monotonic() - self._last_event_at > failures.STALL_SECONDS:
            raise Dropped("The reply stalled") from failures.Stalled()
        return False

    def close(self) -> bool:
        over = self.feed(b"\n")
        if self._stray and not self._last_event_at:
            raise _unreadable(self._stray)
        return over

    def _line(self, line: bytes) -> bool:
        if line.startswith(b"data: {") and not self._erring:
            return self._data(line[6:])
        field = _FIELD.match(line)
        kind, value = (field[1], line[field.end() :]) if field else (b"data", line)
        if kind == b"error" or (self._erring and kind == b"data"):  # llama.cpp sends `error:`.
            raise failures.in_stream(value.decode(errors="replace"))
        if kind != b"data":
            self._erring |= kind == b"event" and value == b"error"
            return False
        if (value := value.strip()) == b"[DONE]":
            if self._partial_event:
                raise _unreadable(self._partial_event)
            return True
        if self._partial_event or value.startswith(b"{"):
            return self._data(value)
        self._stray = self._stray or value
        return False

    def _data(self, data: bytes) -> bool:
        data, self._partial_event = self._partial_event + data, b""
        try:
            event = self._decode(data)
        except (ValueError, RecursionError):
            try:  # A chunk can end in the middle of a surrogate pair, or of a character.
                value = json.loads(data.decode(errors="replace"), strict=False)
                event = msgspec.convert(value, self._event, strict=False)
            except json.JSONDecodeError:
                self._partial_event = data
                return False
            except (ValueError, RecursionError):
                raise _unreadable(data) from None
        self._last_event_at = time.monotonic()
        return self._take(event)


def _unreadable(data: bytes) -> Fault:
    return Fault(body=f"This is not a model's reply: {data[:100].decode(errors='replace')}")


def joined(pieces: list[str]) -> str:
    """Join through UTF-16, which mends a surrogate pair that two events have split."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
