"""Reads the cells of a table that was displayed as HTML."""

from html.parser import HTMLParser

# HTML lets a cell leave out its end tag, so each of these ends one.
_PARTS = {"table", "thead", "tbody", "tfoot", "tr", "td", "th"}


class TableReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._rows: list[list[str]] = []
        self._head = self._index = self._tables = self._spare = 0
        self._in_head = self._in_cell = False
        # For each column, this has the last row that a cell above it covers.
        self._spanned: dict[int, int] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._tables += tag == "table"
        if tag in _PARTS:
            self._end_cell()
        if tag in ("thead", "tbody", "tfoot"):
            self._in_head = tag == "thead"
        if tag == "tr":
            self._rows.append([])
            self._head += self._in_head
        elif tag in ("td", "th") and self._rows:
            spans = {name: min(int(v), 1000) for name, v in attrs if v and v.isdecimal()}
            row = self._rows[-1]
            while self._spanned.get(len(row), 0) >= len(self._rows):
                row.append("")
            self._spanned[len(row)] = len(self._rows) + spans.get("rowspan", 1) - 1
            row.append("")
            self._in_cell, self._spare = True, spans.get("colspan", 1) - 1
            if tag == "th" and len(self._rows) == self._head + 1:
                self._index = len(row)

    def handle_endtag(self, tag: str) -> None:
        self._in_head &= tag != "thead"
        if tag in _PARTS:
            self._end_cell()

    def _end_cell(self) -> None:
        if self._in_cell:
            self._rows[-1] += [""] * self._spare
            self._in_cell = False

    def handle_data(self, data: str) -> None:
        if self._in_cell:
            self._rows[-1][-1] += data

    def cells(self) -> tuple[list[list[str]], list[list[str]], int]:
        """The head, the body, and how many columns label the rows. Only a lone table has any."""
        rows = [[cell.strip() for cell in row] for row in self._rows] if self._tables == 1 else []
        return rows[: self._head], rows[self._head :], self._index
