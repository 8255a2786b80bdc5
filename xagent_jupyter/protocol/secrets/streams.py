"""Masks text that comes in pieces, by holding back what could still become a secret."""

from . import shapes, tables, tokens
from .known import PREFIX
from .masker import Masker, joined, masked
from .values import Span

_CONTEXT = 1000  # This many characters are read again with each piece, for the names in them.
_HARMLESS = 4
_LONGEST_HELD = 20_000


class MaskedStream:
    """Masks one stream. Without `by_shape` it masks only known values, as suits a model's text."""

    def __init__(self, masker: Masker, by_shape: bool = True) -> None:
        self._masker, self._by_shape = masker, by_shape
        self._held = ""
        self._heading = ""  # This keeps a table's header or a key's first line, however old.
        self._recent = ""  # This is the unmasked end of what has been released.

    def feed(self, piece: str) -> str:
        # JSON cannot carry a lone surrogate.
        self._held += piece if piece.isascii() else piece.encode(errors="replace").decode()
        return self._release(final=False)

    def flush(self) -> str:
        return self._release(final=True)

    @property
    def harmless(self) -> str:
        """What is held back, if it is too short to give a secret away.

        With many known values, most letters could begin one. A caller may show this text for now,
        but must take it back, because a later `feed` or `flush` returns it again.
        """
        return self._held if len(self._held) <= _HARMLESS else ""

    def _release(self, final: bool) -> str:
        held, known = self._held, self._masker.known
        if not held:
            return ""
        safe = self._settled() if self._by_shape and not final else len(held)
        spans = self._with_context(safe) if self._by_shape else known.find(held)
        safe = safe if final else min(safe, known.unfinished(held))
        for start, end in reversed(spans):
            grows = end == len(held) and (end - start >= PREFIX or known.goes_on(held[start:]))
            if start < safe < end or (grows and not final):
                safe = min(safe, start) if end - start < _LONGEST_HELD else end
        self._held = held[safe:]
        if self._by_shape:
            self._remember(held[:safe])
        return masked(held[:safe], [span for span in spans if span[0] < safe])

    def _settled(self) -> int:
        """How much of the held text keeps its shape, whatever comes next."""
        held = self._held
        line = max(held.rfind("\n"), held.rfind("\r")) + 1
        text = self._heading + self._recent + held[-_LONGEST_HELD:]
        if heading(text) or shapes.may_lead_to_one("\n".join(text.rsplit("\n", 2)[-2:])):
            return max(line, len(held) - _LONGEST_HELD)
        return tokens.unfinished_token(held)

    def _with_context(self, safe: int) -> list[Span]:
        # No shape is looked for in an unfinished line, or half of a secret would be learnt.
        before, held = self._heading + self._recent, self._held
        text = before + (held if len(held) - safe >= _LONGEST_HELD else held[:safe])
        skip = len(before)
        spans = [(max(a - skip, 0), b - skip) for a, b in self._masker.notice(text) if b > skip]
        return joined([*spans, *self._masker.known.find(held)])

    def _remember(self, released: str) -> None:
        recent = self._recent + released
        if len(recent) > 2 * _CONTEXT:
            cut = recent.find("\n", -_CONTEXT, -_CONTEXT // 2) + 1 or len(recent) - _CONTEXT
            self._heading, recent = heading(self._heading + recent[:cut]), recent[cut:]
        self._recent = recent


def heading(text: str) -> str:
    """The table header or key's first line, if any, that the lines after this text belong to."""
    key = tokens.open_key(text)
    return f"{key}\n" if key else tables.last_header(text)
