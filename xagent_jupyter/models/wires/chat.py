"""Speaks the Chat Completions format to OpenAI-compatible servers."""

import copy
import re
from typing import Any, Self

import msgspec

from ...protocol.chat import Completion, Listener, ModelMessage, Reasoning, Request, Text, ToolCall
from ..failures import Dropped, broke_off
from ..prices import Prices
from ..transcript import PICTURES, Asking, Turn
from . import ollama
from .addresses import under
from .chat_stream import Assembly, Chunk
from .endpoint import Endpoint, json_object
from .sse import Events
from .wire import Facts

# Some servers insist on one of these. Each is recognized by the words of the refusal.
_DEMANDS = {
    "no usage": r"stream_options|include_usage",
    "signed calls": r"missing a .?thought_signature",
    "reasoning with calls": r"reasoning_content.{0,60}(missing|passed back)|missing .?reasoning_c",
    "no reasoning": r"(?=.*\breasoning(_content|_details)?\b).*(unsupported|not permitted|unknown)",
    "alternating roles": r"must alternate|role 'user' after role 'tool'",
}
# Google documents this signature as the stand-in for a call that another model made.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class ChatWire:
    def __init__(self, vendor: str, model: str, endpoint: Endpoint) -> None:
        self._model, self._endpoint, self._ollama = model, endpoint, vendor == "ollama"
        self._url = under(endpoint.url, "/chat/completions")
        self._prices = Prices(vendor, model, endpoint.address)
        context = ollama.CONTEXT if self._ollama else self._prices.context_tokens
        self.facts = Facts(endpoint.address, context)
        self._demands: frozenset[str] = frozenset()

    def adapted(self, refusal: str) -> Self | None:
        for demand, words in _DEMANDS.items():
            if demand not in self._demands and re.search(words, refusal, re.I):
                wire = copy.copy(self)
                wire._demands |= {demand}
                return wire
        return None

    def encode(self, turn: Turn) -> bytes:
        messages = self._asking(turn) if isinstance(turn, Asking) else [self._assistant(turn)]
        return msgspec.json.encode(messages)[1:-1]

    async def stream(self, request: Request, turns: list[bytes], listener: Listener) -> Completion:
        system = msgspec.json.encode({"role": "system", "content": request.system})
        body = json_object(self._fields(request), [system, *turns])
        reply = Assembly(listener)
        try:
            over = await self._endpoint.post(self._url, body, Events(Chunk, reply.add))
        except Dropped:
            if not reply.finished:
                raise
            over = True
        if not reply.is_whole(over):
            raise broke_off()
        window = None
        if self._ollama or reply.fingerprint == ollama.FINGERPRINT:
            window = await ollama.window(self._model, self._endpoint)
        parts = reply.parts([tool.name for tool in request.tools])
        usage = self._prices.usage(reply.counts(), reply.model, reply.cost())
        return Completion(parts, usage, reply.cut_off, window)

    def _fields(self, request: Request) -> dict[str, Any]:
        fields: dict[str, Any] = {"model": self._model, "stream": True}
        if "no usage" not in self._demands:
            fields["stream_options"] = {"include_usage": True}
        for tool in request.tools:
            spec = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            fields.setdefault("tools", []).append({"type": "function", "function": spec})
        return fields

    def _asking(self, turn: Asking) -> list[dict[str, Any]]:
        messages = [
            {"role": "tool", "tool_call_id": result.call.id, "content": result.text}
            for result in turn.results
        ]
        contents: list[Any] = [*turn.texts]
        urls = [{"type": "image_url", "image_url": {"url": uri}} for uri in turn.images]
        if "alternating roles" in self._demands and (contents or urls):
            messages += [{"role": "assistant", "content": "Noted."}] if messages else []
            text = "\n\n".join([*([PICTURES] if urls else []), *contents])
            contents = [[{"type": "text", "text": text}, *urls] if urls else text]
        elif urls:
            contents.insert(0, [{"type": "text", "text": PICTURES}, *urls])
        return [*messages, *({"role": "user", "content": content} for content in contents)]

    def _assistant(self, turn: ModelMessage) -> dict[str, Any]:
        message: dict[str, Any] = {"role": "assistant", "content": ""}
        for part in turn.parts:
            if isinstance(part, ToolCall):
                function = {"name": part.tool, "arguments": part.arguments}
                call = {"id": part.id, "type": "function", "function": function}
                call |= {"extra_content": _UNSIGNED} if "signed calls" in self._demands else {}
                message.setdefault("tool_calls", []).append(call | part.opaque)
            elif isinstance(part, Text):
                message["content"] += part.text
            elif isinstance(part, Reasoning) and "no reasoning" not in self._demands:
                if name := part.opaque.get("field"):
                    message[name] = part.text
                if details := part.opaque.get("details"):
                    message["reasoning_details"] = details
        if "reasoning with calls" in self._demands:
            message.setdefault("reasoning_content", " ")
        return message
