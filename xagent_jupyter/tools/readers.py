"""Files as the model reads them: a page of text, a table, an image or a notebook."""

import csv
import io
import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ..protocol import limits
from ..protocol.outputs import Image, Output, Plain
from .api import ToolError
from .decoding import image_kind, open_text
from .disk import check_regular, read_regular

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
LINE_CHARACTERS = 2000


def read(path: Path, line: int, characters: int, mask: Callable[[str], str]) -> Output:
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
        return _page(_notebook(path, mask).splitlines(), line, characters)
    with open_text(path) as file:
        return _page(_bounded_lines(file), line, characters)


def _bounded_lines(file: IO[str]) -> Iterator[str]:
    """A file can be one line of a gigabyte."""
    while line := file.readline(LINE_CHARACTERS + 1):
        rest, cut = line, 0
        while rest and not rest.endswith("\n"):
            rest = file.readline(2**20)
            cut += len(rest.removesuffix("\n"))
        yield line.removesuffix("\n") + _more(cut)


def _more(characters: int) -> str:
    return f" [… {characters:,} more characters on this line]" if characters > 0 else ""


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
    if not (kind := image_kind(data)):
        raise ToolError(f"{path.name} is not a PNG, JPEG, GIF or WebP image.")
    return Image(f"[image {path.name}]", f"data:image/{kind};base64,{b64encode(data).decode()}")


def _row(cells: Iterable[Any]) -> str:
    dates = (c.date() if isinstance(c, datetime) and c.time() == time() else c for c in cells)
    text = io.StringIO()
    csv.writer(text).writerow(dates)
    row = text.getvalue().removesuffix("\r\n")
    return row[:LINE_CHARACTERS] + _more(len(row) - LINE_CHARACTERS)


def _sheets(path: Path) -> Iterator[str]:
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
                    yield _row(map(_cell, *row))
    except Exception as error:
        raise ToolError(f"{path.name} is not a readable Excel file: {error}") from error


def _cell(result: Any, source: Any) -> Any:
    """A formula that a script wrote has no result until a spreadsheet program has saved it."""
    uncomputed = result.value is None and result.data_type == "n"
    return source.value if uncomputed and isinstance(source.value, str) else result.value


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


def _notebook(path: Path, mask: Callable[[str], str]) -> str:
    try:
        cells = json.loads(read_regular(path, 5 * limits.FILE_BYTES))["cells"]
        return "\n".join(cell_texts(cells, mask))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ToolError(f"{path.name} is not a readable notebook: {error!r}") from error


def cell_texts(cells: list[dict[str, Any]], mask: Callable[[str], str]) -> list[str]:
    """Masked already, since a cut could halve a secret."""
    blocks = []
    for number, cell in enumerate(cells, 1):
        blocks.append(f"## Cell {number} ({cell['cell_type']})\n{mask(''.join(cell['source']))}")
        if shown := mask("\n".join(map(_output_text, cell.get("outputs", [])))).strip():
            brief = shown if len(shown) <= 600 else f"{shown[:300]}\n[…]\n{shown[-300:]}"
            blocks[-1] += f"\nOutput:\n{brief}"
    return blocks


def _output_text(output: dict[str, Any]) -> str:
    if "ename" in output:
        return f"{output['ename']}: {output['evalue']}"
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", "")).rstrip()
