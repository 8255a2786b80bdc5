"""Speaks Anthropic's Messages format. pydantic-ai's profiles say what each model can do."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct
from pydantic_ai.profiles.anthropic import anthropic_model_profile

from ...protocol.chat import Completion, Listener, Part, Reasoning, Request, Text, ToolCall
from .. import failures
from ..prices import Counts, Prices
from ..transcript import PICTURES, Asking, Turn
from . import sse
from .addresses import under
from .endpoint import Endpoint, json_object
from .wire import Facts

UNKNOWN_OUTPUT = 16_384  # The format needs a limit in tokens, even for an unknown model.
OLD_OUTPUT = 4_096
_CACHE = {"cache_control": {"type": "ephemeral"}}
_CACHED_END = b"," + msgspec.json.encode(_CACHE)[1:] + b"]}"
_WHOLE = ("end_turn", "tool_use", "stop_sequence")


class AnthropicWire:
    def __init__(self, model: str, endpoint: Endpoint) -> None:
        self._endpoint, self._url = endpoint, under(endpoint.url, "/v1/messages")
        self._prices = Prices("anthropic", model, endpoint.address)
        # A gateway may want a prefix, as in us.anthropic.claude-haiku-4-5.
        profile: Any = anthropic_model_profile(model[max(model.find("claude-"), 0) :])
        binds = bool(profile.get("anthropic_binds_thinking_blocks"))
        self.facts = Facts(endpoint.address, self._prices.context_tokens, binds=binds)
        old = profile.get("anthropic_rejects_max_tokens_beyond_context_window")
        limit = OLD_OUTPUT if old else profile.get("anthropic_max_output_tokens") or UNKNOWN_OUTPUT
        self._fixed = {"model": model, "max_tokens": limit, "stream": True}
        if profile.get("thinking_enabled_by_default"):  # By default its reasoning would be hidden.
            self._fixed["thinking"] = {"type": "adaptive", "display": "summarized"}

    def encode(self, turn: Turn) -> bytes:
        if isinstance(turn, Asking):
            return msgspec.json.encode({"role": "user", "content": _asking(turn)})
        return msgspec.json.encode({"role": "assistant", "content": [*map(_block, turn.parts)]})

    async def stream(self, request: Request, turns: list[bytes], listener: Listener) -> Completion:
        fields = self._fixed | {"system": [_text(request.system) | _CACHE]}
        if request.tools:
            fields["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
                for tool in request.tools
            ]
        # The cache is written at the end, and read where the last request ended. That place is
        # marked too, since the provider looks back only 20 blocks from a mark.
        for place in (-1, -3)[: min(len(turns), 2)]:
            turns[place] = turns[place].removesuffix(b"}]}") + _CACHED_END
        reply = _Assembly(listener)
        events = sse.Events(_Event, reply.add)
        try:
            await self._endpoint.post(self._url, json_object(fields, turns), events)
        except failures.Dropped:
            if not reply.stop_reason:
                raise
        if not reply.stop_reason:
            raise failures.broke_off()
        usage = self._prices.usage(reply.counts(), reply.model)
        return Completion(reply.parts(), usage, reply.stop_reason not in _WHOLE)

    def adapted(self, refusal: str) -> None:
        return None


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _asking(turn: Asking) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = [
        {"type": "tool_result", "tool_use_id": r.call.id, "content": r.text, "is_error": r.failed}
        for r in turn.results
    ]
    blocks += [_text(PICTURES)] if turn.images else []
    for uri in turn.images:
        kind, _, data = uri.removeprefix("data:").partition(";base64,")
        source = {"type": "base64", "media_type": kind, "data": data}
        blocks.append({"type": "image", "source": source})
    texts = list(map(_text, turn.texts))
    if 0 < turn.shared < len(texts):  # The next cell's first request is the same up to here.
        texts[turn.shared - 1] |= _CACHE
    return [*blocks, *texts]


def _block(part: Part) -> dict[str, Any]:
    match part:
        case Text():
            return _text(part.text)
        case ToolCall():
            arguments = msgspec.Raw(part.arguments)
            return {"type": "tool_use", "id": part.id, "name": part.tool, "input": arguments}
        case Reasoning(opaque={"redacted": data}):
            return {"type": "redacted_thinking", "data": data}
        case Reasoning():
            signature = part.opaque["signature"]
            return {"type": "thinking", "thinking": part.text, "signature": signature}


class _Piece(Struct):
    """A piece either starts a block or continues one."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    partial_json: str | None = None
    signature: str | None = None
    data: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    stop_reason: str | None = None


class _Message(Struct):
    model: str | None = None
    usage: dict[str, Any] | None = None


class _Event(Struct):
    type: str = ""
    index: int = 0
    delta: _Piece | None = None
    content_block: _Piece | None = None
    message: _Message | str | None = None
    usage: dict[str, Any] | None = None
    error: Any = None


@dataclass
class _Block:
    start: _Piece
    pieces: list[str] = field(default_factory=list)
    signature: str = ""


@dataclass
class _Assembly:
    listener: Listener
    stop_reason: str | None = None
    model: str | None = None
    _usage: dict[str, Any] = field(default_factory=dict)
    _blocks: dict[int, _Block] = field(default_factory=dict)

    def add(self, event: _Event) -> bool:
        if event.type == "content_block_delta" and event.delta and event.index in self._blocks:
            self._extend(self._blocks[event.index], event.delta)
        elif event.content_block:
            block = self._blocks[event.index] = _Block(event.content_block)
            self._extend(block, event.content_block)
        elif event.error:
            raise failures.in_stream(event.error)
        elif isinstance(event.message, _Message):
            self.model, self._usage = event.message.model, event.message.usage or {}
        elif event.type == "message_delta":
            self._usage |= {name: count for name, count in (event.usage or {}).items() if count}
            self.stop_reason = (event.delta and event.delta.stop_reason) or self.stop_reason
        return event.type == "message_stop"

    def _extend(self, block: _Block, piece: _Piece) -> None:
        if text := piece.text:
            self.listener.text(text)
        elif text := piece.thinking:
            self.listener.reasoning(text)
        elif text := piece.partial_json:
            self.listener.code(text)
        block.pieces.append(text or "")
        block.signature += piece.signature or ""

    def parts(self) -> list[Part]:
        parts: list[Part] = []
        for block in self._blocks.values():
            start, text = block.start, sse.joined(block.pieces)
            if start.type == "text" and text:
                parts.append(Text(text))
            elif start.type == "thinking":
                parts.append(Reasoning(text, opaque={"signature": block.signature}))
            elif start.type == "redacted_thinking":
                parts.append(Reasoning("", opaque={"redacted": start.data}))
            elif start.type == "tool_use":
                arguments = text or msgspec.json.encode(start.input or {}).decode()
                parts.append(ToolCall(start.name or "unnamed", arguments, start.id or ""))
        return parts

    def counts(self) -> Counts:
        fresh, read, written, output = (
            self._usage.get(f"{kind}_tokens") or 0
            for kind in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        return Counts(fresh + read + written, output, read, written)
