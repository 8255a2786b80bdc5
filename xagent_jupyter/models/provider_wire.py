"""Any provider's own format, through pydantic-ai."""

from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from ..protocol.chat import Completion, Listener, Request
from . import messages
from .failures import STALL_SECONDS


class ProviderWire:
    def __init__(self, name: str, model: Model) -> None:
        self._name, self._model = name, model

    async def stream(self, request: Request, listener: Listener, images: bool) -> Completion:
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
        # For a Chat stream, pydantic-ai supplies the finish reason that is missing.
        supplied = isinstance(self._model, OpenAIChatModel) and not response.usage.output_tokens
        stated = (response.provider_details or {}).get("finish_reason")
        if not (stated or (response.finish_reason and not supplied)):
            raise ModelAPIError(self._name, "The reply broke off before its end")
        cut_off = response.finish_reason in ("length", "content_filter", "error")
        return Completion(messages.from_provider(response), messages.usage(response), cut_off)


def _relay(event: ai.ModelResponseStreamEvent, listener: Listener) -> None:
    match getattr(event, "delta", None) or (isinstance(event, ai.PartStartEvent) and event.part):
        case ai.TextPartDelta(content_delta=text) | ai.TextPart(content=text):
            listener.text(text)
        case ai.ThinkingPartDelta(content_delta=str(text)) | ai.ThinkingPart(content=text):
            listener.reasoning(text)
        case ai.ToolCallPartDelta(args_delta=str(text)) | ai.ToolCallPart(args=str(text)):
            listener.code(text)
