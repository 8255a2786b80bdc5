"""Chat Completions for OpenAI-compatible servers.

pydantic-ai makes the client, and prices the reply. The request and the stream are handled here,
because these servers bend the format, and because the SDK's walk over the whole history would be
most of the time between two requests.
"""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx2
import msgspec
import openai
from pydantic_ai import messages as ai
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.usage import RequestUsage

from ..protocol.chat import (
    Completion,
    Listener,
    ModelMessage,
    Reasoning,
    Request,
    Text,
    ToolCall,
    ToolResult,
)
from . import messages
from .chat_stream import Assembly, Chunk
from .failures import STALL_SECONDS

_decode = msgspec.json.Decoder(Chunk, strict=False).decode
_CUT_OFF = ("length", "max_tokens", "model_length", "content_filter", "error", "abort")


class ChatWire:
    def __init__(self, name: str, model: OpenAIChatModel) -> None:
        self._name, self._model = name, model
        self._client = model.client.with_options(max_retries=0, timeout=STALL_SECONDS)
        self._options = {"stream": True, "stream_options": {"include_usage": True}}

    async def stream(self, request: Request, listener: Listener, images: bool) -> Completion:
        assembly = Assembly(listener)
        try:
            response = await self._post(request, images)
            try:
                ended = await self._read(response, assembly)
            finally:
                await response.aclose()
        except openai.APIStatusError as error:
            if "stream_options" in str(error.body) and self._options.pop("stream_options", None):
                return await self.stream(request, listener, images)
            headers = error.response.headers
            raise ModelHTTPError(
                error.status_code, self._name, error.body, headers=headers
            ) from error
        except (openai.APIError, httpx2.HTTPError) as error:
            if not assembly.finish_reason:
                raise ModelAPIError(self._name, "The connection failed") from error
            ended = True
        if not (ended or assembly.finish_reason):
            raise ModelAPIError(self._name, "The reply broke off before its end")
        cut_off = assembly.finish_reason in _CUT_OFF
        return Completion(
            assembly.parts(self._name), messages.usage(self._priced(assembly)), cut_off
        )

    async def _post(self, request: Request, images: bool) -> httpx2.Response:
        body = {"model": self._model.model_name, "messages": [*self._messages(request, images)]}
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": t.name,
                        "description": t.description,
                        "parameters": t.schema,
                    },
                }
                for t in request.tools
            ]
        return await self._client.post(
            "/chat/completions",
            content=msgspec.json.encode(body | self._options),
            cast_to=httpx2.Response,
            stream=True,
        )

    async def _read(self, response: httpx2.Response, assembly: Assembly) -> bool:
        """Whether the server said that the reply was over."""
        if "application/json" in response.headers.get("content-type", ""):
            whole = await response.aread()
            if not whole.lstrip().startswith(b"data:"):
                assembly.add(self._chunk(whole))
                return True
        rest, pieces = b"", response.aiter_bytes()
        # Not by lines of text, which would also break at separators inside a JSON string.
        async for data in pieces:
            *lines, rest = (rest + data).split(b"\n")
            if self._take(lines, assembly):
                # Reading to the end lets the connection be used again, if the server ends it.
                with suppress(TimeoutError, httpx2.HTTPError):
                    async with asyncio.timeout(0.1):
                        await anext(pieces, None)
                return True
        return self._take([rest], assembly)

    def _take(self, lines: list[bytes], assembly: Assembly) -> bool:
        for line in lines:
            if line.startswith(b"data:") and (data := line[5:].strip()):
                if data == b"[DONE]":
                    return True
                assembly.add(self._chunk(data))
        return False

    def _chunk(self, data: bytes) -> Chunk:
        try:
            try:
                chunk: Chunk = _decode(data)
            except msgspec.DecodeError:  # A chunk can end in the middle of a surrogate pair.
                chunk = msgspec.convert(json.loads(data), Chunk, strict=False)
        except ValueError:
            raise ModelAPIError(self._name, f"Not a chat reply: {data[:100]!r}") from None
        if chunk.error:
            raise ModelAPIError(self._name, "The reply failed", body=chunk.error)
        return chunk

    def _messages(self, request: Request, images: bool) -> Iterator[dict[str, Any]]:
        yield {"role": "system", "content": request.system}
        for message in messages.with_images_apart(request.messages, images):
            if isinstance(message, ToolResult):
                yield {"role": "tool", "tool_call_id": message.call.id, "content": message.text}
            elif isinstance(message, ModelMessage):
                yield self._assistant(message)
            elif isinstance(message, messages.Images):
                urls = ({"type": "image_url", "image_url": {"url": uri}} for uri in message.uris)
                yield {"role": "user", "content": [{"type": "text", "text": message.text}, *urls]}
            else:
                yield {"role": "user", "content": message.text}

    def _assistant(self, message: ModelMessage) -> dict[str, Any]:
        result: dict[str, Any] = {"role": "assistant", "content": ""}
        for part in message.parts:
            ours = part.opaque.get("source") == self._name
            if isinstance(part, ToolCall):
                function = {"name": part.tool, "arguments": messages.sendable(part.arguments)}
                call = {"id": part.id, "type": "function", "function": function}
                call |= {"extra_content": part.opaque["extra_content"]} if ours else {}
                result.setdefault("tool_calls", []).append(call)
            elif isinstance(part, Text):
                result["content"] += part.text
            elif isinstance(part, Reasoning) and ours:
                result[part.opaque["field"]] = part.text
        return result

    def _priced(self, assembly: Assembly) -> ai.ModelResponse:
        counts = assembly.usage
        usage = RequestUsage(
            input_tokens=counts.get("prompt_tokens") or 0,
            output_tokens=counts.get("completion_tokens") or 0,
            cache_read_tokens=(counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        )
        return ai.ModelResponse(
            [],
            usage=usage,
            model_name=assembly.model or self._model.model_name,
            provider_name=self._model.system,
            provider_url=self._model.base_url,
        )
