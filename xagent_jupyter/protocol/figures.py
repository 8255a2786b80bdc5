"""Finds where each figure in an answer came from.

A number matches a figure if it rounds to it. In a long table some number always does, so a match
counts only if it is unlikely to be chance, or if its line shares a word with the figure's clause.
A figure whose matches may all be chance is left out: it is neither linked nor called invented.
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

from msgspec import Struct

from . import limits, numerals
from .numerals import Numeral, Reading

Kind = Literal["output", "code", "message"]
_KINDS: tuple[Kind, ...] = ("output", "code", "message")  # The best kind of source comes first.

_LINE = 160  # A longer line is cut to this many characters around its number.
_MATCHES = 300  # No more than this many matches of one figure are weighed.
# A figure is in a crowd if, of the 50 that are next to it, more than this many would match too.
_CROWD, _REACH = 2, 25
# These words stand in for a minus, or say that only the size is meant.
_DIRECTION = re.compile(
    r"\b((by|than|down|below|under|less|fewer|lower|smaller|minus|fell|gaps?)\b|los[est]|short|fall"
    r"|drop|declin|decreas|reduc|shr[aiu]nk|deficit|negativ|invers|differ|absolut|magnitud)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n\n")
_CLAUSE_END = re.compile(r"[.!?;]\s|\n")
_WORD = re.compile(r"[^\W\d_]{3,}")
_COMMON = re.compile("the|and|for|with|are|was|were|has|have|that|this|from|not|per|its|all|but")
_SYNONYMS = {"average": "mean", "maximum": "max", "minimum": "min", "deviation": "std"}


class Figure(Struct, frozen=True, omit_defaults=True):
    """A figure of an answer. It is saved in records, so its fields are part of their format."""

    start: int  # This counts code points of the answer's Markdown.
    text: str
    source: Kind | None  # None says that it is in no output, code or message.
    line: str = ""  # This line of the source has it.
    call: str = ""
    step: int = 0


@dataclass(eq=False)
class Source:
    kind: Kind
    text: str
    call: str = ""
    step: int = 0

    @cached_property
    def numbers(self) -> tuple[Sequence[float], Sequence[int]]:
        """The sizes of its numbers in ascending order, and the position of each."""
        found = sorted(numerals.in_output(self.text))
        return array("d", [size for size, _ in found]), array("l", [at for _, at in found])

    def line_at(self, at: int) -> str:
        before = self.text[max(at - _LINE, 0) : at].rpartition("\n")[2]
        after = self.text[at : at + _LINE].partition("\n")[0]
        start = max(min(len(before) - _LINE // 2, len(before) + len(after) - _LINE), 0)
        return (before + after)[start : start + _LINE].strip()


def find(answer: str, sources: Sequence[Source], whole: bool = True) -> list[Figure]:
    """The answer's figures that have a source or surely have none. `sources` are oldest first.

    Unless they are `whole`, the part that is missing may hold a figure, so none is called invented.
    """
    found = list(islice(numerals.in_answer(answer), limits.FIGURES))
    read = _affordable(sources) if found else []
    figures = (_traced(numeral, answer, read) for numeral in found)
    whole = whole and len(read) == len(sources)
    return [figure for figure in figures if figure and (figure.source or whole)]


def _affordable(sources: Sequence[Source]) -> list[Source]:
    """The sources to search, best first. If there is too much to read, the longest are left out."""
    ranked = sorted(reversed(sources), key=lambda source: _KINDS.index(source.kind))
    room, kept = limits.SOURCE_CHARACTERS, set()
    for source in sorted(ranked, key=lambda source: len(source.text)):
        if (room := room - len(source.text)) >= 0:
            kept.add(source)
    return [source for source in ranked if source in kept]


def _traced(numeral: Numeral, answer: str, sources: list[Source]) -> Figure | None:
    signless = bool(_DIRECTION.search(_around(numeral, answer, _SENTENCE_END)))
    matches = list(islice(_matches(numeral, sources, signless), _MATCHES))
    if not matches:
        return Figure(numeral.start, numeral.text, None)
    words = _words(_around(numeral, answer, _CLAUSE_END))
    crowded = {reading: _crowded(reading, sources) for reading in {m[2] for m in matches}}
    weighed = []
    for source, at, reading in matches:
        line = source.line_at(at)
        shared = len(words & _words(line))
        # An output that is little else than the number was printed for the answer's sake.
        alone = source.kind == "output" and len(source.numbers[0]) <= 2
        rare = numeral.digits > 1 and not crowded[reading]
        if shared or alone or rare:
            # A short figure may be in several sources by chance, so its words outrank recency.
            weighed.append((bool(shared) or alone or numeral.digits > 3, shared, source, line))
    if not weighed:
        return None
    best = max(weighed, key=lambda match: match[0])[2]
    line = max((match for match in weighed if match[2] is best), key=lambda match: match[1])[3]
    return Figure(numeral.start, numeral.text, best.kind, line, best.call, best.step)


def _matches(
    numeral: Numeral, sources: list[Source], signless: bool
) -> Iterator[tuple[Source, int, Reading]]:
    for source in sources:
        sizes, positions = source.numbers
        # Only an output's numbers are rounded for an answer, and only there is a minus sure to be
        # a sign: `rows[-5:]` is "the last 5".
        computed = source.kind == "output"
        for reading in numeral.readings:
            slack = 0.500001 if numeral.rounds and (computed or numeral.digits > 2) else 1e-6
            # A long figure may have been cut short, and not rounded.
            above = 0.999 if computed and numeral.digits > 2 else slack
            low = bisect_left(sizes, reading.size - slack * reading.unit)
            high = bisect_right(sizes, reading.size + above * reading.unit)
            for at in positions[low : min(high, low + _MATCHES)]:
                negative = numerals.is_negative(source.text, at)
                spared = signless or not computed or not reading.size
                if negative == numeral.negative or (negative and spared):
                    yield source, at, reading


def _crowded(reading: Reading, sources: list[Source]) -> bool:
    """Whether a figure a little larger or smaller would often have found a match as well."""
    size, unit = reading.size, reading.unit
    neighbours = set()
    for source in sources if size - unit < size < size + unit else ():
        sizes = source.numbers[0]
        at = bisect_left(sizes, size - _REACH * unit)
        while at < len(sizes) and sizes[at] < size + _REACH * unit:
            neighbours.add(steps := round((sizes[at] - size) / unit))
            if len(neighbours - {0}) > _CROWD:
                return True
            at = bisect_right(sizes, size + (steps + 0.5) * unit, at + 1)
    return False


def _around(numeral: Numeral, answer: str, border: re.Pattern[str]) -> str:
    start, end = numeral.start, numeral.start + len(numeral.text)
    before, after = answer[max(start - 200, 0) : start], answer[end : end + 200]
    return f"{border.split(before)[-1]} {border.split(after)[0]}"


def _words(text: str) -> set[str]:
    words = (word for word in _WORD.findall(text.lower()) if not _COMMON.fullmatch(word))
    return {_SYNONYMS.get(word, word).removesuffix("s")[:6] for word in words}
