"""What may be overlooked in a result, once all of a run's inputs are known to be unchanged.

The same code on the same data can still show another clock, timing or order of unordered things.
Each is wiped out of the text here, and a replay compares the digests of what is left.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from datetime import date, timedelta
from functools import lru_cache

# A duration is a timing only on a line that says so. Anywhere else it may be the data.
_TIMING = re.compile(
    r"wall time|cpu times|per loop|elapsed|\btook\b|it/s|s/it"
    r"|(?:finished|done|completed|passed|ran) in\b|(?:run|execution|fit|training) ?time"
)
_DURATION = re.compile(
    r"(?:\d+(?:d|h|min) (?=\d))*"  # This matches the "1h 2min " of "1h 2min 3s".
    r"\d[\d.,]*(?:e[-+]?\d+)? ?"
    r"(?:it/s|s/it|[nuµμm]?s|secs?|(?:milli)?seconds?|min(?:utes?)?|loops?)\b"
    r"|\d+:\d\d(?::\d\d)?(?:\.\d+)?|(?<=[:=] )\d+\.\d+(?:e-?\d+)?$"
)
_OTHER_TIMING = re.compile(r"\b(?:time|duration)\b|(?:fit|score)_time")
_TIME_OF_DAY = re.compile(r"(?<![\d:])\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?")
_DECIMAL = re.compile(r"(?<![\w.])\d+\.(\d+)(?:e-(\d+))?")
_TEXT = r"""(?:\w+\()?(?:'[^'\n]*'|"[^"\n]*")\)?"""
# These are a set or a flat dict, and a list of texts, such as the names in a folder.
_UNORDERED = re.compile(rf"\{{([^{{}}\[\]()]*+)\}}|\[({_TEXT}(?:,\s+{_TEXT})*+)?\]")
_CLOSING = "'\")"
_ROW_NUMBER = re.compile(r"(\d{1,9})(?:  | \|)")


def wiped(text: str, today: date, timings: Iterable[float] = (), own: Collection[str] = ()) -> str:
    """`timings` are figures known to be lengths of time, and `own` names files to leave out."""

    def in_order(found: re.Match[str]) -> str:
        items = (item.strip() for item in (found[1] or found[2] or "").split(","))
        return f"[{', '.join(sorted(i for i in items if not _names(i.rstrip(_CLOSING), own)))}]"

    if known := sorted(timings):
        text = _DECIMAL.sub(lambda figure: "…" if _is_among(figure, known) else figure[0], text)
        text = re.sub(r"… +\]", "…]", text)  # NumPy pads a figure that has fewer digits.
    if str(today.year) in text:
        text = _days_around(today).sub("…", text)
    text = _UNORDERED.sub(in_order, _TIME_OF_DAY.sub("…", text))
    lines = (without_timings(line, _OTHER_TIMING) for line in _unnumbered(text.split("\n")))
    return "\n".join(sorted(" ".join(x.split()) for x in lines if x and not _names(x, own)))


def without_timings(line: str, also: re.Pattern[str] = _TIMING) -> str:
    line = line.rpartition("\r")[2]  # Drop what a progress bar has overwritten.
    lower = line.lower() if len(line) < 500 else ""
    return _DURATION.sub("…", line) if _TIMING.search(lower) or also.search(lower) else line


def _names(text: str, files: Collection[str]) -> bool:
    return bool(files) and re.split(r"""['"/\\]""", text)[-1] in files


def _unnumbered(lines: list[str]) -> Iterator[str]:
    """A table's rows are numbered in whatever order they come."""
    due = 0
    for line in lines:
        if (number := _ROW_NUMBER.match(line)) and int(number[1]) in (0, due):
            line, due = line[number.end() :], int(number[1]) + 1
        yield line


def _is_among(figure: re.Match[str], timings: list[float]) -> bool:
    value, slack = float(figure[0]), 0.501 * 10.0 ** -min(len(figure[1]) + int(figure[2] or 0), 15)
    nearest = bisect_left(timings, value - slack)
    return nearest < len(timings) and timings[nearest] <= value + slack


@lru_cache(2)
def _days_around(today: date) -> re.Pattern[str]:
    """Only today's date is a clock's, give or take a time zone. Any other date is data."""
    forms = []
    for day in (today + timedelta(days) for days in (-1, 0, 1)):
        d, m, y, month = f"0?{day.day}", f"0?{day.month}", day.year, f"{day:%b}[a-z]*"
        forms += [f"{y}[-/.]?{m}[-/.]?{d}", f"{d}[-/.]{m}[-/.]{y}", f"{m}/{d}/{y}"]
        forms += [f"{d} {month} {y}", f"{month} +{d}(?: [\\d:]{{8}})?,? {y}"]
        forms.append(f"{y}, {m}, {d}(?:, \\d+)*")
    weekday = r"(?:\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    return re.compile(rf"{weekday}(?<!\d)(?:{'|'.join(forms)})(?!\d)(?:[ T_-]\d[\d:.]*)?")
