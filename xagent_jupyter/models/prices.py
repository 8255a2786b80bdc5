"""What the installed genai-prices knows of a model: its prices and its context."""

from contextlib import suppress
from typing import Any, NamedTuple

import genai_prices
from genai_prices.types import PriceCalculation

from ..protocol.chat import Usage


class Counts(NamedTuple):
    """Tokens, under the names that genai-prices reads. The input includes the cache's."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class Prices:
    def __init__(self, provider: str, model: str, address: str) -> None:
        self._model = model
        # An address tells a reseller from the vendor whose format it speaks.
        self._sellers: list[dict[str, Any]] = [
            {"provider_api_url": address},
            {"provider_id": provider},
        ]
        known = self._calculated(Counts(1), model)  # This loads the list, while off the loop.
        self.context_tokens = known.model.context_window if known else None

    def usage(self, counts: Counts, answered_as: str | None, stated: float | None = None) -> Usage:
        """At the cost that the provider has `stated`, if it has."""
        if stated is None and counts.input_tokens:
            known = self._calculated(counts, answered_as or self._model)
            stated = float(known.total_price) if known else None
        cached = min(counts.cache_read_tokens, counts.input_tokens)
        return Usage(counts.input_tokens, counts.output_tokens, cached, stated)

    def _calculated(self, counts: Counts, model: str) -> PriceCalculation | None:
        for seller in self._sellers:
            with suppress(LookupError, ValueError):  # No price, or counts that do not add up.
                calculation: PriceCalculation = genai_prices.calc_price(counts, model, **seller)
                return calculation
        return None
