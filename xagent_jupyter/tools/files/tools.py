"""Tools for the files that the server can reach."""

import asyncio
import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta

from ...disk.fingerprints import of_file, of_listing
from ...protocol.events import Shown
from ...protocol.outputs import Output
from ...protocol.previews import Preview
from ...protocol.secrets import MASK
from ..api import Action, Context, Tool, ToolError, Use, headline, page_size
from . import credentials, disk, editing, kept, readers, searching
from .cells import cell_input
from .decoding import encoding_of, text_of
from .diffs import DIFF_CHARACTERS, unified_diff

ENTRIES = 300


def _looking(context: Context, verb: str, path: str) -> Action:
    place = context.places.resolve(path)
    return Action(headline(f"{verb} {path}"), [Shown(f"{verb} {place}")], [place])


class ReadFile(Use):
    """Read a page of a text, Excel, Parquet or notebook file from a line on, or see an image."""

    access = "free"
    observed = True
    judged_by = "inputs"
    shows_files = True
    path: str
    line: Annotated[int, Meta(ge=1, lt=2**31)] = 1

    async def action(self, context: Context) -> Action:
        return _looking(context, "Read", self.path)

    async def run(self, context: Context) -> None:
        path = context.places.resolve(self.path)
        context.show(await asyncio.to_thread(self._page, path, context))

    def _page(self, path: Path, context: Context) -> Output:
        masker, is_own = context.masker, path == context.notebook
        if not is_own:
            context.read(of_file(path, masker))
        page, goes_on = readers.read(path, self.line, page_size(context.task), masker.mask)
        if goes_on or self.line > 1 or context.places.is_guarded(path):
            credentials.learn_from(path, masker)
        if is_own:
            _read_cells(context, path, "")
        return page


def _read_cells(context: Context, notebook: Path, text: str) -> None:
    """Note the cells that hold a text. An agent's are left out, since one holds this run."""
    for cell in readers.cells_in(notebook):
        if not cell.is_agents and text.casefold() in cell.source.casefold():
            context.read(cell_input(cell, context.masker.mask))


class ListFiles(Use):
    """List a folder, with sizes in bytes."""

    access = "free"
    observed = True
    judged_by = "inputs"
    path: str = "."

    async def action(self, context: Context) -> Action:
        return _looking(context, "List", self.path)

    async def run(self, context: Context) -> str:
        return await asyncio.to_thread(_listing, context.places.resolve(self.path), context)


def _listing(folder: Path, context: Context) -> str:
    if not folder.is_dir():
        raise ToolError(f"There is no folder {folder}.")
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name.casefold())
    visible = [entry for entry in entries if not entry.name.startswith(".")]
    lines = list(map(_entry, visible[:ENTRIES]))
    shown = dict(zip((entry.name for entry in visible), lines, strict=False))
    # A notebook's size changes with each save.
    seen = {e.name: "" if e.name.endswith(".ipynb") else shown.get(e.name, "") for e in visible}
    context.read(of_listing(folder, seen))
    if more := len(visible[ENTRIES:]):
        lines.append(f"[{more} more. Use search_files.]")
    if hidden := len(entries) - len(visible):
        lines.append(f"[{hidden} hidden.]")
    return "\n".join(lines) or "(an empty folder)"


def _entry(entry: os.DirEntry[str]) -> str:
    with suppress(OSError):  # A link can lead in a circle.
        if entry.is_dir():
            return f"{entry.name}/"
        if entry.is_file():
            return f"{entry.name} {entry.stat().st_size}"
    return entry.name


class SearchFiles(Use):
    """Find plain text, in any letter case, in the files under a path whose names match a glob.
    With no text, find the files."""

    access = "free"
    observed = True
    judged_by = "inputs"
    text: str = ""
    glob: str = "*"
    path: str = "."

    async def action(self, context: Context) -> Action:
        place = context.places.resolve(self.path)
        what = f"Search for {self.text or self.glob}"
        return Action(headline(what), [Shown(f"{what} in {place / self.glob}")], [place])

    async def run(self, context: Context) -> str:
        top = context.places.resolve(self.path)
        if not top.exists():
            raise ToolError(f"There is no file or folder {top}.")
        if "\n" in self.text:
            raise ToolError("Search for text that is on one line.")
        return await asyncio.to_thread(self._search, top, context)

    def _search(self, top: Path, context: Context) -> str:
        places, mask = context.places, context.masker.mask
        found, ending = searching.search(top, self.text, self.glob, places, mask)
        lines = [places.label(path) + hit for path, hits in found.items() for hit in hits]
        if self.text and (own := context.notebook) and own.is_relative_to(top):
            found.pop(own, None)  # Its file holds this very search, so only its cells count.
            with suppress(ToolError):
                _read_cells(context, own, self.text)
        names = (path.relative_to(top).as_posix() for path in found)
        context.read(of_listing(top, dict(zip(names, map("".join, found.values()), strict=True))))
        return "\n".join([*lines, *filter(None, [ending])]) or "No matches."


