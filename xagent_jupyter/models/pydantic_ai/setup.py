"""Sets up pydantic-ai's model for a provider that has no wire of ours."""

import os
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, cast

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import infer_model
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.gateway import gateway_provider, normalize_gateway_provider
from pydantic_ai.settings import ModelSettings

from ...protocol.chat import ModelError
from .. import failures
from ..credentials import is_elsewhere
from . import network
from .wire import LibraryWire

_SDKS = {"google": "google"} | dict.fromkeys(
    ("openai", "openai-responses", "azure", "azure-responses", "openrouter"), "openai"
)
_OUR_EXTRAS = ("google", "bedrock")


def provider_class(name: str) -> Callable[..., Provider[Any]]:
    provider = name.partition(":")[0]
    try:
        kind = infer_provider_class(provider)
    except ValueError:
        raise ModelError(f"Unknown model {name!r}: there is no provider {provider!r}.") from None
    except ImportError:
        vendor = normalize_gateway_provider(provider) if "/" in provider else provider
        extra = "google" if vendor.startswith("google") else vendor
        package = "xagent-jupyter" if extra in _OUR_EXTRAS else "pydantic-ai-slim"
        raise ModelError(
            f"{name} needs a package that the server lacks: pip install '{package}[{extra}]'"
        ) from None
    # For a name at Pydantic's gateway, that class would go straight to the vendor behind it.
    gateway, _, vendor = provider.partition("/")
    return partial(gateway_provider, vendor) if gateway == "gateway" else kind


def connect(name: str, credentials: dict[str, str], closing: AsyncExitStack) -> LibraryWire:
    provider, make = name.partition(":")[0], provider_class(name)
    arguments: dict[str, Any] = (_bedrock if provider == "bedrock" else dict)(credentials)
    if provider in _SDKS:
        address, elsewhere = arguments.get("base_url", ""), is_elsewhere(provider, credentials)
        arguments["http_client"] = http = network.client(_SDKS[provider], address, elsewhere)
        closing.push_async_callback(http.aclose)
    model = infer_model(name, lambda _: make(**arguments))
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if provider == "bedrock":  # Its client has the settings below built in.
        return LibraryWire(model, ModelSettings())
    settings: dict[str, Any] = {"max_retries": 0}  # The card could not show an SDK's retries.
    if provider not in _SDKS:  # Our own client has a timeout already, with a shorter connect time.
        settings["timeout"] = failures.STALL_SECONDS
    if "OpenAIResponsesModel" in kinds:
        settings["openai_store"] = False  # The history is in our log, and need be nowhere else.
    return LibraryWire(model, cast(ModelSettings, settings), chat="OpenAIChatModel" in kinds)


def _bedrock(credentials: dict[str, str]) -> dict[str, Any]:
    """pydantic-ai's own client would retry unseen, and find no credentials only when it is used."""
    import boto3
    from botocore.config import Config
    from botocore.session import Session
    from botocore.tokens import FrozenAuthToken

    class Keyed(Session):  # type: ignore[misc]
        def get_auth_token(self, **_: Any) -> Any:
            return FrozenAuthToken(key)

        def get_credentials(self) -> None:
            return None

    arguments = dict(credentials)
    key = arguments.pop("api_key", None)
    session = boto3.Session(botocore_session=Keyed() if key else None, **arguments)
    if not session.region_name:
        raise UserError("Set AWS_REGION for the server.")
    if not (key or session.get_credentials()):
        raise UserError("Set AWS_PROFILE, AWS's access keys or AWS_BEARER_TOKEN_BEDROCK.")
    config = Config(
        retries={"total_max_attempts": 1},
        connect_timeout=failures.CONNECT_SECONDS,
        read_timeout=failures.STALL_SECONDS,
        signature_version="bearer" if key else None,
    )
    authority = os.environ.get("AWS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
    return {"bedrock_client": session.client("bedrock-runtime", config=config, verify=authority)}
