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
    "openrouter": {"api_key": "OPENROUTER_API_KEY", "base_url": "OPENROUTER_BASE_URL"},
    "bedrock": {
        "api_key": "AWS_BEARER_TOKEN_BEDROCK",
        "aws_access_key_id": "AWS_ACCESS_KEY_ID",
        "aws_secret_access_key": "AWS_SECRET_ACCESS_KEY",
        "aws_session_token": "AWS_SESSION_TOKEN",
        "profile_name": "AWS_PROFILE",
        "region_name": "AWS_REGION",
    },
    "vllm": {"api_key": "VLLM_API_KEY", "base_url": "VLLM_BASE_URL"},
}
_ALIASES = {"GOOGLE_API_KEY": "GEMINI_API_KEY", "AWS_REGION": "AWS_DEFAULT_REGION"}
_ADDRESSES = ("base_url", "azure_endpoint")


def variables(provider: str) -> dict[str, str]:
    """By the argument of the provider's class that each one fills."""
    return _VARIABLES.get(provider, {"api_key": f"{provider.upper().replace('-', '_')}_API_KEY"})


def key_names(provider: str) -> str:
    """What to check when the provider refuses the key."""
    if provider == "bedrock":
        return "the AWS credentials, and their access to the model"
    return variables(provider)["api_key"]


def credentials(provider: str, kernel: Mapping[str, str]) -> dict[str, str]:
    ours, theirs = _read(provider, os.environ), _read(provider, kernel)
    elsewhere = any(theirs[name] != ours.get(name) for name in theirs if name in _ADDRESSES)
    if elsewhere and "api_key" in ours:
        ours["api_key"] = "no-key"  # The server's key never goes to an address from a notebook.
    if theirs.keys() & {"aws_access_key_id", "profile_name"}:  # Two identities must not be mixed.
        ours = {name: ours[name] for name in ours.keys() & {"region_name"}}
    found = ours | theirs
    if provider == "ollama":  # Its own clients take the address with no path.
        address = found.get("base_url", "http://localhost:11434").rstrip("/")
        found["base_url"] = address if address.count("/") > 2 else f"{address}/v1"
    return found


def _read(provider: str, environment: Mapping[str, str]) -> dict[str, str]:
    return {
        argument: value.strip()
        for argument, name in variables(provider).items()
        if (value := environment.get(name) or environment.get(_ALIASES.get(name, name)))
    }
