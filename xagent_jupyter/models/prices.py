"""What the installed genai-prices knows of a model: its prices and its context."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from genai_prices import calc_price
from genai_prices.types import PriceCalculation

from ..protocol.chat import Usage


class Counts(NamedTuple):
    """These fields have the names that genai-prices reads. The input includes cached tokens."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    def at(self, cost: float | None) -> Usage:
        cached = min(self.cache_read_tokens, self.input_tokens)
        return Usage(self.input_tokens, self.output_tokens, cached, cost)


class Prices:
    def __init__(self, provider: str, model: str, address: str) -> None:
        self._model, self._seller = model, (provider, address)
        known = _listed(model, *self._seller)  # This loads the price list, off the loop.
        self.context_tokens = known.model.context_window if known else None

    def usage(self, counts: Counts, answered_as: str | None, stated: float | None = None) -> Usage:
        """Use the cost that the provider has `stated`, or else work it out from the price list."""
        known = _listed(answered_as or self._model, *self._seller)
        if known and stated is None and counts.input_tokens:
            with suppress(ValueError):  # The counts may not add up.
                stated = float(known.model.calc_price(counts, known.provider).total_price)
        return counts.at(stated)


@lru_cache(256)  # To find that a model is not listed takes as long as a whole round.
def _listed(model: str, provider: str, address: str) -> PriceCalculation | None:
    with suppress(LookupError, ValueError):  # The address tells a reseller from the vendor.
        return calc_price(Counts(1), model, provider_api_url=address)
    with suppress(LookupError, ValueError):
        return calc_price(Counts(1), model, provider_id=provider)
    return None
