"""Writes a notebook again without the agent: as ordinary cells, or as one HTML file."""

import re
from pathlib import Path
from typing import Any

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat.v4 import new_code_cell, new_markdown_cell

from ..kernel.errors import AgentError
from ..kernel.magic import options
from ..protocol.errors import Refusal
from ..protocol.record.mime import WIDGET
from ..protocol.statements import indented
from ..sharing import export, record
from .notebooks import MAGIC, bundles, read

_LOAD = re.compile(r"^([ \t]*)%(?:re)?load_ext[ \t]+xagent_jupyter\b([ \t]*\n*)", re.M)
_transform = TransformerManager().transform_cell
# The file runs no script and fetches nothing, whatever its outputs hold.
_POLICY = (
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
)
# This lights up the line that a figure's link has led to.
_TARGET = (
    '<style>[id^="xagent-source-"]{scroll-margin:40vh}'
    '[id^="xagent-source-"]:target'
    "{background:rgba(255,193,7,0.35)!important;color:inherit!important}</style>"
)


def main(notebook: Path, to: str | None, output: Path | None, force: bool) -> int:
    book = read(notebook)
    as_html = to == "html" or (not to and output is not None and output.suffix.lower() == ".html")
    output = output or notebook.with_name(notebook.stem + (".html" if as_html else "-code.ipynb"))
    if output.exists() and (not force or output.samefile(notebook)):
        fix = "Name another output." if output.samefile(notebook) else "Use --force to replace it."
        raise Refusal(f"{output} exists. {fix}")
    output.write_text(_html(book, notebook) if as_html else _code(book), encoding="utf-8")
    print(output)
    return 0


def _html(book: Any, path: Path) -> str:
    from nbconvert import HTMLExporter

    from ..sharing.mathml import typeset

    for cell in book.cells:
        for data in bundles(cell):
            data.pop(WIDGET, None)
    resources = {"metadata": {"name": path.stem, "path": str(path.parent)}}
    page, _ = HTMLExporter(embed_images=True).from_notebook_node(book, resources)
    return typeset(page).replace("<head>", f"<head>{_POLICY}{_TARGET}", 1)


def _code(book: Any) -> str:
    cells = []
    for number, cell in enumerate(book.cells, 1):
        try:
            cells += _replaced(cell) if cell.cell_type == "code" else [cell]
        except (Refusal, AgentError) as error:
            raise Refusal(f"Cell {number}: {error}") from error
    book.cells, book.nbformat_minor = cells, max(book.nbformat_minor, 5)
    return str(nbformat.writes(nbformat.validator.normalize(book)[1]))


def _replaced(cell: Any) -> list[Any]:
    # `%load_ext` may be all that a block holds, as under `try:`, so there it becomes `pass`.
    cell.source, loads = _LOAD.subn(lambda m: m[1] and f"{m[1]}pass{m[2]}", cell.source)
    magics, saved = list(MAGIC.finditer(cell.source)), bundles(cell)
    if not magics:
        return [] if loads and not cell.source.strip() else [cell]
    first = magics[0]
    before, after = cell.source[: first.start()].strip(), cell.source[first.end() :].strip()
    takes_rest = first[0].lstrip().startswith("%%") or not options.split_line(first[2])[1]
    whole = not before and (takes_rest or not after)
    if len(saved) < (1 if whole else len(magics)):
        raise Refusal("It has no saved run. Run it and save the notebook first.")
    if whole:
        return _kept(first[2], saved[0])

    # Among other code, each prompt gives way to the code of its run.
    def code(magic: re.Match[str]) -> str:
        sources = [c.source for c in _kept(magic[2], saved.pop(0)) if c.cell_type == "code"]
        # A cell magic works only at the start of a cell, so it becomes the call that it stands for.
        sources = [_transform(s).rstrip() if s.startswith("%%") else s for s in sources]
        if not any(re.search(r"(?m)^[^#\n]", source) for source in sources):
            sources.append("pass")
        return "\n".join(indented(source, magic[1]) for source in [f"#{magic[2]}", *sources])

    return [new_code_cell(MAGIC.sub(code, cell.source))]


def _kept(line: str, data: dict[str, Any]) -> list[Any]:
    chosen, data = options.parse(options.split_line(line)[0]), record.standing(data)
    new: dict[str, Any] = {"code": new_code_cell, "markdown": new_markdown_cell}
    attach = [Path(path).as_posix() for path in chosen.attach]
    return [new[c["cell_type"]](c["source"]) for c in export.cells(data, attach, chosen.out)]
