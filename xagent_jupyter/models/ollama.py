"""Ollama drops the start of a request that is too long for it, and answers as if it had not."""

import httpx2
import msgspec
import openai
from pydantic_ai.models.openai import OpenAIChatModel

FINGERPRINT = "fp_ollama"  # In every chunk, so it is known under `openai-chat:` too.


class _Loaded(msgspec.Struct):
    name: str
    context_length: int


class _Listing(msgspec.Struct):
    models: list[_Loaded]


async def window(model: OpenAIChatModel) -> int | None:
    """The context that the model is loaded with. A hosted Ollama, or a gateway, does not say."""
    address = str(model.base_url).rstrip("/").removesuffix("/v1") + "/api/ps"
    try:
        answer = await model.client.get(
            address, cast_to=httpx2.Response, options={"max_retries": 0, "timeout": 5}
        )
        loaded = msgspec.json.decode(answer.content, type=_Listing).models
    except (openai.APIError, ValueError):
        return None
    name = model.model_name.lower()
    return next(
        (m.context_length for m in loaded if m.name.lower() in (name, f"{name}:latest")), None
    )
