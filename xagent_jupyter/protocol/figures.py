"""Finds where each figure in an answer came from.

A number matches a figure if it rounds to it. In a long table some number always does, so a match
counts only if it is unlikely to be chance, or if its line shares a word with the figure's clause.
A figure whose matches may all be chance is left out: it is neither linked nor called invented.
"""

import math
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice, product
from typing import Literal, NamedTuple

from msgspec import Struct

from . import limits, numerals
from .numerals import Numeral, Reading

Kind = Literal["output", "code", "message"]
_KINDS: tuple[Kind, ...] = ("output", "code", "message")  # The best kind of source comes first.

_LINE = 160  # A longer line is cut to this many characters around its number.
_EXACT, _ROUNDED = 0.000001, 0.500001  # These are errors, as shares of a figure's last digit.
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
    cell: str = ""  # The source is in the cell with this id, above the run's own.


@dataclass(eq=False)
class Source:
    kind: Kind
    text: str
    call: str = ""
    step: int = 0
    cell: str = ""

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
    ranked = [source for kind in _KINDS for source in reversed(sources) if source.kind == kind]
    room, kept = limits.SOURCE_CHARACTERS, set()
    for source in sorted(ranked, key=lambda source: len(source.text)):
        if (room := room - len(source.text)) >= 0:
            kept.add(source)
    return [source for source in ranked if source in kept]


class _Match(NamedTuple):
    source: Source
    at: int
    reading: Reading
    error: float  # The number is this many of the figure's last digit away from it.


def _traced(numeral: Numeral, answer: str, sources: list[Source]) -> Figure | None:
    signless = bool(_DIRECTION.search(_around(numeral, answer, _SENTENCE_END)))
    matches = list(islice(_matches(numeral, sources, signless), _MATCHES))
    if not matches:
        return Figure(numeral.start, numeral.text, None)
    words = _words(_around(numeral, answer, _CLAUSE_END))
    crowd = cache(partial(_crowd, sources))
    credible = []
    for source, at, reading, error in (match for match in matches if match.error <= _ROUNDED):
        line, count = source.line_at(at), len(source.numbers[0])
        shared = 0 if numerals.is_row_label(source.text, at) else len(words & _words(line))
        # An output that is little else than the number was printed for the answer's sake.
        alone = source.kind == "output" and count <= 2
        plausible = numeral.rounds and (not reading.unit_assumed or "%" in line)
        if shared or alone or (plausible and count < crowd(reading, error <= _EXACT)):
            # A short figure may be in several sources by chance, so its words outrank recency.
            credible.append((bool(shared) or alone or numeral.digits > 3, shared, source, line))
    if not credible:
        return None
    best = max(credible, key=lambda match: match[0])[2]
    line = max((match for match in credible if match[2] is best), key=lambda match: match[1])[3]
    return Figure(numeral.start, numeral.text, best.kind, line, best.call, best.step, best.cell)


def _matches(numeral: Numeral, sources: list[Source], signless: bool) -> Iterator[_Match]:
    for source, reading in product(sources, numeral.readings):
        sizes, positions = source.numbers
        # Only an output's numbers are rounded for an answer, and only there is a minus sure to be
        # a sign: `rows[-5:]` is "the last 5".
        computed = source.kind == "output"
        below = _ROUNDED if numeral.rounds and (computed or numeral.digits > 2) else _EXACT
        # A figure that was cut short, and not rounded, is not linked. But it is not invented.
        is_cut = numeral.digits > 2 or reading.unit < 0.1
        above = 0.999 if computed and is_cut else below
        noise = 4 * math.ulp(reading.size)  # A figure may have as many digits as a float.
        low = bisect_left(sizes, reading.size - below * reading.unit - noise)
        high = bisect_right(sizes, reading.size + above * reading.unit + noise)
        spared = signless or not computed or not reading.size
        for index in range(low, min(high, low + _MATCHES)):
            negative = numerals.is_negative(source.text, at := positions[index])
            if negative != numeral.negative and not (negative and spared):
                continue
            if numeral.text.isdigit() or not numerals.is_row_label(source.text, at):
                error = (abs(sizes[index] - reading.size) - noise) / reading.unit
                yield _Match(source, at, reading, error)


def _crowd(sources: list[Source], reading: Reading, exact: bool) -> float:
    """How many numbers a source must have for a match in it to be doubted.

    That is when a figure a little larger or smaller would often have matched as closely, in this
    source or in a smaller one. So a long table casts no doubt on the short summary beside it.
    """
    slack = (_EXACT if exact else _ROUNDED) * reading.unit
    others = {reading.size + steps * reading.unit for steps in range(-_REACH, _REACH + 1)}
    others.discard(reading.size)
    least, most, found = min(others, default=0), max(others, default=0), 0
    for sizes in sorted((source.numbers[0] for source in sources), key=len):
        if _has(sizes, least - slack, most + slack):
            matched = {size for size in others if _has(sizes, size - slack, size + slack)}
            others -= matched
            if (found := found + len(matched)) > _CROWD:
                return len(sizes)
    return math.inf


def _has(sizes: Sequence[float], low: float, high: float) -> bool:
    return bisect_left(sizes, low) < bisect_right(sizes, high)


def _around(numeral: Numeral, answer: str, border: re.Pattern[str]) -> str:
    start, end = numeral.start, numeral.start + len(numeral.text)
    before, after = answer[max(start - 200, 0) : start], answer[end : end + 200]
    return f"{border.split(before)[-1]} {border.split(after)[0]}"


def _words(text: str) -> set[str]:
    words = (word for word in _WORD.findall(text.lower()) if not _COMMON.fullmatch(word))
    return {_SYNONYMS.get(word, word).removesuffix("s")[:6] for word in words}
