"""Secrets in the columns of delimited text, where only the header names them."""

import re
from collections.abc import Iterator

from .names import is_secret_name
from .values import Span, is_secret

# A table begins a text, or follows the title that a reader gives a sheet.
_TITLE = re.compile(r"\n## [^\n]{0,200}\n")
_HEADER = re.compile(
    r"""\ufeff?(?:\#\#[ ][^\n]{0,200}\n)?
    (?P<names> "?[\w -]{0,60}+"? (?P<between>[,;\t|]) [\w ",;\t|.-]{1,4000}+ ) \r?\n""",
    re.X,
)


def columns(text: str) -> Iterator[Span]:
    for header, names in _headers(text):
        between = re.escape(header["between"])
        field = rf'("(?:[^"\n]|"")*+"|[^{between}\r\n]*+)'
        row, at = re.compile(rf"{between.join([field] * len(names))}\r?(?:\n|\Z)"), header.end()
        secret = [(n, name) for n, name in enumerate(names, 1) if is_secret_name(name)]
        while cells := row.match(text, at):
            for number, name in secret:
                value = cells[number].strip(' "')
                if is_secret(name, value):
                    start = cells.start(number) + cells[number].index(value)
                    yield start, start + len(value)
            at = cells.end()


def last_header(text: str) -> str:
    """That of the last table with a secret column, as a line."""
    return next((f"{header['names']}\n" for header, _ in reversed([*_headers(text)])), "")


def _headers(text: str) -> Iterator[tuple[re.Match[str], list[str]]]:
    for start in (0, *(title.end() for title in _TITLE.finditer(text))):
        if header := _HEADER.match(text, start):
            names = [name.strip(' "') for name in header["names"].split(header["between"])]
            if any(map(is_secret_name, names)):
                yield header, names
