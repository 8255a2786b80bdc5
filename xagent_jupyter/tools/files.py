"""Tools for the files that the server can reach."""

import asyncio
import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ..protocol import limits
from ..protocol.events import Shown
from ..protocol.secrets import MASK
from . import disk, editing, readers, searching
from .api import Action, Context, Tool, ToolError, Use, headline

ENTRIES = 300


def _looking(context: Context, verb: str, path: str) -> Action:
    place = context.places.resolve(path)
    return Action(headline(f"{verb} {path}"), [Shown(f"{verb} {place}")], [place])


class ReadFile(Use):
    """Read a page of a text, Excel, Parquet or notebook file from a line on, or see an image."""

    access = "free"
    path: str
    line: Annotated[int, Meta(ge=1)] = 1

    async def action(self, context: Context) -> Action:
        return _looking(context, "Read", self.path)

    async def run(self, context: Context) -> None:
        size = limits.result_characters(context.task.window) * 3 // 4
        path = context.places.resolve(self.path)
        context.show(await asyncio.to_thread(readers.read, path, self.line, size))


class ListFiles(Use):
    """List a folder, with sizes in bytes."""

    access = "free"
    path: str = "."

    async def action(self, context: Context) -> Action:
        return _looking(context, "List", self.path)

    async def run(self, context: Context) -> str:
        return await asyncio.to_thread(_listing, context.places.resolve(self.path))


def _listing(folder: Path) -> str:
    if not folder.is_dir():
        raise ToolError(f"There is no folder {folder}.")
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name.casefold())
    visible = [entry for entry in entries if not entry.name.startswith(".")]
    lines = [
        f"{entry.name}/"
        if entry.is_dir()
        else f"{entry.name} {entry.stat().st_size}"
        if entry.is_file()
        else entry.name
        for entry in visible[:ENTRIES]
    ]
    if more := len(visible[ENTRIES:]):
        lines.append(f"[{more} more. Use search_files.]")
    if hidden := len(entries) - len(visible):
        lines.append(f"[{hidden} hidden.]")
    return "\n".join(lines) or "(an empty folder)"


class SearchFiles(Use):
    """Find plain text, in any letter case, in the files under a path whose names match a glob.
    With no text, find the files."""

    access = "free"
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
        return await asyncio.to_thread(searching.search, top, self.text, self.glob, context.places)


class _Change(Use):
    path: str

    def apply(self, old: bytes | None) -> bytes:
        raise NotImplementedError

    async def _action(self, context: Context, editable: str) -> Action:
        path = context.places.resolve(self.path)
        old, new, shown = await asyncio.to_thread(self._preview, context, path)
        context.planned[path] = new
        verb = "Create" if old is None else "Change"
        title = headline(f"{verb} {context.places.label(path)}")
        scratch = context.places.is_scratch(path)
        return Action(title, [shown], [path], disk.digest(old), scratch, editable)

    def _preview(self, context: Context, path: Path) -> tuple[bytes | None, bytes, Shown]:
        old = disk.read_existing(context, path)
        new = self.apply(old)
        before = editing.for_display(old) if old and readers.encoding_of(old) else ""
        after = editing.for_display(new)
        if after.count(MASK) > before.count(MASK) and context.masker.mask(before) != before:
            raise ToolError(
                f"That would write {MASK} in place of a real secret, which you only see masked. "
                "Use edit_file, on text that holds no secret."
            )
        note = "" if old is None else " (replaces a binary file)" if old and not before else ""
        diff = disk.unified_diff(context.places.label(path), before, after)
        return old, new, Shown(diff, "diff", f"{path}{' (new)' if old is None else note}")

    async def run(self, context: Context) -> str:
        ((path, data),) = context.planned.items()
        await asyncio.to_thread(disk.write_atomically, path, data)
        context.changed(path)
        return f"Wrote {context.places.label(path)} ({len(data):,} bytes)."


class WriteFile(_Change):
    """Create a text file, or replace all of one."""

    content: str

    async def action(self, context: Context) -> Action:
        return await self._action(context, "content")

    def apply(self, old: bytes | None) -> bytes:
        return self.content.encode()


class EditFile(_Change):
    """Replace the one place in a text file where `old` stands."""

    old: str
    new: str

    async def action(self, context: Context) -> Action:
        return await self._action(context, "new")

    def apply(self, old: bytes | None) -> bytes:
        if old is None:
            raise ToolError(f"There is no file {self.path}.")
        return editing.edit(old, self.old, self.new)


tools = [Tool.of(use) for use in (ReadFile, ListFiles, SearchFiles, WriteFile, EditFile)]
