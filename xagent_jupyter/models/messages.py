"""Between our conversation and pydantic-ai's."""

import json
from typing import Any

from pydantic_ai import messages as ai

from ..protocol.chat import (
    Message,
    ModelMessage,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    UserMessage,
)

_OPAQUE = ("id", "signature", "provider_name", "provider_details")


def to_provider(system: str, messages: list[Message], images: bool) -> list[ai.ModelMessage]:
    result: list[ai.ModelMessage] = []
    asking: list[ai.ModelRequestPart] = []
    for message in messages:
        match message:
            case UserMessage():
                asking.append(ai.UserPromptPart(message.text))
            case ToolResult():
                asking.append(_result(message, images))
            case ModelMessage():
                result += [ai.ModelRequest(asking)] if asking else []
                origin = next((p.opaque for p in message.parts if "provider_name" in p.opaque), {})
                parts = [_part(part) for part in message.parts]
                result.append(ai.ModelResponse(parts, provider_name=origin.get("provider_name")))
                asking = []
    return [*result, ai.ModelRequest(asking, instructions=system)]


def _result(result: ToolResult, images: bool) -> ai.ToolReturnPart:
    content: Any = result.text
    if result.images and images:
        content = [result.text, *map(ai.BinaryContent.from_data_uri, result.images)]
    elif result.images:
        content += "\n[You cannot see images. The user can.]"
    return ai.ToolReturnPart(result.call.tool, content, result.call.id)


def _part(part: Part) -> ai.ModelResponsePart:
    match part:
        case Text():
            return ai.TextPart(part.text, **part.opaque)
        case Reasoning():
            return ai.ThinkingPart(part.text, **part.opaque)
        case ToolCall():
            return ai.ToolCallPart(part.tool, sendable(part.arguments), part.id, **part.opaque)


def sendable(arguments: str) -> str:
    """Providers refuse a history in which a call's arguments are not a JSON object."""
    try:
        if isinstance(json.loads(arguments), dict):
            return arguments
    except ValueError:
        pass
    return json.dumps({"invalid_json": arguments} if arguments else {})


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
