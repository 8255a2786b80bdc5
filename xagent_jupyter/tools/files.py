"""Tools for the files that the server can reach."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta

from ..protocol.events import Shown
from ..protocol.secrets import Masker, secrets_in
from . import disk, editing, readers, searching
from .api import Action, Context, Tool, ToolError, Use, headline, page_size
from .decoding import text_of
from .diffs import unified_diff

ENTRIES = 300
_SETTING = re.compile(
    r"""^[ \t]*+(?:export )?"?([\w.-]++)"?\s*[=:]\s*(?:"([^"\n]+)"|'([^'\n]+)'|["']?([^\s"']+))""",
    re.M,
)


def _looking(context: Context, verb: str, path: str) -> Action:
    place = context.places.resolve(path)
    return Action(headline(f"{verb} {path}"), [Shown(f"{verb} {place}")], [place])


def _secrets_set_in(text: str) -> list[str]:
    """A guarded file, such as .env, holds secrets that no environment has had yet."""
    # One at a time, since each section of a file can set the same name.
    settings = [{re.sub("[.-]", "_", name): "".join(v)} for name, *v in _SETTING.findall(text)]
    addresses = {"": text}
    return [secret for setting in (*settings, addresses) for secret in secrets_in(setting)]


class ReadFile(Use):
    """Read a page of a text, Excel, Parquet or notebook file from a line on, or see an image."""

    access = "free"
    path: str
    line: Annotated[int, Meta(ge=1, lt=2**31)] = 1

    async def action(self, context: Context) -> Action:
        return _looking(context, "Read", self.path)

    async def run(self, context: Context) -> None:
        path = context.places.resolve(self.path)
        size, mask = page_size(context.task), context.masker.mask
        page = await asyncio.to_thread(readers.read, path, self.line, size, mask)
        if context.places.is_guarded(path):
            context.masker.learn(_secrets_set_in(page.text))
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
    lines = list(map(_entry, visible[:ENTRIES]))
    if more := len(visible[ENTRIES:]):
        lines.append(f"[{more} more. Use search_files.]")
    if hidden := len(entries) - len(visible):
        lines.append(f"[{hidden} hidden.]")
    return "\n".join(lines) or "(an empty folder)"


def _entry(entry: os.DirEntry[str]) -> str:
    with suppress(OSError):  # Such as a link that leads in a circle.
        if entry.is_dir():
            return f"{entry.name}/"
        if entry.is_file():
            return f"{entry.name} {entry.stat().st_size}"
    return entry.name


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
        if "\n" in self.text:
            raise ToolError("Search for text that is on one line.")
        # A copy, since only the loop may teach the server's.
        places, masker = context.places, Masker(context.masker.secrets)

        def mask(line: str) -> str:
            if places.is_guarded(top):
                masker.learn(_secrets_set_in(line))
            return masker.mask(line)

        return await asyncio.to_thread(searching.search, top, self.text, self.glob, places, mask)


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
        before, after = text_of(old or b""), text_of(new)
        if after is None:
            raise ToolError("It is a binary file, not text.")
        diff = unified_diff(context.places.label(path), before or "", after)
        note = " (new)" if old is None else " (replaces a binary file)" if before is None else ""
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
        return unified_diff(self.path, "(all that is in it now)\n", self.content)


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
        return unified_diff(self.path, f"{self.old}\n", f"{self.new}\n")


tools = [Tool.of(use) for use in (ReadFile, ListFiles, SearchFiles, WriteFile, EditFile)]
