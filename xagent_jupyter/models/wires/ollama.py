"""Ollama drops the start of a request that is too long for it, and answers as if it had not."""

import msgspec

from ..failures import Fault
from .endpoint import Endpoint

FINGERPRINT = "fp_ollama"  # Every chunk has this, so Ollama is known under `openai-chat:` too.
CONTEXT = 4_096  # This is Ollama's smallest default, whatever the model could do.


class _Loaded(msgspec.Struct):
    name: str
    context_length: int


class _Listing(msgspec.Struct):
    models: list[_Loaded]


async def window(model: str, endpoint: Endpoint) -> int | None:
    """Return the loaded model's context size. A hosted Ollama or a gateway does not report it."""
    base = endpoint.url.raw_path.rstrip("/").removesuffix("/v1")
    url = endpoint.url.with_path(f"{base}/api/ps", encoded=True, keep_query=True)
    try:
        loaded = msgspec.json.decode(await endpoint.get(url, 5), type=_Listing).models
    except (Fault, ValueError):
        return None
    names = model.lower(), f"{model.lower()}:latest"
    return next((m.context_length for m in loaded if m.name.lower() in names), None)
