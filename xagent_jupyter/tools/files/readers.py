"""Files as the model reads them: a page of text, a table, an image or a notebook."""

import csv
import io
import json
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ...protocol import cells, limits
from ...protocol.outputs import Image, Output, Plain
from ...protocol.secrets.tables import HEADER_LINES
from ..api import ToolError
from .cells import cell_texts
from .decoding import image_kind, open_text
from .disk import check_regular, read_regular

Page = tuple[Output, bool]

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
LINE_CHARACTERS = 2000
_MASKED_CHARACTERS = 20_000  # This much of a line is masked, which is far more than is shown.
_LINES_ABOVE = 120  # The longest private keys have about a hundred lines.


def read(path: Path, line: int, characters: int, mask: Callable[[str], str]) -> Page:
    """A page that begins at a line and holds about so many characters, and whether more follows.

    The page is masked as it enters the task. Here `mask` learns from what is around the page, and
    hides what a cut would halve.
    """
    check_regular(path)
    suffix = path.suffix.lower()
    if suffix in IMAGES:
        return _image(path), False
    if suffix in (".xlsx", ".xlsm"):
        return _page(_sheets(path, mask), line, characters, mask)
    if suffix == ".parquet":
        return _page(_parquet(path, mask), line, characters, mask)
    if suffix == ".ipynb":
        return _page(
            "\n".join(cell_texts(cells_in(path), mask)).splitlines(), line, characters, mask
        )
    with open_text(path) as file:
        return _page(_bounded_lines(file, line, mask), line, characters, mask)


def _bounded_lines(file: IO[str], first: int, mask: Callable[[str], str]) -> Iterator[str]:
    """The file's lines, each cut short as it is read, since one line can be a gigabyte long."""
    for number, line in enumerate(iter(partial(file.readline, _MASKED_CHARACTERS), ""), 1):
        rest, unread = line, 0
        while rest and not rest.endswith("\n"):
            rest = file.readline(2**20)
            unread += len(rest.removesuffix("\n"))
        line = line.removesuffix("\n")
        yield _cut(line, LINE_CHARACTERS + 1, mask if number >= first else str, unread)


def _cut(line: str, width: int, mask: Callable[[str], str], unread: int = 0) -> str:
    if len(line) <= width:
        return line
    return mask(line[:_MASKED_CHARACTERS])[:width] + _more(len(line) + unread - width)


def _more(characters: int) -> str:
    return f" [… {characters:,} more characters on this line]" if characters > 0 else ""


def _page(lines: Iterable[str], first: int, characters: int, mask: Callable[[str], str]) -> Page:
    lines, page, more = iter(lines), list[str](), ""
    # A table's header, and the lines just above the page, can show what on it is a secret.
    above = [*islice(lines, min(first - 1, HEADER_LINES))]
    above += deque(islice(lines, first - 1 - len(above)), _LINES_ABOVE)
    for number, line in enumerate(lines, first):
        characters -= len(line) + 1
        if page and characters < 0:
            more = f"\n[Lines {first} to {number - 1}. Continue with line={number}.]"
            break
        page.append(line)
    if not page and first > 1:
        raise ToolError(f"The file ends before line {first}.")
    text = "\n".join(page)
    if above:
        before = "\n".join([*above, ""])
        whole = mask(before + text)
        if whole != mask(before) + mask(text):
            text = whole.split("\n", mask(before).count("\n"))[-1]
    return Plain(text + more or "(an empty file)", "value"), bool(more)


def _image(path: Path) -> Image:
    data = read_regular(path, limits.IMAGE_BYTES)
    if not (kind := image_kind(data)):
        raise ToolError(f"{path.name} is not a PNG, JPEG, GIF or WebP image.")
    return Image(f"[image {path.name}]", f"data:image/{kind};base64,{b64encode(data).decode()}")


def _row(cells: Iterable[Any], mask: Callable[[str], str]) -> str:
    dates = (c.date() if isinstance(c, datetime) and c.time() == time() else c for c in cells)
    text = io.StringIO()
    csv.writer(text).writerow(dates)
    return _cut(text.getvalue().removesuffix("\r\n"), LINE_CHARACTERS, mask)


def _sheets(path: Path, mask: Callable[[str], str]) -> Iterator[str]:
    try:
        import openpyxl
    except ImportError:
        raise ToolError("Excel files need: pip install 'xagent-jupyter[documents]'") from None
    load = partial(openpyxl.load_workbook, path, read_only=True)
    try:
        with closing(load(data_only=True)) as results, closing(load()) as sources:
            for sheets in zip(results.worksheets, sources.worksheets, strict=True):
                yield f"## Sheet {sheets[0].title}"
                for sheet in sheets:
                    sheet.reset_dimensions()  # Some programs state a size that is too small.
                for row in zip(*(sheet.rows for sheet in sheets), strict=True):
                    yield _row(map(_cell, *row), mask)
    except Exception as error:
        raise ToolError(f"{path.name} is not a readable Excel file: {error}") from error


def _cell(result: Any, source: Any) -> Any:
    """A cell's value, or its formula if no spreadsheet program has computed that yet."""
    uncomputed = result.value is None and result.data_type == "n"
    return source.value if uncomputed and isinstance(source.value, str) else result.value


def _parquet(path: Path, mask: Callable[[str], str]) -> Iterator[str]:
    try:
        from pyarrow import parquet
    except ImportError:
        raise ToolError("Parquet files need: pip install pyarrow") from None
    try:
        opened = parquet.ParquetFile(path)
    except ValueError as error:
        raise ToolError(f"{path.name} is not a readable Parquet file: {error}") from error
    with opened as file:
        yield f"## {file.metadata.num_rows} rows"
        yield _row(file.schema_arrow.names, mask)
        for batch in file.iter_batches(1000):
            yield from (_row(row.values(), mask) for row in batch.to_pylist())


def cells_in(path: Path) -> list[cells.Cell]:
    try:
        saved = json.loads(read_regular(path, 5 * limits.FILE_BYTES))["cells"]
        return [cells.read(number, raw) for number, raw in enumerate(saved, 1)]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ToolError(f"{path.name} is not a readable notebook: {error!r}") from error
