"""Chooses the wire that speaks to a model, from its name and credentials.

pydantic-ai and each SDK take a second or so to import. So only what a model needs is imported, and
never on the loop.
"""

import os
from contextlib import AsyncExitStack

from ..protocol.chat import ModelError
from .credentials import custom_headers, is_elsewhere, variables
from .wires.wire import Wire

# Our own wires speak to these providers, at these addresses unless another is set.
_HOMES = {
    "anthropic": "https://api.anthropic.com",
    "openai-chat": "https://api.openai.com/v1",
    "ollama": "http://localhost:11434",
    "vllm": "",
}
_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


def check(name: str) -> None:
    """Refuse a provider that does not exist, or is not installed."""
    if name.partition(":")[0] not in _HOMES:
        from .pydantic_ai.setup import provider_class

        provider_class(name)


def connect(name: str, credentials: dict[str, str], closing: AsyncExitStack) -> Wire:
    provider, _, model = name.partition(":")
    check(name)
    try:
        if not ((key := credentials.get("api_key", "")).isascii() and key.isprintable()):
            variable = variables(provider)["api_key"]
            raise ValueError(f"{variable} has a line break, or a character that is not ASCII.")
        if provider in _HOMES:
            return _own_wire(provider, model, credentials, closing)
        from .pydantic_ai import setup as library

        return library.connect(name, credentials, closing)
    except OSError as error:
        raise ModelError(
            f"{name} is not set up. Check that SSL_CERT_FILE names a file of certificates. {error}"
        ) from error
    except Exception as error:  # Each SDK has errors of its own for settings that it cannot use.
        raise ModelError(f"{name} is not set up. {_fix(provider, credentials, error)}") from error


def _own_wire(provider: str, model: str, given: dict[str, str], closing: AsyncExitStack) -> Wire:
    from .wires.addresses import parsed, under
    from .wires.endpoint import Endpoint

    address = given.get("base_url", _HOMES[provider])
    if not address:
        raise LookupError(variables(provider)["base_url"])
    keyless = provider != "anthropic" and address.rstrip("/") != _HOMES["openai-chat"]
    if not (keyless or "api_key" in given):
        raise LookupError(variables(provider)["api_key"])
    url = parsed(address)
    if provider == "ollama" and not url.path.strip("/"):  # Its own clients take it with no path.
        url = under(url, "/v1")
    endpoint = Endpoint(url, _headers(provider, given))
    closing.push_async_callback(endpoint.close)
    if provider == "anthropic":
        from .wires.anthropic import AnthropicWire

        return AnthropicWire(model, endpoint)
    from .wires.chat import ChatWire

    return ChatWire(provider.removesuffix("-chat"), model, endpoint)


def _headers(provider: str, given: dict[str, str]) -> dict[str, str]:
    """Return the headers that the provider's SDK would send, from the same variables."""
    key = given.get("api_key", "not-set")  # Some servers that check no key still want one.
    headers = {"Authorization": f"Bearer {key}"}
    if provider == "anthropic":
        headers["anthropic-version"] = "2026-10-21"  # Our wire is written for this version.
    if is_elsewhere(provider, given):
        return headers
    if provider == "openai-chat":
        headers |= {h: v.strip() for h, name in _ACCOUNT.items() if (v := os.environ.get(name))}
    return headers | custom_headers(provider.removesuffix("-chat"))


def _fix(provider: str, credentials: dict[str, str], error: Exception) -> str:
    """A library's advice is for a programmer, so only the variable that it names is passed on."""
    for argument, variable in variables(provider).items():
        if argument not in credentials and variable in str(error) and provider != "bedrock":
            return f"Set {variable} for the server, or with %env."
    return str(error)
