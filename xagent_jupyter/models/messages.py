"""Between our conversation and pydantic-ai's."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
from pydantic_ai import messages as ai

from ..protocol.chat import (
    Message,
    ModelMessage,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    Usage,
    UserMessage,
)

BLIND = "[You cannot see the images in those results. The user can.]"
_OPAQUE = ("id", "signature", "provider_name", "provider_details")


def to_provider(system: str, messages: list[Message], images: bool) -> list[ai.ModelMessage]:
    result: list[ai.ModelMessage] = []
    asking: list[ai.ModelRequestPart] = []
    for message in with_images_apart(messages, images):
        match message:
            case UserMessage():
                asking.append(ai.UserPromptPart(message.text))
            case Images():
                pictures = map(ai.BinaryContent.from_data_uri, message.uris)
                asking.append(ai.UserPromptPart([message.text, *pictures]))
            case ToolResult():
                asking.append(ai.ToolReturnPart(message.call.tool, message.text, message.call.id))
            case ModelMessage():
                result += [ai.ModelRequest(asking)] if asking else []
                origin = next((p.opaque for p in message.parts if "provider_name" in p.opaque), {})
                parts = [_part(part) for part in message.parts]
                result.append(ai.ModelResponse(parts, provider_name=origin.get("provider_name")))
                asking = []
    return [*result, ai.ModelRequest(asking, instructions=system)]


@dataclass
class Images:
    uris: list[str]
    text = "The images from the results above:"


def with_images_apart(messages: Iterable[Message], seen: bool) -> Iterator[Message | Images]:
    """Not every provider takes an image in a result, so they follow the results of their reply."""
    uris: list[str] = []
    for message in (*messages, None):
        if uris and not isinstance(message, ToolResult):
            yield Images(uris) if seen else UserMessage(BLIND, typed=False)
            uris = []
        if isinstance(message, ToolResult):
            uris += message.images
        if message:
            yield message


def _part(part: Part) -> ai.ModelResponsePart:
    match part:
        case Text():
            return ai.TextPart(part.text, **_theirs(part))
        case Reasoning():
            return ai.ThinkingPart(part.text, **_theirs(part))
        case ToolCall():
            return ai.ToolCallPart(part.tool, sendable(part.arguments), part.id, **_theirs(part))


def _theirs(part: Part) -> dict[str, Any]:
    return {name: part.opaque[name] for name in _OPAQUE if name in part.opaque}


def sendable(arguments: str) -> str:
    """Providers refuse a history in which a call's arguments are not a JSON object."""
    try:
        if isinstance(msgspec.json.decode(arguments), dict):
            return arguments
    except ValueError:
        pass
    try:  # It may only have real line breaks in its strings, and so have been run.
        return json.dumps({**ToolCall("", arguments).parsed()})
    except (ValueError, TypeError):
        return json.dumps({"invalid_json": arguments})


def from_provider(response: ai.ModelResponse) -> list[Part]:
    parts: list[Part] = []
    for part in response.parts:
        opaque = {name: value for name in _OPAQUE if (value := getattr(part, name, None))}
        match part:
            case ai.TextPart() if part.content:
                parts.append(Text(part.content, opaque=opaque))
            case ai.ThinkingPart():
                parts.append(Reasoning(part.content, opaque=opaque))
            case ai.ToolCallPart():
                arguments = part.args if isinstance(part.args, str) else json.dumps(part.args or {})
                parts.append(ToolCall(part.tool_name, arguments, part.tool_call_id, opaque=opaque))
    return parts


def usage(response: ai.ModelResponse) -> Usage:
    counts, cost = response.usage, None
    try:
        if counts.input_tokens:
            cost = float(response.cost().total_price)
    except LookupError:
        pass
    return Usage(counts.input_tokens, counts.output_tokens, counts.cache_read_tokens, cost)
