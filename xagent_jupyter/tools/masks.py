"""Helps a tool to change a text that the model has read with its secrets masked."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..protocol.errors import Refusal
from ..protocol.secrets import Masker, restoring
from .api import ToolError


def unmasked(masker: Masker, old: str, new: str) -> str:
    """What to write in place of `old`: `new`, with the secrets of `old` where it has their masks.

    A tool that calls this sets `takes_masks`, and shows its change as one from `masker.mask(old)`
    to `new`. Raises `ToolError` if it is not clear which secret a mask stands for.
    """
    with told_to_the_model():
        return restoring.restored(masker, old, new)


@contextmanager
def told_to_the_model() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise ToolError(str(refusal)) from None
