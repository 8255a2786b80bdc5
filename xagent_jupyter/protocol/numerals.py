"""Reads numbers as they are written: the figures of an answer, and the numbers of an output."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

_MINUS = r"(?<![\w)\]%-])[-\u2212\u2013][$€£¥]?"  # The dash in 10-12 or COVID-19 is no minus.
_SPACE = r"[ \u00a0\u202f\u2009]"
_GROUPED = r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"
_CONTINENTAL = (
    rf"[1-9]\d{{0,2}}(?:(?:{_SPACE}\d{{3}})+(?:[.,]\d+)?|(?:['\u2019]\d{{3}})+(?:\.\d+)?"
    r"|(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})|\d+,(?:\d{1,2}|\d{4,})|0,\d{3}"
)
_PLAIN = r"\d+(?:\.\d+)?|\.\d+"
_WHOLE = r"(?!\d|[.,]\d)"  # This tells one number from the start of a list such as 1,234,5.
_SCALES = {
    **dict.fromkeys(["k", "K", "thousand"], 3),
    **dict.fromkeys(["M", "m", "mn", "million", "Mio"], 6),
    **dict.fromkeys(["B", "bn", "billion", "Mrd"], 9),
    **dict.fromkeys(["T", "tn", "trillion"], 12),
}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻\u2212", "0123456789--")

_FIGURE = re.compile(
    rf"(?P<minus>{_MINUS})?(?<![A-Za-z\d.^_#])(?<![\^_]\{{)(?<![A-Za-z]-)"
    rf"(?P<digits>(?<!\d,)(?:{_GROUPED}|{_CONTINENTAL}){_WHOLE}|(?>{_PLAIN})(?!\.\d))"
    r"(?:[eE](?P<power>[-+\u2212]?\d{1,3})"
    r"| ?[×x] ?10(?:\^\{?(?P<raised>[-\u2212]?\d{1,3})\}?|(?P<superscript>⁻?[⁰¹²³⁴-⁹]{1,3})))?"
    rf"(?:(?P<percent>{_SPACE}?%| per ?cent\b)"
    rf"|{_SPACE}?(?P<scale>(?<!{_SPACE})[mBT]|[kKM]|[mbt]n|thousand|[mb]illion|trillion|Mio|Mrd)\b"
    r"|(?=(?:x|[kmc]?[gm]|m?s|min|h|[KMGT]i?B|pp|lbs?)\b)|(?![A-Za-z\d_]))"
)
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
# The digits in any of these are no figures.
_NO_FIGURES = re.compile(
    "|".join(
        [
            r"^[ >]*(?P<fence>`{3,}|~{3,})(?s:.*?)(?:^[ >]*(?P=fence)|\Z)",
            r"`[-\u2212$€£]?\d[\d.,]*(?:e[-+]?\d+|%)?`(?P<kept>)|`[^`\n]+`",
            r"\]\([^\s()]*(?: \"[^\"\n]*\")?\)|^ *\[[^\]\n]+\]: .*|https?://\S+|&#?\w+;",
            r"^[ >#*]*(?:[-+] )?\d{1,3}[.)](?=\** +\S)",  # A list's number
            r"^#+ \d+(?:\.\d+)+(?= )",
            r"(?<![\w./-])[\w/-]{1,80}\.[a-z]{2,7}\b",  # A file's name
            r"\b\d{4}-\d\d(?:-\d\d)?(?!\d)|\b\d{1,4}[/.]\d\d?[/.]\d{2,4}\b(?![.,]?\d)",
            r"(?<![\d.])\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?![\d.]\d)|\b\d\d? ?[ap]m\b",
            rf"\b{_MONTH}\.? \d\d?(?![\d%]|[.,]\d)|(?<![\d.,])\d\d?\.? {_MONTH}",
            r"\b(?i:step|fig(?:ure|\.)|table|section|cell|line|month|week|class|cluster|group"
            r"|option|part) \d\d?(?![\d%]|[.,]\d)|\b(?i:version|python) [\d.]+",
            # Statistics uses these by convention, and nobody computes them.
            r"\b9[059] ?%(?= (?:CI|confidence))|(?:[<>≤]|\u03b1 =|alpha =) ?0?\.(?:05|0+1)(?!\d)",
        ]
    ),
    re.M,
)
_BRACKETED = re.compile(r"\[[^\[\]\n]+\]")
_DEFINED = re.compile(rf"^ *({_BRACKETED.pattern}):", re.M)
_YEAR = re.compile(r"(?:19|20)\d\d")
_STATED = re.compile(r"(?:[$€£¥=\[]|\b(?:is|was|are|has))[ *]*\Z")
_COUNTED = re.compile(r"\** (?:rows|records|values|entries|observations|items)\b")
_HEDGE = re.compile(
    r"(?:[~≈<>]|\b(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|above|below|than"
    r"|some|near|close to|circa|ca\.|etwa|rund|environ))[ *$€£¥]*\Z",
    re.I,
)
_THOUSANDFOLD = re.compile(r"\** ?(?:kg|km|kilo|tonnes?\b)")

_NUMBER = re.compile(
    r"(?=\d|\.\d)(?:(?<=\d{4}-)\d\d(?:-\d\d)?(?!\d)|\d\d:\d\d(?::\d\d)?(?!\d)"  # A date or a time
    rf"|(?<![A-Za-z\d_.])((?<!,){_GROUPED}{_WHOLE}|(?:{_PLAIN})(?:[eE][-+]?\d+)?))"
)
_OTHER_NUMBER = re.compile(rf"(?=\d)(?<![\w.,])(?:{_CONTINENTAL}){_WHOLE}")
_SCALED = re.compile(r"[\d.,]+ ?([kKMB]|bn|thousand|[mb]illion)\b")
_ROW_LABEL = re.compile(r"^ *\d{1,3}(?:  | \| |\t)", re.M)
_NEGATIVE = re.compile(rf"{_MINUS}\Z")


@dataclass(frozen=True)
class Reading:
    """A size that a figure may stand for, and the value of its last digit."""

    size: float
    unit: float
    unit_assumed: bool  # The output would have to be in percent or in thousands already.


@dataclass(frozen=True)
class Numeral:
    start: int
    text: str
    negative: bool
    digits: int  # This counts the significant ones.
    rounds: bool  # A bare 3 is a count, and never stands for 3.4.
    readings: list[Reading]


def in_answer(markdown: str) -> Iterator[Numeral]:
    prose = _NO_FIGURES.sub(lambda m: m[0] if m["kept"] == "" else "\0" * len(m[0]), markdown)
    labels = set(_DEFINED.findall(markdown.lower()))  # These name links that are defined below.
    prose = _BRACKETED.sub(lambda m: "\0" * len(m[0]) if m[0].lower() in labels else m[0], prose)
    for match in _FIGURE.finditer(prose):
        before = prose[max(match.start() - 20, 0) : match.start()]
        is_year = _YEAR.fullmatch(match[0]) and not (
            _STATED.search(before) or _COUNTED.match(prose, match.end())
        )
        if is_year or len(match["digits"]) > 30:
            continue
        numeral = _numeral(match, hedged=bool(_HEDGE.search(before)))
        if all(
            reading.unit and math.isfinite(reading.size + reading.unit)
            for reading in numeral.readings
        ):
            yield numeral


def _numeral(match: re.Match[str], hedged: bool) -> Numeral:
    written = match["digits"]
    power = match["power"] or match["raised"] or match["superscript"] or "0"
    exponent = int(power.translate(_SUPERSCRIPTS))
    # An output may give a share for a percentage, and may be in thousands or millions itself.
    shifts = [0]
    if match["percent"]:
        shifts.append(-2)
    elif match["scale"]:
        shifts += range(3, _SCALES[match["scale"]] + 1, 3)
    elif _THOUSANDFOLD.match(match.string, match.end()):
        shifts.append(3)
    spellings = [_respelt(written)]
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", written):  # Each country reads this its own way.
        spellings = [written.replace(",", "."), re.sub("[.,]", "", written)]
    digits = re.sub(r"\D", "", written).lstrip("0")
    readings = []
    for spelling in spellings:
        places = len(spelling.partition(".")[2])
        if not places and digits and (hedged or len(digits.rstrip("0")) > 2):
            # The zeros of "about 5,000" and of "1,230,000" only give the magnitude.
            digits = digits[: max(len(digits.rstrip("0")), 2)]
            places = len(digits) - len(spelling.lstrip("0"))
        for shift in shifts:
            scale = exponent + shift
            size, unit = float(f"{spelling}e{scale}"), float(f"1e{scale - places}")
            readings.append(Reading(size, unit, shift != shifts[-1]))
    rounds = hedged or len(written) > 1 or len(shifts) > 1 or bool(exponent)
    return Numeral(match.start(), match[0], bool(match["minus"]), len(digits), rounds, readings)


def _respelt(written: str) -> str:
    """A number as Python writes it, with no separators and a point for its decimals."""
    if re.fullmatch(_GROUPED, written):
        return written.replace(",", "")
    if "," in written or written.count(".") > 1:
        written = written.replace(".", "").replace(",", ".")
    return re.sub(r"[^\d.]", "", written)


def in_output(text: str) -> list[tuple[float, int]]:
    """The size and position of each number. One that can be read in two ways is there twice."""
    found = [(float(m[1].replace(",", "")), m.start()) for m in _NUMBER.finditer(text) if m[1]]
    scaled = [
        (size * 10 ** _SCALES[suffix[1]], at)
        for size, at in found
        if (suffix := _SCALED.match(text, at, at + 30))
    ]
    others = [(float(_respelt(m[0])), m.start()) for m in _OTHER_NUMBER.finditer(text)]
    return found + scaled + others


def is_negative(text: str, at: int) -> bool:
    """Whether the number at a position of `in_output` has a minus."""
    return bool(_NEGATIVE.search(text, max(at - 2, 0), at))


def is_row_label(text: str, at: int) -> bool:
    """Whether the number at a position looks like that of a table's row, or of a file's line."""
    label = _ROW_LABEL.search(text, max(at - 8, 0), at + 6)
    return bool(label and label.start() <= at < label.end())
