"""Files as the model reads them: a page of text, a table, an image or a notebook."""

import codecs
import csv
import io
import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ..protocol import limits
from ..protocol.outputs import Image, Output, Plain
from .api import ToolError
from .disk import check_regular, read_regular

IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_IMAGE_STARTS = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}
LINE_CHARACTERS = 2000


def read(path: Path, line: int, characters: int) -> Output:
    """A page that begins at a line, and holds about so many characters."""
    check_regular(path)
    suffix = path.suffix.lower()
    if suffix in IMAGES:
        return _image(path)
    if suffix in (".xlsx", ".xlsm"):
        return _page(_sheets(path), line, characters)
    if suffix == ".parquet":
        return _page(_parquet(path), line, characters)
    if suffix == ".ipynb":
        return _page(_notebook(path).splitlines(), line, characters)
    with open_text(path) as file:
        if file is None:
            raise ToolError(f"{path.name} is a binary file. Use run_python for it.")
        return _page(bounded_lines(file), line, characters)


def encoding_of(start: bytes) -> str | None:
    """UTF-16 says so in its first bytes. Any other file with a NUL is not text."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16-le" if start.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
    return None if b"\0" in start[:8192] else "utf-8"


@contextmanager
def open_text(path: Path) -> Iterator[IO[str] | None]:
    with path.open("rb") as file:
        encoding = encoding_of(file.peek(8192))
        # A byte that is not UTF-8 shows as \xe9, so that nothing is guessed or lost.
        yield io.TextIOWrapper(file, encoding, "backslashreplace") if encoding else None


def bounded_lines(file: IO[str]) -> Iterator[str]:
    """A file can be one line of a gigabyte."""
    mark = "\ufeff"
    while line := file.readline(LINE_CHARACTERS + 1):
        rest, cut = line, 0
        while len(line) > LINE_CHARACTERS and rest and not rest.endswith("\n"):
            cut += len(rest := file.readline(2**20))
        note = f" [… {cut:,} more characters on this line]" if cut > 1 else ""
        yield line.removeprefix(mark).removesuffix("\n") + note
        mark = ""


def _page(lines: Iterable[str], first: int, characters: int) -> Plain:
    page: list[str] = []
    for number, line in enumerate(islice(lines, first - 1, None), first):
        characters -= len(line) + 1
        if page and characters < 0:
            page.append(f"[Lines {first} to {number - 1}. Continue with line={number}.]")
            break
        page.append(line)
    if not page and first > 1:
        raise ToolError(f"The file ends before line {first}.")
    return Plain("\n".join(page) or "(an empty file)", "value")


def _image(path: Path) -> Image:
    data = read_regular(path, limits.IMAGE_BYTES)
    # Providers refuse a whole request over one image whose type is wrong.
    kind = next((kind for start, kind in _IMAGE_STARTS.items() if data.startswith(start)), None)
    if kind is None:
        raise ToolError(f"{path.name} is not a PNG, JPEG, GIF or WebP image.")
    return Image(f"[image {path.name}]", f"data:image/{kind};base64,{b64encode(data).decode()}")


def _row(cells: Iterable[Any]) -> str:
    dates = (c.date() if isinstance(c, datetime) and c.time() == time() else c for c in cells)
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(dates)
    return text.getvalue()[:LINE_CHARACTERS]


def _sheets(path: Path) -> Iterator[str]:
    try:
        import openpyxl
    except ImportError:
        raise ToolError("Excel files need: pip install 'xagent-jupyter[documents]'") from None
    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except Exception as error:
        raise ToolError(f"{path.name} is not a readable Excel file: {error}") from error
    with closing(book):
        for sheet in book.worksheets:
            yield f"## Sheet {sheet.title}"
            yield from map(_row, sheet.iter_rows(values_only=True))


def _parquet(path: Path) -> Iterator[str]:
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
        yield _row(file.schema_arrow.names)
        for batch in file.iter_batches(1000):
            yield from (_row(row.values()) for row in batch.to_pylist())


def _notebook(path: Path) -> str:
    try:
        return notebook_text(json.loads(read_regular(path, 5 * limits.FILE_BYTES))["cells"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ToolError(f"{path.name} is not a readable notebook: {error!r}") from error


def notebook_text(cells: list[dict[str, Any]], first: int = 1) -> str:
    blocks = []
    for number, cell in enumerate(cells, first):
        blocks.append(f"## Cell {number} ({cell['cell_type']})\n{''.join(cell['source'])}")
        if shown := "\n".join(map(_output_text, cell.get("outputs", []))).strip():
            brief = shown if len(shown) <= 600 else f"{shown[:300]}\n[…]\n{shown[-300:]}"
            blocks.append(f"Output:\n{brief}")
    return "\n".join(blocks)


def _output_text(output: dict[str, Any]) -> str:
    if "ename" in output:
        return f"{output['ename']}: {output['evalue']}"
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", "")).rstrip()
