"""Any model that pydantic-ai can reach."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_ai.exceptions import ModelHTTPError, UserError
from pydantic_ai.models import infer_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers import Provider, infer_provider_class

from ..protocol.chat import Completion, Listener, ModelError, Request, ToolResult
from . import failures
from .chat_wire import ChatWire
from .credentials import variables
from .provider_wire import ProviderWire

# A longer history costs more than it helps, even where it would fit.
LARGEST_CONTEXT = 200_000
UNKNOWN_CONTEXT = 32_768
OLLAMA_CONTEXT = 4_096  # Its default, whatever the model could do. It cuts the rest silently.
_COMPATIBLE = ("openai-chat", "ollama", "vllm")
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
            model = infer_model(name, lambda _: provider_class(name)(**credentials))
        except UserError as error:
            missing = [v for arg, v in variables(provider).items() if arg not in credentials]
            missing = [variable for variable in missing if variable in str(error)]
            fix = f"Set {missing[0]} for the server, or with %env." if missing else str(error)
            raise ModelError(f"{name} is not set up. {fix}") from error
        known = OLLAMA_CONTEXT if provider == "ollama" else model.context_window
        self.context_tokens = min(known or UNKNOWN_CONTEXT, LARGEST_CONTEXT)
        self._wire: ChatWire | ProviderWire = ProviderWire(name, model)
        if provider in _COMPATIBLE and isinstance(model, OpenAIChatModel):
            self._wire = ChatWire(name, model)
        self._sees_images = model.profile.get("supports_image_input", True)

    async def complete(self, request: Request, listener: Listener) -> Completion:
        attempt = partial(self._attempt, request, listener)
        return await failures.with_retries(self.name, attempt, listener)

    async def _attempt(self, request: Request, listener: Listener) -> Completion:
        try:
            return await self._wire.stream(request, listener, self._sees_images)
        except ModelHTTPError as error:
            # Behind a compatible server, a refusal is the only sign that a model is text-only.
            sent = any(isinstance(m, ToolResult) and m.images for m in request.messages)
            blames_them = bool(_ABOUT_IMAGES.search(failures.said(error)))
            if not (
                sent and self._sees_images and (blames_them or error.status_code in (400, 422))
            ):
                raise
        completion = await self._wire.stream(request, listener, images=False)
        self._sees_images = not blames_them
        return completion
