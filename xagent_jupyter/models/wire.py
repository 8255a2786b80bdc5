"""What every wire format provides."""

from typing import Any, Protocol

from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.usage import RequestUsage

from ..protocol.chat import Completion, Listener, Request, Usage
from .transcript import Turn


class Wire(Protocol):
    """Raises pydantic-ai's errors, which `failures` reads."""

    def encode(self, turn: Turn) -> Any:
        """Called once for a turn, however often it is sent."""

    async def stream(
        self, request: Request, turns: list[Any], listener: Listener
    ) -> Completion: ...

    def adapted(self, refusal: str) -> "Wire | None":
        """A wire that does without what the server has refused, if that is worth a try."""


def broke_off(model: Model) -> ModelAPIError:
    return ModelAPIError(model.model_name, "The reply broke off before its end")


def priced(model: Model, counts: RequestUsage, answered_as: str | None) -> Usage:
    return usage_of(
        ModelResponse(
            [],
            usage=counts,
            model_name=answered_as or model.model_name,
            provider_name=model.system,
            provider_url=model.base_url,
        )
    )


def usage_of(response: ModelResponse) -> Usage:
    """At the cost that the provider states, or else by the prices that genai-prices ships."""
    counts, cost = response.usage, response.usage.cost
    try:
        if cost is None and counts.input_tokens:
            cost = response.cost().total_price
    except (LookupError, ValueError):  # No price, or counts that do not add up.
        pass
    return Usage(
        counts.input_tokens,
        counts.output_tokens,
        min(counts.cache_read_tokens, counts.input_tokens),
        None if cost is None else float(cost),
    )
