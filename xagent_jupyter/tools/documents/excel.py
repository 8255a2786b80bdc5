"""A workbook: a sheet for each table, and one for the text and the pictures."""

import re
from collections.abc import Iterator
from io import BytesIO
from math import ceil
from typing import Any

from markdown_it.tree import SyntaxTreeNode as Node
from openpyxl import Workbook
from openpyxl.drawing.image import Image
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.hyperlink import Hyperlink

from ..api import ToolError
from .document import Document, is_caption, plain, rows
from .values import typed

_CELL_CHARACTERS = 32_767
_NAME_CHARACTERS = 31
_NOTES_WIDTH = 100  # Excel measures a column's width in characters.
_ROW_PIXELS = 20


def write(document: Document) -> bytes:
    book = Workbook()
    book.properties.title, book.properties.creator = document.title, ""
    notes = book.active
    notes.title = "Notes"
    name = ""
    sheets: dict[Node, str] = {}
    blocks = list(_leaves(document.tree))
    for node in blocks:
        if node.type == "table":
            sheets[node], name = _free_name(name, book.sheetnames), ""
            _table(book.create_sheet(sheets[node]), node)
        elif _is_name(node):
            name = plain(node)
    named = [node for node in blocks if _is_name(node) and _text(node) in sheets.values()]
    if sheets and len(sheets) + len(named) == len(blocks):
        book.remove(notes)  # It would only repeat the names of the sheets.
    else:
        _notes(notes, blocks, sheets, document)
    book.save(data := BytesIO())
    return data.getvalue()


def _leaves(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.type in ("paragraph", "heading", "table", "fence", "code_block"):
            yield child
        else:
            yield from _leaves(child)


def _is_name(node: Node) -> bool:
    """Whether it can name the next table: a heading, or the table's caption."""
    following = node.next_sibling
    above_table = following is not None and following.type == "table"
    return node.type == "heading" or (above_table and is_caption(node))


def _free_name(wanted: str, taken: list[str]) -> str:
    base = " ".join(re.sub(r"[\\/*?:\[\]']", " ", wanted).split()) or f"Table {len(taken)}"
    used = {"history", *map(str.lower, taken)}  # Excel reserves the sheet name "History".
    endings = ["", *(f" {number}" for number in range(2, len(used) + 2))]
    names = (base[: _NAME_CHARACTERS - len(ending)].rstrip() + ending for ending in endings)
    return next(name for name in names if name.lower() not in used)


def _table(sheet: Any, node: Node) -> None:
    for number, cells in enumerate(zip(*rows(node), strict=True), 1):
        name, *texts = map(_text, cells)
        head = _put(sheet, 1, number, name)
        head.font = Font(name="Calibri", size=11, bold=True)
        head.fill = PatternFill("solid", "DDE6F0")
        for row, (value, form) in enumerate(typed(texts), 2):
            _put(sheet, row, number, value).number_format = form
        width = max([len(name) + 2, *map(len, texts)]) + 2  # The filter's button takes room.
        sheet.column_dimensions[get_column_letter(number)].width = min(width, 60)
    sheet.freeze_panes, sheet.auto_filter.ref = "A2", sheet.dimensions


def _notes(sheet: Any, blocks: list[Node], sheets: dict[Node, str], document: Document) -> None:
    sheet.sheet_view.showGridLines = False
    sheet.column_dimensions["A"].width = _NOTES_WIDTH
    row = 1
    for node in blocks:
        if picture := document.picture(node):
            image = Image(BytesIO(picture.data))
            scale = min(1, 700 / image.width)
            image.width, image.height = image.width * scale, image.height * scale
            sheet.add_image(image, f"A{row}")
            row += ceil(image.height / _ROW_PIXELS) + 1
            continue
        if node in sheets:
            cell = _put(sheet, row, 1, f"See the sheet {sheets[node]}")
            cell.hyperlink = Hyperlink(cell.coordinate, location=f"'{sheets[node]}'!A1")
            cell.style = "Hyperlink"
            row += 1
            continue
        row += node.type == "heading" and row > 1
        cell = _put(sheet, row, 1, _marker(node) + _text(node))
        cell.alignment = Alignment(wrap_text=True, vertical="top")
        if node.type == "heading":
            cell.font = Font(name="Calibri", bold=True, size=16 if node.tag == "h1" else 13)
        elif node.type != "paragraph":
            cell.font = Font(name="Consolas", size=10)
        elif is_caption(node):
            cell.font = Font(name="Calibri", size=11, italic=True)
        row += 1


def _marker(node: Node) -> str:
    item = node.parent
    if not item or item.type != "list_item" or node.previous_sibling:
        return ""
    assert item.parent
    number = int(item.parent.attrs.get("start", 1)) + item.parent.children.index(item)
    return "    " * (item.level // 2) + (f"{number}. " if item.info else "• ")


def _text(node: Node) -> str:
    """A block's text, followed by its links' addresses, since a cell cannot link part of a text."""
    links = (part for part in node.walk() if part.type == "link" and part.markup != "autolink")
    return plain(node).rstrip("\n") + "".join(f" ({link.attrs['href']})" for link in links)


def _put(sheet: Any, row: int, column: int, value: object) -> Any:
    cell = sheet.cell(row, column, None if value == "" else value)
    if isinstance(value, str) and value:
        if len(value) > _CELL_CHARACTERS:
            raise ToolError(f"An Excel cell holds at most {_CELL_CHARACTERS:,} characters.")
        cell.data_type = "s"  # openpyxl takes "=…" for a formula, and "#N/A" for an error.
        cell.quotePrefix = value[0] in "=+-@"  # This keeps it text when the user edits the cell.
    return cell
