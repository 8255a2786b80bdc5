"""A model at a provider: what is sent to it, and what is learnt from its refusals."""

import re
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ..protocol.chat import (
    Completion,
    Listener,
    ModelMessage,
    Overflow,
    Request,
    ToolCall,
    ToolResult,
    Usage,
)
from . import failures, providers
from .credentials import key_advice
from .failures import Fault
from .transcript import Terms, Transcript
from .wires.wire import Wire

# A longer history costs more than it helps, even where it would fit.
LARGEST_CONTEXT = 200_000
UNKNOWN_CONTEXT = 32_768

_ABOUT_IDS = re.compile(r"(call|use).?id\b.{0,80}(length|pattern|too long)|IDs should be", re.I)
_ABOUT_SIGNATURES = re.compile(r"signature|thinking|encrypted|reasoning", re.I)
_ABOUT_IMAGES = re.compile(r"image|\bvision|multi-?modal", re.I)


class _Manner(Struct, frozen=True):
    """A history is sent in this manner. Often only a refusal shows what a server wants."""

    wire: Wire
    images: bool
    own_ids: bool = True
    refused: list[dict[str, Any]] = []

    def adapted(self, request: Request, error: Fault) -> "_Manner | None":
        if error.status in (None, 401, 403, 429) or failures.overflow(error):
            return None
        refusal = failures.said(error)
        pictured = self.images and any(
            message.images for message in request.messages if isinstance(message, ToolResult)
        )
        if pictured and _ABOUT_IMAGES.search(refusal):
            return replace(self, images=False)
        if wire := self.wire.adapted(refusal):
            return replace(self, wire=wire)
        if self.own_ids and _ABOUT_IDS.search(refusal):
            return replace(self, own_ids=False)
        if error.status not in (400, 422):
            return None
        replies = (message for message in request.messages if isinstance(message, ModelMessage))
        signed = [part.opaque for reply in replies for part in reply.parts if part.opaque]
        if _ABOUT_SIGNATURES.search(refusal) and signed and signed != self.refused:
            return replace(self, refused=signed)
        return replace(self, images=False) if pictured else None


class HostedModel:
    def __init__(self, name: str, credentials: dict[str, str]) -> None:
        self.name = name
        self._closing = AsyncExitStack()
        wire = providers.connect(name, credentials, self._closing)
        self.context_tokens = min(wire.facts.context_tokens or UNKNOWN_CONTEXT, LARGEST_CONTEXT)
        advice = key_advice(name.partition(":")[0], credentials)
        self._peer = failures.Peer(name, wire.facts.address or name, advice)
        self._manner = _Manner(wire, wire.facts.images)

    async def complete(self, request: Request, listener: Listener) -> Completion:
        attempt = partial(self._attempt, request, listener)
        completion = await failures.with_retries(self._peer, attempt, listener)
        if window := completion.window:
            self.context_tokens = min(window, LARGEST_CONTEXT)
            if request.tokens > window:
                raise Overflow(f"{self.name} has read only the end of the request.", window)
        if completion.usage.input_tokens:
            return completion
        # The server reported no token counts. An estimate keeps the token cap working.
        written = (p.arguments if isinstance(p, ToolCall) else p.text for p in completion.parts)
        return replace(
            completion, usage=Usage(request.tokens, sum(map(len, written)) // 3, 0, None)
        )

    async def close(self) -> None:
        await self._closing.aclose()

    async def _attempt(self, request: Request, listener: Listener) -> Completion:
        kept: tuple[_Manner, Transcript | None] = request.memo.get(self, (self._manner, None))
        manner, transcript = kept
        while True:
            terms = Terms(
                self.name,
                manner.wire.encode,
                request.system,
                request.tools,
                manner.wire.facts.binds,
                manner.images,
                manner.own_ids,
                manner.refused,
            )
            if not (transcript and transcript.leads_to(request, terms)):
                transcript = Transcript(terms)
            try:
                completion = await manner.wire.stream(request, transcript.turns(request), listener)
            except Fault as error:
                if not (adapted := manner.adapted(request, error)):
                    raise
                manner = adapted
                listener.restart()
            else:
                request.memo[self] = manner, transcript  # Only what has worked is kept.
                return replace(completion, parts=transcript.sealed(completion.parts))
