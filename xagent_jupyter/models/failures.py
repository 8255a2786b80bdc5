"""What a provider's error means: wait and try again, or tell the user the fix."""

import asyncio
import random
import re
import ssl
from collections.abc import Awaitable, Callable

from pydantic_ai import exceptions as ai

from ..protocol.chat import Completion, Listener, ModelError, Overflow, Unavailable
from .credentials import variables

ATTEMPTS = 5
STALL_SECONDS = 300  # With no byte from the provider. A model can think for long.
LONGEST_WAIT = 300  # Seconds. A provider that asks for more has run out for the day.

# An overflow has no common code, and servers that pydantic-ai does not know only say it in words.
_OVERFLOW = re.compile(
    r"context[ _](length|window|size)|too many tokens|prompt is too long|maximum.{0,30}tokens", re.I
)


async def with_retries(
    name: str, attempt: Callable[[], Awaitable[Completion]], listener: Listener
) -> Completion:
    number = 1
    while True:
        try:
            return await attempt()
        except (ai.AgentRunError, ai.UserError) as error:
            if final := _final(name, error):
                raise final from error
            wait = getattr(error, "retry_after", None)
            if wait is None:
                wait = 2 ** (number - 2) * random.uniform(1, 1.25)
            if number == ATTEMPTS or wait > LONGEST_WAIT:
                raise Unavailable(f"{name} is not answering: {said(error)}") from error
            number += 1
            listener.restart()
            listener.progress(f"{said(error)} Try {number} of {ATTEMPTS} in {wait:.0f} s.")
            await asyncio.sleep(wait)


def _final(name: str, error: Exception) -> ModelError | None:
    """The error for the user, unless another try could help."""
    status = getattr(error, "status_code", None)
    key = variables(name.partition(":")[0])["api_key"]
    if isinstance(error, ai.ModelContextWindowExceededError) or (
        status == 413 or (status != 429 and _OVERFLOW.search(said(error)))
    ):
        return Overflow(said(error))
    if status in (401, 403):
        return ModelError(f"The key for {name} was refused. Check {key}. {said(error)}")
    if status == 404:
        return ModelError(f"The model {name} was not found. Check its name. {said(error)}")
    if isinstance(_root(error), ssl.SSLCertVerificationError):
        return ModelError(
            f"The certificate of {name}'s server is not trusted. "
            f"Set SSL_CERT_FILE to your CA's file. {said(error)}"
        )
    passing = status in (408, 409, 429) or (status or 0) >= 500
    if isinstance(error, ai.ModelQuotaExceededError | ai.UserError) or (status and not passing):
        return ModelError(f"{name} refused the request. {said(error)}")
    return None


def _root(error: BaseException) -> BaseException:
    while (cause := error.__cause__ or error.__context__) and not isinstance(error, ssl.SSLError):
        error = cause
    return error


def said(error: Exception) -> str:
    """The provider's own words, as one short sentence."""
    body = getattr(error, "body", None)
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    text = " ".join(str(body or str(_root(error)) or error).split())[:400].rstrip(".") + "."
    status = getattr(error, "status_code", None)
    return f"HTTP {status}: {text}" if status else text
