"""Reads a provider's keys and address from the server's environment and the notebook's."""

import os
import re
from collections.abc import Mapping

WITHHELD = "withheld"  # With no key at all, an SDK would look up the server's by itself.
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
    "gateway": {"api_key": "PYDANTIC_AI_GATEWAY_API_KEY"},
}
_ALIASES = {"GOOGLE_API_KEY": "GEMINI_API_KEY", "AWS_REGION": "AWS_DEFAULT_REGION"}
_ADDRESSES = ("base_url", "azure_endpoint")


def variables(provider: str) -> dict[str, str]:
    """Map each argument of the provider's class to the variable that fills it."""
    usual = {"api_key": f"{provider.upper().replace('-', '_')}_API_KEY"}
    return _VARIABLES.get(provider.partition("/")[0], usual)


def credentials(provider: str, kernel: Mapping[str, str]) -> dict[str, str]:
    # A kernel inherits the server's variables, and that does not make them the notebook's.
    changed = {name: value for name, value in kernel.items() if value != os.environ.get(name)}
    ours, theirs = _read(provider, os.environ), _read(provider, changed)
    if "api_key" in ours and is_elsewhere(provider, theirs):
        ours["api_key"] = WITHHELD
    return ours | theirs


def is_elsewhere(provider: str, given: Mapping[str, str]) -> bool:
    """Say whether `given` names another address, to which the server's key must not be sent."""
    ours = _read(provider, os.environ)
    return any(given[name] != ours.get(name) for name in _ADDRESSES if name in given)


def custom_headers(vendor: str) -> dict[str, str]:
    """Return the headers that a vendor's SDK adds to requests. A gateway's key is often one."""
    lines = os.environ.get(f"{vendor.upper()}_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.split(":", 1) for line in lines if ":" in line)
    return {name.strip(): value.strip() for name, value in pairs}


def key_advice(provider: str, given: Mapping[str, str]) -> str:
    if provider == "bedrock":
        return "Check the AWS credentials, and their access to the model."
    name = variables(provider)["api_key"]
    if given.get("api_key") == WITHHELD:
        return (
            f"The server's {name} is not sent to an address that a notebook set. "
            "Set another key in the notebook, or that address for the server."
        )
    return f"Check {name}."


def shown(address: str) -> str:
    """Remove the password and the query, which may hold a key. The address can be any text."""
    return re.sub(r"^(\w+://)?[^/]*@", r"\1", re.split("[?#]", address)[0]).rstrip("/")


def _read(provider: str, environment: Mapping[str, str]) -> dict[str, str]:
    return {
        argument: value.strip()
        for argument, name in variables(provider).items()
        if (value := environment.get(name) or environment.get(_ALIASES.get(name, name)))
    }
