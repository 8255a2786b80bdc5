"""What a provider's error means: wait and try again, or tell the user the fix."""

import asyncio
import json
import random
import re
import ssl
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ..protocol.chat import Completion, Listener, ModelError, Overflow, Unavailable
from .credentials import shown

ATTEMPTS = 5
FIRST_WAIT = 0.5  # The wait is in seconds, and doubles with each try.
CONNECT_SECONDS = 20
STALL_SECONDS = 300  # A model can think for this long without sending anything.
LONGEST_WAIT = 300  # A provider that asks for more seconds than this has run out for the day.

# An overflow has no common code, and servers that pydantic-ai does not know only say it in words.
_OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|too many tokens|(prompt|input) is too long"
    r"|maximum.{0,30}(?<!output )tokens|maximum model length",
    re.I,
)
_WINDOW = re.compile(
    r"(?:context length is|context length of only|context size \(|model length of|tokens > )"
    r"\s*(\d{4,})"
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance")
_STATUS_OF = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "not_found_error": 404,
    "rate_limit_error": 429,
}


@dataclass(frozen=True)
class Peer:
    """An error message names the model that has failed with these."""

    name: str
    address: str
    key_advice: str


class Fault(Exception):
    """One try has failed. `body` is what the provider said, and `wait` its `Retry-After`.

    `means` is the status that it amounts to, where the provider's library knows better.
    """

    def __init__(
        self,
        message: str = "",
        *,
        body: Any = None,
        status: int | None = None,
        means: int | None = None,
        wait: float | None = None,
    ) -> None:
        super().__init__(message)
        self.body, self.status, self.means, self.wait = body, status, means or status, wait


class Dropped(Fault):
    """The connection failed, perhaps after the whole reply had arrived."""


class Stalled(Exception):
    """The line is open, but the reply does not go on."""


class Redirected(Fault):
    """The request was redirected to another server, whose address is the message."""


def check_redirect(here: str, there: str) -> None:
    """A redirect takes along the conversation, and any key that is not in `Authorization`."""
    old, new = urlsplit(shown(here)), urlsplit(shown(there))
    if new.netloc != old.netloc or new.scheme not in (old.scheme, "https"):
        raise Redirected(there)


def broke_off() -> Fault:
    return Fault("The reply broke off before its end")


async def with_retries(
    peer: Peer, attempt: Callable[[], Awaitable[Completion]], listener: Listener
) -> Completion:
    number = 1
    while True:
        try:
            return await attempt()
        except Fault as error:
            if final := _final(peer, error):
                raise final from error
            wait = error.wait
            if wait is None:
                wait = FIRST_WAIT * 2 ** (number - 1) * random.uniform(1, 1.25)
            why = _why(peer.address, error)
            if number == ATTEMPTS or wait > LONGEST_WAIT:
                raise Unavailable(f"{peer.name} is not answering: {why}") from error
            number += 1
            listener.restart()
            listener.progress(f"{why} Try {number} of {ATTEMPTS}, after a wait of {wait:.0f} s.")
            await asyncio.sleep(wait)


def parsed(text: str) -> Any:
    """Parse an error's body, which may or may not be JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def in_stream(body: Any) -> Fault:
    """Give an error that came after a 200 the status that it would have had before the stream."""
    body = parsed(body) if isinstance(body, str) else body
    if isinstance(body, dict):
        body = body["error"] if isinstance(body.get("error"), dict) else body
        for code in body.get("code"), body.get("status"), _STATUS_OF.get(str(body.get("type"))):
            if re.fullmatch(r"[45]\d\d", str(code)):
                return Fault(body=body, status=int(str(code)))
    return Fault("The reply failed", body=body)


def overflow(error: Fault) -> Overflow | None:
    words = said(error)
    if not (error.means == 413 or (error.status != 429 and _OVERFLOW.search(words))):
        return None
    stated = _WINDOW.search(words)
    return Overflow(words, int(stated[1]) if stated else None)


def _final(peer: Peer, error: Fault) -> ModelError | None:
    """Return the error to show the user, or None if another try could help."""
    name, status, words = peer.name, error.means, said(error)
    if too_long := overflow(error):
        return too_long
    if status in (401, 403):
        return ModelError(f"The key for {name} was refused. {peer.key_advice} {words}")
    if status == 404:
        return ModelError(
            f"The model {name} was not found. Check its name, and the address "
            f"{shown(peer.address)}. {words}"
        )
    for cause in _causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return ModelError(
                f"The certificate of {name}'s server is not trusted. Set SSL_CERT_FILE to your "
                f"CA's file for the Jupyter server. {words}"
            )
        if isinstance(cause, Redirected):
            return ModelError(
                f"The server of {name} redirects to {shown(str(cause))}. If you trust that "
                "server with your key and data, set its address."
            )
        if _is(cause, r"UnsupportedProtocol|InvalidURL"):
            return ModelError(f"The address of {name} must start with http:// or https://.")
        if _is(cause, "ProxyError") and str(cause).startswith("4"):
            return ModelError(
                f"The proxy does not let {name} through. Check HTTPS_PROXY and NO_PROXY. {words}"
            )
    passing = status in (408, 409, 429) or (status or 0) >= 500
    if _NO_CREDIT.search(str(error.body)) or (status and not passing):
        return ModelError(f"{name} refused the request. {words}")
    return None


def is_lost(error: Exception) -> bool:
    """Say whether a connection was made and then closed."""
    return _caused_by(error, r"Payload|Protocol|Disconnected|ReadError|Reset|ClientOSError")


def _why(address: str, error: Fault) -> str:
    if _caused_by(error, r"ReadTimeout|SocketTimeout|Stalled"):
        return f"Nothing came for {STALL_SECONDS:g} s."
    if is_lost(error):
        return "The connection was lost."
    if _caused_by(error, r"Connect(ion)?Timeout|Connect(Error|or)|(Endpoint|Proxy)Connection"):
        return f"There is no connection to {shown(address)}. {said(error)}"
    return said(error)


def _caused_by(error: Exception, kinds: str) -> bool:
    return any(_is(cause, kinds) for cause in _causes(error))


def _is(error: BaseException, kinds: str) -> bool:
    """Match by name, since each HTTP library has classes of its own for the same faults."""
    return bool(re.search(kinds, type(error).__name__))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def said(error: Fault) -> str:
    """Return the provider's own words, as one short sentence."""
    body = error.body
    while inner := _inside(body):
        body = inner
    *_, root = (cause for cause in _causes(error) if cause is error or str(cause))
    # An HTTP library's words can quote the address.
    text = str(body) if body else re.sub(r"\w+://\S+", lambda url: shown(url[0]), str(root))
    text = " ".join(text[:10_000].split())[:400].rstrip(".") + "."
    return f"HTTP {error.status}: {text}" if error.status else text


def _inside(body: Any) -> Any:
    match body:
        case [only]:
            return only
        case {"metadata": {"raw": str(raw)}}:  # OpenRouter's own message is only "Provider error".
            return raw
        case dict():
            names = "error", "Error", "message", "Message", "detail"
            inner = [body[name] for name in names if body.get(name)]
            # Beside a message, `error` is only the name of the status.
            return max(inner, key=lambda value: len(str(value)), default=None)
    return None
