"""Masks the secrets in a text, and remembers them."""

from collections.abc import Iterable

from . import shapes
from .known import Known, Source
from .values import MASK, Span


class Masker:
    """Finds and masks secrets. It may be used from any thread."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.known = Known()
        self.learn(secrets)

    def learn(self, secrets: Iterable[str], source: Source = "server") -> None:
        """From now on, mask these values everywhere, unless they are too ordinary for that."""
        self.known.add(secrets, source)

    def notice(self, text: str) -> list[Span]:
        """Learn the secrets that a text shows by their shape. Do this before cutting it short."""
        spans = shapes.find(text)
        self.learn((text[start:end] for start, end in spans), "text")
        return spans

    def find(self, text: str) -> list[Span]:
        """Where the text holds secrets, by shape or by value: in order, and with no overlaps."""
        return joined([*self.notice(text), *self.known.find(text)])

    def mask(self, text: str) -> str:
        return masked(text, self.find(text))


def joined(spans: list[Span]) -> list[Span]:
    """The spans in order, with those that overlap joined."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def masked(text: str, spans: Iterable[Span], mask: str = MASK) -> str:
    pieces, at = [], 0
    for start, end in spans:
        pieces.append(text[at:start])
        at = end
    return mask.join([*pieces, text[at:]])