class _Change(Use):
    writes = observed = True
    takes_masks = True
    edits: ClassVar[str]  # The argument that holds the new text.
    path: str

    def apply(self, old: bytes | None, context: Context) -> editing.Edit:
        raise NotImplementedError

    def blind_diff(self, label: str) -> str:
        """The change as far as the call itself says it."""
        raise NotImplementedError

    async def action(self, context: Context) -> Action:
        if MASK in self.path:
            raise ToolError(f"{MASK} stands for a secret, and cannot be a part of a path.")
        places = context.places
        path = places.resolve(self.path)
        old, shown = await asyncio.to_thread(self._preview, context, path)
        title = headline(f"{'Create' if old is None else 'Change'} {places.label(path)}")
        return Action(title, [shown], [path], disk.digest(old), places.is_scratch(path), self.edits)

    def _preview(self, context: Context, path: Path) -> tuple[bytes | None, Shown]:
        old, label = disk.read_existing(context, path), context.places.label(path)
        unseen = f"{path} (its other lines are not shown)"
        if old is not None and context.places.is_guarded(path):
            # Nobody has allowed reading it yet. Its lines must not reach the card in a diff, nor
            # the model by whether `old` matches.
            context.planned[path] = old
            with suppress(ToolError):
                context.planned[path] = self.apply(old, context).data
            return old, Shown(self.blind_diff(self.path), "diff", unseen)
        edit = self.apply(old, context)
        context.planned[path] = edit.data
        if not encoding_of(edit.data):
            raise ToolError("It is a binary file, not text.")
        diff = unified_diff(label, edit.before, edit.after)
        if not (old and encoding_of(old)):
            note = " (new)" if old is None else " (replaces a binary file)" if old else ""
            return old, Shown(diff, "diff", f"{path}{note}")
        blind = Shown(self.blind_diff(label), "diff", unseen)
        if len(diff) > len(blind.text) + 2 * DIFF_CHARACTERS:  # Its lines are that long.
            return old, blind
        return old, Preview(diff, "diff", str(path), stored=blind)

    async def run(self, context: Context) -> str:
        (path,) = context.planned  # This is the path as it was resolved for the approval.

        def write() -> int:
            data = self.apply(disk.read_regular(path) if path.exists() else None, context).data
            disk.write_atomically(path, data)
            return len(data)

        size = await asyncio.to_thread(write)
        context.changed(path)
        return f"Wrote {context.places.label(path)} ({size:,} bytes)."


class WriteFile(_Change):
    """Create a text file, or replace all of one."""

    edits = "content"
    content: str

    def as_cell(self) -> str:
        return kept.writing({self.path: self.content})

    def apply(self, old: bytes | None, context: Context) -> editing.Edit:
        data = editing.rewrite(old, self.content, context.masker)
        before = text_of(old or b"") or ""
        # A diff only counts the lines of a file that are this far past the end of the new text.
        shown = len(self.content) + 2 * DIFF_CHARACTERS
        rest = "\n" * before.count("\n", shown)
        before = context.masker.mask(before[:shown]) + rest
        return editing.Edit(data, before, self.content)

    def blind_diff(self, label: str) -> str:
        return unified_diff(label, "(all that is in it now)\n", self.content)


class EditFile(_Change):
    """Replace the one place in a text file where `old` stands."""

    builds_on_file = True
    edits = "new"
    old: str
    new: str

    def as_cell(self) -> str:
        return kept.replacing(self.path, self.old, self.new)

    def apply(self, old: bytes | None, context: Context) -> editing.Edit:
        if old is None:
            raise ToolError(f"There is no file {self.path}.")
        return editing.edit(old, self.old, self.new, context.masker, partial(self._own, context))

    def _own(self, context: Context, secret: str) -> bool:
        """Whether the model wrote it into this file. What a record quotes is no guess either."""
        label = context.places.label(context.places.resolve(self.path))
        calls = list(context.task.calls.values())
        return context.task.replay is not None or any(
            label in call.files and json.dumps(secret)[1:-1] in call.part.arguments
            for call in calls
        )

    async def already_done(self, context: Context) -> bool:
        path = context.places.resolve(self.path)
        if context.places.is_guarded(path):
            return False
        data = await asyncio.to_thread(disk.read_regular, path)
        return await asyncio.to_thread(editing.is_applied, data, self.old, self.new, context.masker)

    def blind_diff(self, label: str) -> str:
        return unified_diff(label, f"{self.old}\n", f"{self.new}\n")


tools = [Tool.of(use) for use in (ReadFile, ListFiles, SearchFiles, WriteFile, EditFile)]
