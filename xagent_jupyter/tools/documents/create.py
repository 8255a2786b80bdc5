"""The tool that makes a document."""

import asyncio
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ...disk.fingerprints import of_file
from ...protocol.events import Shown
from ..api import Action, Context, ToolError, Use, headline
from ..files import kept
from ..files.disk import digest, read_existing, write_atomically

if TYPE_CHECKING:
    from .document import Document
    from .exhibits import Exhibits

# Each suffix has the module that writes it, and the packages that the module needs.
FORMATS = {
    ".md": ("markdown", ()),
    ".html": ("html", ()),
    ".docx": ("word", ("docx",)),
    ".xlsx": ("excel", ("openpyxl", "PIL")),
    ".ipynb": ("notebook", ()),
}


class CreateDocument(Use):
    """Make a .md, .html, .docx, .xlsx or .ipynb file from Markdown. Insert this task's plots and
    displayed tables as ![caption](plot:1) or ![caption](table:2), counted in order of appearance,
    or plot:last, or a cell's as plot:4.1. In .xlsx each table is a sheet. In .ipynb python
    fences are code cells."""

    writes = observed = True
    path: str
    content: str

    def as_cell(self) -> str | None:
        """Only Markdown in which `compose` has nothing to patch is written as it was given."""
        printable = self.content.replace("\n", "").replace("\t", "").isprintable()
        patched = "![" in self.content or "<" in self.content or not printable
        if patched or not self.path.lower().endswith(".md"):
            return None
        return kept.writing({self.path: self.content.rstrip() + "\n"})

    async def action(self, context: Context) -> Action:
        path = context.places.resolve(self.path)
        await asyncio.to_thread(_check_format, path)
        old = await asyncio.to_thread(read_existing, context, path)
        document, exhibits = await self._composed(context)
        label = context.places.label(path)
        verb, state = ("Create", "new file") if old is None else ("Replace", "replaces the file")
        return Action(
            headline(f"{verb} {label}"),
            [Shown(self.content, "markdown", f"{label} ({state})"), *exhibits.shown],
            paths=[path, *exhibits.files],
            basis=digest(old) + digest(b"".join(p.data for p in document.pictures.values())),
            low_risk=context.places.is_scratch(path),
            editable="content",
        )

    async def run(self, context: Context) -> str:
        path = context.places.resolve(self.path)
        document, exhibits = await self._composed(context)
        data = await asyncio.to_thread(_written, document, path)
        await asyncio.to_thread(write_atomically, path, data)
        context.changed(path)
        context.read(*exhibits.inputs)
        for file in exhibits.files:
            context.read(await asyncio.to_thread(of_file, file, context.masker))
        # The model counted the plots and tables itself, so it is told which ones it got.
        sources = [f"{shown.label}." for shown in exhibits.shown]
        return "\n".join([f"Wrote {context.places.label(path)}.", *sources])

    async def _composed(self, context: Context) -> "tuple[Document, Exhibits]":
        # These are imported late, since they load the parser and every server loads this module.
        from .compose import compose
        from .exhibits import Exhibits, cells_named

        numbers = cells_named(self.content)
        book, cells = await context.cells(*numbers) if numbers else (None, [])
        exhibits = Exhibits(context, cells, bool(book and book.as_saved))
        return await asyncio.to_thread(compose, self.content, exhibits), exhibits


def _check_format(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise ToolError(f"The path must end in one of {', '.join(FORMATS)}.")
    if not all(map(find_spec, FORMATS[suffix][1])):
        raise ToolError(
            f"{suffix} files need packages that the Jupyter server lacks. "
            "The user can run: pip install 'xagent-jupyter[documents]'"
        )


def _written(document: "Document", path: Path) -> bytes:
    writer = import_module(f".{FORMATS[path.suffix.lower()][0]}", __package__)
    data: bytes = writer.write(document)
    return data
