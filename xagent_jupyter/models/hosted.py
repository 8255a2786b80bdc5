"""Any model that pydantic-ai can reach."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError, UserError
from pydantic_ai.models import ModelRequestParameters, infer_model
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from ..protocol.chat import Completion, Listener, ModelError, Request, ToolResult, Usage
from . import failures, messages
from .credentials import variables

# A longer history costs more than it helps, even where it would fit.
LARGEST_CONTEXT = 200_000
UNKNOWN_CONTEXT = 32_768
OLLAMA_CONTEXT = 4_096  # Its default, whatever the model could do. It cuts the rest silently.
STALL_SECONDS = 300
_ABOUT_IMAGES = re.compile(r"image|vision|multi-?modal", re.I)


def provider_class(name: str) -> Callable[..., Provider[Any]]:
    provider = name.partition(":")[0]
    try:
        return infer_provider_class(provider)
    except ValueError:
        raise ModelError(f"Unknown model {name!r}: there is no provider {provider!r}.") from None
    except ImportError:
        raise ModelError(
            f"{name} needs a package that is missing: pip install 'pydantic-ai-slim[{provider}]'"
        ) from None


class HostedModel:
    def __init__(self, name: str, credentials: dict[str, str]) -> None:
        self.name = name
        provider = name.partition(":")[0]
        try:
            self._model = infer_model(name, lambda _: provider_class(name)(**credentials))
        except UserError as error:
            missing = [v for arg, v in variables(provider).items() if arg not in credentials]
            missing = [variable for variable in missing if variable in str(error)]
            fix = f"Set {missing[0]} for the server, or with %env." if missing else str(error)
            raise ModelError(f"{name} is not set up. {fix}") from error
        known = OLLAMA_CONTEXT if provider == "ollama" else self._model.context_window
        self.context_tokens = min(known or UNKNOWN_CONTEXT, LARGEST_CONTEXT)
        self._sees_images = self._model.profile.get("supports_image_input", True)

    async def complete(self, request: Request, listener: Listener) -> Completion:
        attempt = partial(self._attempt, request, listener)
        return await failures.with_retries(self.name, attempt, listener)

    async def _attempt(self, request: Request, listener: Listener) -> Completion:
        try:
            return await self._stream(request, listener, self._sees_images)
        except ModelHTTPError as error:
            # Behind a compatible server, a refusal is the only sign that a model is text-only.
            sent = any(isinstance(m, ToolResult) and m.images for m in request.messages)
            blames_them = bool(_ABOUT_IMAGES.search(failures.said(error)))
            if not (
                sent and self._sees_images and (blames_them or error.status_code in (400, 422))
            ):
                raise
        completion = await self._stream(request, listener, images=False)
        self._sees_images = not blames_them
        return completion

    async def _stream(self, request: Request, listener: Listener, images: bool) -> Completion:
        tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.schema,
                strict=False,
            )
            for tool in request.tools
        ]
        async with model_request_stream(
            self._model,
            messages.to_provider(request.system, request.messages, images),
            # The SDKs' own retries would be invisible on the card.
            model_settings=ModelSettings(max_retries=0, cache=True, timeout=STALL_SECONDS),
            model_request_parameters=ModelRequestParameters(function_tools=tools),
        ) as stream:
            async for event in stream:
                _relay(event, listener)
            response = stream.get()
        ended = (response.provider_details or {}).get(
            "finish_reason"
        ) or response.usage.output_tokens
        if not ended:
            raise ModelAPIError(self.name, "The reply broke off before its end")
        cut_off = response.finish_reason in ("length", "content_filter", "error")
        return Completion(messages.from_provider(response), _usage(response), cut_off)


def _relay(event: ai.ModelResponseStreamEvent, listener: Listener) -> None:
    match getattr(event, "delta", None) or (isinstance(event, ai.PartStartEvent) and event.part):
        case ai.TextPartDelta(content_delta=text) | ai.TextPart(content=text):
            listener.text(text)
        case ai.ThinkingPartDelta(content_delta=str(text)) | ai.ThinkingPart(content=text):
            listener.reasoning(text)
        case ai.ToolCallPartDelta(args_delta=str(text)) | ai.ToolCallPart(args=str(text)):
            listener.code(text)


def _usage(response: ai.ModelResponse) -> Usage:
    usage, cost = response.usage, None
    try:
        if usage.input_tokens:
            cost = float(response.cost().total_price)
    except LookupError:
        pass
    return Usage(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, cost)
