"""The values that are known to be secrets, and a search that stays fast however many there are.

They are kept only in memory.
"""

import html
import json
import re
import threading
from base64 import b64encode
from bisect import bisect_right, insort
from collections.abc import Iterable, Iterator
from itertools import islice
from os.path import commonprefix
from typing import Literal
from urllib.parse import quote, quote_plus, unquote

from .values import MASK, SHORTEST, Span, is_ordinary

# Each source has its own quota, so a file full of passwords cannot push out the server's keys.
Source = Literal["server", "kernel", "text"]

MOST = 4000  # Past this many values from one source, the half seen longest ago is forgotten.
LONGEST = 4096  # Only this many characters of a value are kept.
PREFIX = 16  # A secret that was cut short, as pandas cuts a cell, is known by this much of it.

_GRAM = 3
_STEP = SHORTEST - _GRAM + 1
_FEW = 24
_REST_OF_WORD = re.compile(r"[\w+/=-]{,200}")
_NOT_WORDS = re.compile(r"\d|[a-z][A-Z]{2}|[A-Z][a-z][A-Z]")
_CUT = re.compile(r" ?\[?(?:\.\.\.|…|\.*\Z)")


class Known:
    def __init__(self) -> None:
        self._sources: dict[Source, dict[str, None]] = {"server": {}, "kernel": {}, "text": {}}
        self._index = _Index()
        self._lock = threading.Lock()  # Tools read files in threads.

    def of(self, source: Source) -> list[str]:
        return list(self._sources[source])

    def add(self, values: Iterable[str], source: Source) -> None:
        for value in values:
            value = value[:LONGEST]
            if is_ordinary(value) or value in MASK or MASK in value:
                continue
            with self._lock:
                kept = self._sources[source]
                if kept.pop(value, True):
                    self._index.add(value)
                kept[value] = None
                if len(kept) > MOST:
                    self._sources[source] = dict.fromkeys(islice(kept, MOST // 2, None))
                    self._index = _Index(v for some in self._sources.values() for v in some)

    def find(self, text: str) -> list[Span]:
        """Where the text holds known secrets, in order and with no overlaps."""
        return list(self._index.find(text)) if len(text) >= SHORTEST else []

    def unfinished(self, text: str) -> int:
        """Where the text's tail starts to look like the beginning of a secret, else its length."""
        index = self._index
        for start in range(max(len(text) - PREFIX, 0), len(text)):
            if text[start] in index.initials and index.continues(text[start:]):
                return start
        return len(text)

    def goes_on(self, text: str) -> bool:
        """Whether a longer secret begins with this text."""
        return self._index.continues(text)


class _Index:
    """Finds values by probing every fourth place. One probe always falls near a value's start."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.initials: set[str] = set()
        self._forms: set[str] = set()
        self._sorted: list[str] = []
        self._starts: set[str] = set()
        self._grams: set[str] = set()
        for value in values:
            self.add(value)

    def add(self, value: str) -> None:
        for form in _forms(value) - self._forms:
            self._forms.add(form)
            insort(self._sorted, form)
            self.initials.add(form[0])
            self._starts.add(form[:SHORTEST])
            self._grams.update(form[at : at + _GRAM] for at in range(_STEP))

    def find(self, text: str) -> Iterator[Span]:
        starts, grams, end = self._starts, self._grams, 0
        if len(starts) <= _FEW and not any(map(text.__contains__, tuple(starts))):
            return
        for probe in [at for at in range(0, len(text), _STEP) if text[at : at + _GRAM] in grams]:
            for start in range(max(probe - _STEP + 1, end), probe + 1):
                if text[start : start + SHORTEST] in starts and (size := self._size(text, start)):
                    end = start + size
                    yield start, end
                    break

    def _size(self, text: str, start: int) -> int:
        """How much of the text from here on is a secret."""
        rest = text[start : start + 2 * LONGEST]
        at = bisect_right(self._sorted, rest)
        neighbours = self._sorted[max(at - 1, 0) : at + 1]
        shared = max(len(commonprefix([rest, form])) for form in neighbours)  # noqa: RUF071 (not paths)
        if shared >= PREFIX and rest[:shared] not in self._forms:
            # Mask the whole word, or the mask's end would show how much of a guess was right.
            word = _REST_OF_WORD.match(rest, shared)
            assert word
            # A secret's first words may occur in other text, so they count only where text is cut.
            if _NOT_WORDS.search(rest, 0, shared) or _CUT.match(text, start + word.end()):
                return word.end()
        return next((n for n in range(shared, SHORTEST - 1, -1) if rest[:n] in self._forms), 0)

    def continues(self, text: str) -> bool:
        at = bisect_right(self._sorted, text)
        return any(form.startswith(text) for form in self._sorted[at : at + 1])


def _forms(value: str) -> set[str]:
    """The ways in which code prints a value, or puts it in a URL, a page or a header."""
    value = value.encode(errors="replace").decode()
    forms = {value, b64encode(value.encode()).decode().rstrip("=")}
    if not (value.isascii() and value.isalnum()):
        # A repr escapes a single quote only in a text that has double ones too.
        shown = {value, repr(value)[1:-1], repr(f'{value}"')[1:-2], repr(value.encode())[2:-1]}
        forms |= shown | {json.dumps(form)[1:-1] for form in shown}
        forms |= {json.dumps(value, ensure_ascii=False)[1:-1], html.escape(value)}
        forms |= {quote(value), quote(value, safe=""), quote_plus(value), unquote(value)}
        lines = (line.strip() for line in value.splitlines())
        forms |= {line for line in lines if len(line) >= 2 * PREFIX and "-----" not in line}
    return {form for form in forms if not is_ordinary(form)}
