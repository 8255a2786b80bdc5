"""Which of a column's texts a spreadsheet should hold as numbers or dates."""

import re
from contextlib import suppress
from datetime import datetime

_NUMBER = re.compile(
    r"(?P<sign>[-\u2212]?)(?P<unit>[$€£]?)(?P<whole>\d+|[1-9]\d{0,2}(,\d{3})+)(?P<fraction>\.\d+)?"
    r"(?P<power>[eE][-+]\d{1,2})?(?P<percent>%?)",
    re.A,
)
_DATE = re.compile(r"(19|2\d)\d\d-\d\d-\d\d(?P<time> \d\d:\d\d:\d\d)?", re.A)
# A number with a leading zero, or with more digits than Excel keeps, is an identifier.
_IDENTIFIER = re.compile(r"-?(0\d+|\d(,?\d){15,})(\.\d+)?")
_MISSING = ("NaN", "NaT", "<NA>", "None")

Value = tuple[str | float | datetime | None, str]  # The second item is the cell's number format.


def typed(column: list[str]) -> list[Value]:
    # One 007 shows that the 123 below it is a code too.
    if any(map(_IDENTIFIER.fullmatch, column)):
        return [(text, "@") for text in column]
    values = [_value(text) for text in column]
    texts = {value for value, _ in values if isinstance(value, str)}
    # Among words, "None" is a word. Among numbers, it would break sums and charts.
    if texts - {"", *_MISSING} or texts == set(column):
        return values
    return [(None if value in _MISSING else value, form) for value, form in values]


def _value(text: str) -> Value:
    if number := _NUMBER.fullmatch(text):
        parts = number.groupdict("")
        sign, whole, fraction = "-" * len(parts["sign"]), parts["whole"], parts["fraction"]
        value = float(sign + whole.replace(",", "") + fraction + parts["power"])
        form = (
            (f'"{parts["unit"]}"' if parts["unit"] else "")
            + ("#,##0" if "," in whole else "0")
            + re.sub(r"\d", "0", fraction[:16])
            + ("E+00" if parts["power"] else "")
            + parts["percent"]
        )
        return value / 100 if parts["percent"] else value, form
    if date := _DATE.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text), "yyyy-mm-dd" + " hh:mm:ss" * bool(date["time"])
    return text, "General"
