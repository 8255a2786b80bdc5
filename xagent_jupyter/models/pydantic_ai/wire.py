"""Speaks Responses, Gemini, Bedrock and the vendors' dialects, through pydantic-ai."""

import copy
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from pydantic import ValidationError
from pydantic_ai import exceptions as errors
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from ...protocol.chat import Completion, Listener, Part, Reasoning, Request, Text, ToolCall, Usage
from .. import failures
from ..prices import Counts
from ..transcript import PICTURES, Asking, Turn
from ..wires.wire import Facts

_OPAQUE = ("id", "signature", "provider_name", "provider_details")
_MEANINGS: list[tuple[Any, int]] = [
    (errors.ModelContextWindowExceededError, 413),
    (errors.ModelAuthenticationError, 401),
    (errors.ModelNotFoundError, 404),
    (errors.ModelQuotaExceededError | errors.ModelRequestRejectedError, 400),
    (errors.UserError | errors.ContentFilterError, 400),
]


class LibraryWire:
    """`settings` are added to our defaults. `chat` is true for a Chat Completions model."""

    def __init__(self, model: Model, settings: ModelSettings, chat: bool = False) -> None:
        self._model, self._chat = model, chat
        self._settings = ModelSettings(cache=True, thinking_summary=True) | settings
        images = model.profile.get("supports_image_input", True)
        binds = bool(model.profile.get("anthropic_binds_thinking_blocks"))
        self.facts = Facts(model.base_url or "", model.context_window, images, binds)

    def adapted(self, refusal: str) -> Self | None:
        # OpenAI gives summaries only to organizations that it has verified.
        if "summar" not in refusal or "thinking_summary" not in self._settings:
            return None
        wire = copy.copy(self)
        wire._settings = self._settings.copy()
        del wire._settings["thinking_summary"]
        return wire

    def encode(self, turn: Turn) -> ai.ModelMessage:
        if isinstance(turn, Asking):
            return ai.ModelRequest(_asking(turn))
        # Responses refuses an item's id when the reasoning that led to the item is not there.
        reasoned = any(isinstance(part, Reasoning) for part in turn.parts)
        parts = [_part(part, _OPAQUE if reasoned else _OPAQUE[1:]) for part in turn.parts]
        maker = next((part.provider_name for part in parts if part.provider_name), None)
        name = self._model.model_name if maker else None
        return ai.ModelResponse(parts, model_name=name, provider_name=maker)

    async def stream(self, request: Request, turns: list[Any], listener: Listener) -> Completion:
        tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.schema,
                strict=False,
            )
            for tool in request.tools
        ]
        try:
            async with model_request_stream(
                self._model,
                [*turns[:-1], replace(turns[-1], instructions=request.system)],
                model_settings=self._settings,
                model_request_parameters=ModelRequestParameters(function_tools=tools),
            ) as stream:
                async for event in stream:
                    _relay(event, listener)
                response = stream.get()
        except ValidationError as error:
            raise failures.in_stream(str(error)) from error
        except (errors.AgentRunError, errors.UserError) as error:
            raise _fault(error) from error
        # For a Chat stream, pydantic-ai supplies the finish reason that is missing.
        supplied = self._chat and not response.usage.output_tokens
        stated = (response.provider_details or {}).get("finish_reason")
        if not (stated or (response.finish_reason and not supplied)):
            raise failures.broke_off()
        if response.finish_reason == "error":
            raise failures.in_stream(f"The reply ended with {stated}")
        # OTHER is Gemini's word for a stop that it does not explain.
        cut_off = response.finish_reason in ("length", "content_filter") or stated == "OTHER"
        return Completion(_parts(response), _usage(response), cut_off)


def _fault(error: Exception) -> failures.Fault:
    body, status, wait = (getattr(error, n, None) for n in ("body", "status_code", "retry_after"))
    means = next((means for kind, means in _MEANINGS if isinstance(error, kind)), None)
    if status in (401, 403, 404, 413):
        means = status
    return failures.Fault(body=body, status=status, means=means, wait=wait)


def _usage(response: ai.ModelResponse) -> Usage:
    counts, cost = response.usage, response.usage.cost
    if cost is None and counts.input_tokens:
        with suppress(LookupError, ValueError):  # There may be no price, or the counts may be off.
            cost = response.cost().total_price
    tokens = Counts(counts.input_tokens, counts.output_tokens, counts.cache_read_tokens)
    return tokens.at(None if cost is None else float(cost))


def _asking(turn: Asking) -> list[ai.ModelRequestPart]:
    parts: list[ai.ModelRequestPart] = [
        ai.ToolReturnPart(result.call.tool, result.text, result.call.id) for result in turn.results
    ]
    if turn.images:
        parts.append(
            ai.UserPromptPart([PICTURES, *map(ai.BinaryContent.from_data_uri, turn.images)])
        )
    for number, text in enumerate(turn.texts, 1):
        # The next cell's first request is the same up to here.
        parts.append(ai.UserPromptPart([text, ai.CachePoint()] if number == turn.shared else text))
    return parts


def _part(part: Part, names: tuple[str, ...]) -> ai.TextPart | ai.ThinkingPart | ai.ToolCallPart:
    theirs = {name: part.opaque[name] for name in names if name in part.opaque}
    match part:
        case Text():
            return ai.TextPart(part.text, **theirs)
        case Reasoning():
            return ai.ThinkingPart(part.text, **theirs)
        case ToolCall():
            return ai.ToolCallPart(part.tool, part.arguments, part.id, **theirs)


def _parts(response: ai.ModelResponse) -> list[Part]:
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


def _relay(event: ai.ModelResponseStreamEvent, listener: Listener) -> None:
    match getattr(event, "delta", None) or (isinstance(event, ai.PartStartEvent) and event.part):
        case ai.TextPartDelta(content_delta=text) | ai.TextPart(content=text):
            listener.text(text)
        case ai.ThinkingPartDelta(content_delta=str(text)) | ai.ThinkingPart(content=text):
            listener.reasoning(text)
        case ai.ToolCallPartDelta(args_delta=str(text)) | ai.ToolCallPart(args=str(text)):
            listener.code(text)
