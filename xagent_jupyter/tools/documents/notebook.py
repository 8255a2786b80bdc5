"""A notebook: Python fences are code cells, and the text between them is Markdown cells."""

from typing import Any

import nbformat
from markdown_it.tree import SyntaxTreeNode as Node
from nbformat import v4

from .checks import check
from .document import Document, parser

_PYTHON = ("python", "python3", "py", "ipython", "ipython3")


def write(document: Document) -> bytes:
    lines = document.markdown.split("\n")
    parsed: dict[str, Any] = {"references": {}}
    parser().parse(document.markdown, parsed)
    cells: list[Any] = []

    def add(new_cell: Any, source: str, **fields: Any) -> None:
        if source.strip():  # The id is not random, so a replay writes the same file.
            cells.append(new_cell(source.strip("\n"), id=f"cell-{len(cells) + 1}", **fields))

    def add_text(start: int, end: int) -> None:
        text = "\n".join(lines[start:end])
        # Each cell is read alone, so it needs the addresses of its own [text][label] links.
        for label, link in parsed["references"].items():
            if f"[{label}]" in text.upper() and not start <= link["map"][0] < end:
                text = f"{text.rstrip()}\n\n[{label.lower()}]: <{link['href']}>"
        check(Document(text, document.pictures))
        attachments = {
            address.removeprefix("attachment:"): {f"image/{picture.kind}": picture.encoded}
            for address, picture in document.pictures.items()
            if address in text
        }
        add(v4.new_markdown_cell, text, **({"attachments": attachments} if attachments else {}))

    done = 0
    for node in document.tree.walk():
        if node.type == "fence" and node.info.strip().lower().partition(" ")[0] in _PYTHON:
            assert node.map
            add_text(done, node.map[0])
            add(v4.new_code_cell, node.content)
            _outdent_after(node, lines)
            done = node.map[1]
    add_text(done, len(lines))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    return f"{nbformat.writes(notebook)}\n".encode()


def _outdent_after(node: Node, lines: list[str]) -> None:
    """The rest of a list item begins a cell, where its indent would make it a code block."""
    while (parent := node.parent) and not parent.is_root:
        assert node.map
        assert parent.map
        start, end = node.map[1], parent.map[1]
        indents = [len(line) - len(line.lstrip(" ")) for line in lines[start:end] if line.strip()]
        if indent := min(indents, default=0):
            lines[start:end] = [line[indent:] for line in lines[start:end]]
            lines[end - 1] += "\n"  # Without a blank line, the next item would join this text.
        node = parent
