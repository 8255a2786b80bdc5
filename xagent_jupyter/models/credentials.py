"""Which environment variables a provider reads."""

import os
from collections.abc import Mapping

_OPENAI = {"api_key": "OPENAI_API_KEY", "base_url": "OPENAI_BASE_URL"}
_AZURE = {
    "api_key": "AZURE_OPENAI_API_KEY",
    "azure_endpoint": "AZURE_OPENAI_ENDPOINT",
    "api_version": "OPENAI_API_VERSION",
}
_VARIABLES = {
    "openai": _OPENAI,
    "openai-chat": _OPENAI,
    "openai-responses": _OPENAI,
    "azure": _AZURE,
    "azure-responses": _AZURE,
    "anthropic": {"api_key": "ANTHROPIC_API_KEY", "base_url": "ANTHROPIC_BASE_URL"},
    "google": {"api_key": "GOOGLE_API_KEY", "base_url": "GOOGLE_GEMINI_BASE_URL"},
    "ollama": {"api_key": "OLLAMA_API_KEY", "base_url": "OLLAMA_BASE_URL"},
    "vllm": {"api_key": "VLLM_API_KEY", "base_url": "VLLM_BASE_URL"},
}
_ALIASES = {"GOOGLE_API_KEY": "GEMINI_API_KEY"}
_DEFAULTS = {"ollama": {"base_url": "http://localhost:11434/v1"}}


def variables(provider: str) -> dict[str, str]:
    """By the argument of the provider's class that each one fills."""
    return _VARIABLES.get(provider, {"api_key": f"{provider.upper().replace('-', '_')}_API_KEY"})


def credentials(provider: str, kernel: Mapping[str, str]) -> dict[str, str]:
    ours, theirs = _read(provider, os.environ), _read(provider, kernel)
    elsewhere = any(theirs[name] != ours.get(name) for name in theirs if name != "api_key")
    if elsewhere and "api_key" in ours:
        ours["api_key"] = "no-key"  # The server's key never goes to an address from a notebook.
    return _DEFAULTS.get(provider, {}) | ours | theirs


def _read(provider: str, environment: Mapping[str, str]) -> dict[str, str]:
    return {
        argument: value.strip()
        for argument, name in variables(provider).items()
        if (value := environment.get(name) or environment.get(_ALIASES.get(name, name)))
    }
