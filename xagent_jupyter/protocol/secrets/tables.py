"""Secrets in the columns of delimited text, where only the header names them."""

import re
from collections.abc import Iterator

from .names import is_secret_name
from .values import Span, is_secret, looks_like_a_password

HEADER_LINES = 8  # A header is among the first lines of a text or a sheet, under any title.
_SHEET = re.compile(r"\n## [^\n]{0,200}\n")
_HEADER = re.compile(
    r"""\ufeff? (?P<names> (?![ ]) "?[\w -]{0,60}+"? (?P<between>[,;\t|]) [\w ",;\t|.-]{1,4000}+ )
    \r?\n""",
    re.X,
)
_PRINTED_HEADER = re.compile(r"\n( {2}[\w .-]{1,4000}+\\?)\r?\n(?=\S)")
_PRINTED_ROW = re.compile(r"([^\r\n]++)\r?\n?")


def columns(text: str) -> Iterator[Span]:
    at = 0
    for header, names in _headers(text):
        if header.start() < at:
            continue  # This line is a row of the previous table.
        between = re.escape(header["between"])
        field = rf'("(?:[^"]|""){{0,4000}}+"|[^{between}\r\n]*+)'
        others = f"(?:{between}{field})?+" * (len(names) - 2)
        row = re.compile(rf"(?:[ \t\r]*+\n)*+{field}{between}{field}{others}([^\n]*+)\n?")
        at = header.end()
        secret = [(n, name) for n, name in enumerate(names, 1) if is_secret_name(name)]
        while cells := row.match(text, at):
            # A line with more or fewer cells than the header may be no row of this table.
            fits = cells[len(names)] is not None and not cells[len(names) + 1].strip()
            for number, name in secret:
                value = (cells[number] or "").strip(' "')
                if is_secret(name, value) and (fits or looks_like_a_password(value)):
                    start = cells.start(number) + cells[number].index(value)
                    yield start, start + len(value)
            at = cells.end()


def printed(text: str) -> Iterator[Span]:
    """Secrets in a printed pandas frame, where each cell ends in the same column as its name."""
    for header in _PRINTED_HEADER.finditer(f"\n{text}"):
        names = [name for name in re.finditer(r"\S+", header[1]) if is_secret_name(name[0])]
        at, width = header.end() - 1, len(header[1])
        while names and (row := _PRINTED_ROW.match(text, at)) and len(row[1]) == width:
            for name in names:
                value = row[1][: name.end()].rpartition(" ")[2]
                if not row[1][name.end() :][:1].strip() and is_secret(name[0], value):
                    yield at + name.end() - len(value), at + name.end()
            at = row.end()


def last_header(text: str) -> str:
    """The header line of the last table that has a secret column."""
    return next((f"{header['names']}\n" for header, _ in reversed([*_headers(text)])), "")


def _headers(text: str) -> Iterator[tuple[re.Match[str], list[str]]]:
    for start in (0, *(sheet.end() for sheet in _SHEET.finditer(text))):
        for _ in range(HEADER_LINES):
            if header := _HEADER.match(text, start):
                names = [name.strip(' "') for name in header["names"].split(header["between"])]
                sentence = ", " in header["names"] and " " in "".join(names)
                if not sentence and any(map(is_secret_name, names)):
                    yield header, names
                    break
            if not (start := text.find("\n", start, start + 4000) + 1):
                break
