"""A notebook: Python fences are code cells, and the text between them is Markdown cells."""

import json
from typing import Any

from .document import Document

_PYTHON = ("python", "python3", "py", "ipython", "ipython3")


def write(document: Document) -> bytes:
    lines = document.markdown.split("\n")
    cells: list[dict[str, Any]] = []

    def add(kind: str, source: str, **fields: Any) -> None:
        if source.strip():
            cell = {"cell_type": kind, "id": f"cell-{len(cells) + 1}", "metadata": {}}
            cells.append(cell | {"source": source.strip("\n").splitlines(keepends=True)} | fields)

    def add_text(start: int, end: int) -> None:
        text = "\n".join(lines[start:end])
        attachments = {
            address.removeprefix("attachment:"): {f"image/{picture.kind}": picture.encoded}
            for address, picture in document.pictures.items()
            if address in text
        }
        add("markdown", text, **({"attachments": attachments} if attachments else {}))

    done = 0
    for node in document.tree.walk():
        if node.type == "fence" and node.info.strip().lower().partition(" ")[0] in _PYTHON:
            assert node.map
            add_text(done, node.map[0])
            add("code", node.content, execution_count=None, outputs=[])
            done = node.map[1]
    add_text(done, len(lines))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4}
    text = json.dumps(notebook | {"nbformat_minor": 5}, indent=1, ensure_ascii=False)
    return f"{text}\n".encode()
