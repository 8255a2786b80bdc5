"""Turns a history into the alternating turns that one model takes, and encodes each only once.

Signatures, and the reasoning that they vouch for, go back only to the model that made them. Some
models also bind reasoning to all that came before it, and refuse it once any of that has changed.
So a reply's reasoning is sealed with a digest of what its signature depends on, and is sent for as
long as the seal holds. The seal is in the log, and so holds across a restart.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import blake2b
from itertools import takewhile
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..protocol.chat import (
    Message,
    ModelMessage,
    Part,
    Reasoning,
    Request,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)

PICTURES = "The images from the results above:"
BLIND = "[You cannot see the images in those results. The user can.]"
GO_ON = "Go on."


class Asking(Struct, frozen=True, omit_defaults=True):
    """This holds all that is sent between two replies, in the order of its fields."""

    results: list[ToolResult]
    images: list[str]  # They are kept apart, since not every provider takes one in a result.
    texts: list[str]
    shared: int = 0  # Other tasks' requests begin with this many of the texts.


Turn = Asking | ModelMessage


@dataclass(frozen=True)
class Terms:
    """These decide how a history is sent. A transcript is valid until one of them changes."""

    model: str
    encode: Callable[[Turn], Any]
    system: str
    tools: list[ToolSpec]
    binds: bool
    images: bool
    own_ids: bool  # This is true if the model accepts the call ids that its server made.
    refused: list[dict[str, Any]]  # The provider has refused these signatures.


class Transcript:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._seen: list[Message] = []  # It ends at the last reply, since what follows may grow.
        self._encoded: list[Any] = []
        self._ids: dict[str, str] = {}
        self._digest = blake2b(digest_size=8)
        self._note(self._digest, (terms.system, terms.tools))
        self._whole = self._digest

    def leads_to(self, request: Request, terms: Terms) -> bool:
        return terms == self.terms and request.messages[: len(self._seen)] == self._seen

    def turns(self, request: Request) -> list[Any]:
        """Return the encoded turns. The first and the last are the user's."""
        said: list[UserMessage | ToolResult] = []
        for message in request.messages[len(self._seen) :]:
            if not isinstance(message, ModelMessage):
                said.append(message)
                continue
            self._add(self._asking(said))
            self._add(self._reply(message))
            self._seen += [*said, message]
            said = []
        self._whole = self._digest.copy()
        self._note(self._whole, last := self._asking(said))
        return [*self._encoded, self.terms.encode(last)]

    def sealed(self, parts: list[Part]) -> list[Part]:
        """Seal the reasoning in the reply to the request that `turns` last encoded."""
        return [
            replace(part, opaque=part.opaque | {"seal": _seal(self._whole, part)})
            if isinstance(part, Reasoning) and part.opaque
            else part
            for part in parts
        ]

    def _add(self, turn: Turn) -> None:
        self._note(self._digest, turn)
        self._encoded.append(self.terms.encode(turn))

    def _note(self, digest: blake2b, sent: object) -> None:
        if self.terms.binds:
            digest.update(msgspec.json.encode(sent, order="sorted"))

    def _asking(self, said: list[UserMessage | ToolResult]) -> Asking:
        given = [message for message in said if isinstance(message, ToolResult)]
        images = [uri for result in given for uri in result.images]
        results = [
            ToolResult(ToolCall(_name(r.call), "", self._ids[r.call.id]), r.text, r.failed)
            for r in given
        ]
        texts = [m.text for m in said if isinstance(m, UserMessage) and m.text.strip()]
        if images and not self.terms.images:
            images, texts = [], [BLIND, *texts]
        opening = takewhile(lambda m: isinstance(m, UserMessage) and m.about == "background", said)
        shared = 0 if self._seen else len(list(opening))
        return Asking(results, images, texts if results or texts else [GO_ON], shared)

    def _reply(self, message: ModelMessage) -> ModelMessage:
        own = message.model == self.terms.model
        signed = own and not any(part.opaque in self.terms.refused for part in message.parts)
        # The text is in the seal too, since masking a secret in it voids the signature.
        reasoned = signed and all(
            part.opaque["seal"] == _seal(self._digest, part)
            for part in message.parts
            if isinstance(part, Reasoning) and "seal" in part.opaque
        )
        parts: list[Part] = []
        for part in message.parts:
            opaque = part.opaque if signed else {}
            if isinstance(part, ToolCall):
                sent = part.id if own and self.terms.own_ids else _portable(part.id)
                self._ids[part.id] = sent
                parts.append(ToolCall(_name(part), _sendable(part), sent, opaque=opaque))
            elif isinstance(part, Text) and part.text.strip():
                parts.append(Text(part.text, opaque=opaque))
            elif isinstance(part, Reasoning) and reasoned and "seal" in opaque:
                parts.append(part)
        return ModelMessage(parts)


def _seal(before: blake2b, part: Reasoning) -> str:
    digest = before.copy()
    digest.update(part.text.encode(errors="surrogatepass"))
    return digest.hexdigest()


def _portable(call_id: str) -> str:
    """Nine letters and digits are the one form of id that every provider takes."""
    return blake2b(call_id.encode(), digest_size=5).hexdigest()[:9]


def _name(call: ToolCall) -> str:
    """A model can invent a tool whose name its provider would not take back."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call.tool)[:64]


def _sendable(call: ToolCall) -> str:
    """Providers refuse a history in which a call's arguments are not a JSON object."""
    try:
        if isinstance(msgspec.json.decode(call.arguments), dict):
            return call.arguments
    except (ValueError, RecursionError):
        pass
    try:  # It may only have real line breaks in its strings, and so have been run.
        return msgspec.json.encode({**call.parsed()}).decode()
    except (ValueError, TypeError):
        return msgspec.json.encode({"invalid_json": call.arguments}).decode()
