"""The final check of a document: nothing in it can run, and no format would drop part of it."""

import re

from markdown_it.tree import SyntaxTreeNode as Node

from ..api import ToolError
from .document import Document, parser, rows

# Word takes //host/path for a file on that host.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*(?=:)|//", re.I)
_CELL_END = re.compile(r"(?<!\\)\|")


def check(document: Document) -> None:
    """Raise `ToolError` for anything that the most trusting viewer would run or drop."""
    trusting, lines = parser(html=True), document.markdown.split("\n")
    trusting.validateLink = lambda url: True  # type: ignore[method-assign]
    deepest = trusting.options["maxNesting"] - 1  # The parser skips anything nested deeper.
    for node in Node(trusting.parse(document.markdown)).walk():
        match node.type:
            case "html_block" | "html_inline":
                raise ToolError(f"Put this raw HTML in a code fence: {node.content[:80]}")
            case "image" if node.attrs["src"] not in document.pictures:
                raise ToolError(f"Write the image {node.attrs['src']} as ![caption](address).")
            case "link":
                _check_link(str(node.attrs["href"]))
            case "table":
                _check_widths(node, lines)
            case "list_item" | "blockquote" if node.level >= deepest:
                raise ToolError("Lists or quotes are nested too deeply.")


def _check_link(address: str) -> None:
    scheme = _SCHEME.match(address)
    if scheme and scheme[0].lower() not in ("http", "https", "mailto"):
        raise ToolError(f"A link must be http, https, mailto or relative, not {scheme[0]}.")


def _check_widths(table: Node, lines: list[str]) -> None:
    """Refuse a row with more cells than headings, since Markdown would drop the extra cells."""
    assert table.map
    start, end = table.map
    width = len(rows(table)[0])
    for line in lines[start + 2 : end]:
        cells = _CELL_END.split(line.lstrip(" \t>").removeprefix("|"))
        if "".join(cells[width:]).strip():
            raise ToolError(
                f"This row has more cells than its table has headings: {line[:80]}\n"
                "Write a | inside a cell as \\|, even in code."
            )
