"""Tools for the files that the server can reach."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta

from ..protocol.events import Shown
from ..protocol.secrets import secrets_in
from . import disk, editing, readers, searching
from .api import Action, Context, Tool, ToolError, Use, headline, page_size

ENTRIES = 300
_SETTING = re.compile(r"""^\s*(?:export )?"?(\w+)"?\s*[=:]\s*["']?([^\s"']+)""", re.M)


def _looking(context: Context, verb: str, path: str) -> Action:
    place = context.places.resolve(path)
    return Action(headline(f"{verb} {path}"), [Shown(f"{verb} {place}")], [place])


class ReadFile(Use):
    """Read a page of a text, Excel, Parquet or notebook file from a line on, or see an image."""

    access = "free"
    path: str
    line: Annotated[int, Meta(ge=1, lt=2**31)] = 1

    async def action(self, context: Context) -> Action:
        return _looking(context, "Read", self.path)

    async def run(self, context: Context) -> None:
        path = context.places.resolve(self.path)
        page = await asyncio.to_thread(readers.read, path, self.line, page_size(context.task))
        # A file such as .env holds secrets that no environment has had yet.
        if context.places.is_guarded(path):
            context.masker.learn(secrets_in(dict(_SETTING.findall(page.text))))
        context.show(page)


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
    writes = True
    edits: ClassVar[str]  # The argument that holds the new text.
    path: str

    def apply(self, old: bytes | None) -> bytes:
        raise NotImplementedError

    def blind_diff(self) -> str:
        """The change as far as the call itself says it."""
        raise NotImplementedError

    async def action(self, context: Context) -> Action:
        places = context.places
        path = places.resolve(self.path)
        old, shown = await asyncio.to_thread(self._preview, context, path)
        title = headline(f"{'Create' if old is None else 'Change'} {places.label(path)}")
        return Action(title, [shown], [path], disk.digest(old), places.is_scratch(path), self.edits)

    def _preview(self, context: Context, path: Path) -> tuple[bytes | None, Shown]:
        old = disk.read_existing(context, path)
        if old is not None and context.places.is_guarded(path):
            # Nobody has allowed reading it yet. Its lines must not reach the saved notebook in a
            # diff, nor the model by whether `old` matches.
            context.planned[path] = old
            with suppress(ToolError):
                context.planned[path] = self.apply(old)
            return old, Shown(self.blind_diff(), "diff", f"{path} (its other lines are not shown)")
        new = context.planned[path] = self.apply(old)
        is_text = old is not None and readers.encoding_of(old) is not None
        before = editing.for_display(old) if old and is_text else ""
        diff = disk.unified_diff(context.places.label(path), before, editing.for_display(new))
        note = " (new)" if old is None else "" if is_text else " (replaces a binary file)"
        return old, Shown(diff, "diff", f"{path}{note}")

    async def run(self, context: Context) -> str:
        (path,) = context.planned  # As it was resolved for the approval.

        def write() -> int:
            data = self.apply(disk.read_regular(path) if path.exists() else None)
            disk.write_atomically(path, data)
            return len(data)

        size = await asyncio.to_thread(write)
        context.changed(path)
        return f"Wrote {context.places.label(path)} ({size:,} bytes)."


class WriteFile(_Change):
    """Create a text file, or replace all of one."""

    edits = "content"
    content: str

    def apply(self, old: bytes | None) -> bytes:
        return self.content.encode()

    def blind_diff(self) -> str:
        return disk.unified_diff(self.path, "(all that is in it now)\n", self.content)


class EditFile(_Change):
    """Replace the one place in a text file where `old` stands."""

    edits = "new"
    old: str
    new: str

    def apply(self, old: bytes | None) -> bytes:
        if old is None:
            raise ToolError(f"There is no file {self.path}.")
        return editing.edit(old, self.old, self.new)

    async def already_done(self, context: Context) -> bool:
        path = context.places.resolve(self.path)
        if context.places.is_guarded(path):
            return False
        data = await asyncio.to_thread(disk.read_regular, path)
        return editing.is_applied(data, self.old, self.new)

    def blind_diff(self) -> str:
        return disk.unified_diff(self.path, f"{self.old}\n", f"{self.new}\n")


tools = [Tool.of(use) for use in (ReadFile, ListFiles, SearchFiles, WriteFile, EditFile)]
