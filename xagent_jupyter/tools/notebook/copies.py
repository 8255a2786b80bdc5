"""A notebook's cells, where they are newest: in a page that has it open, or else in its file."""

import asyncio
from typing import Any

import msgspec
from jupyter_core.utils import ensure_async
from tornado.web import HTTPError

from ...protocol.events import Origin
from ..api import ToolError
from ..hosting import Pages, Server
from .targets import Cell, Operation


class Edit(msgspec.Struct):
    """A change to one cell. `labextension/src/lab/cells.ts` mirrors `apply` for open notebooks."""

    operation: Operation
    index: int
    # These must be unchanged: the cell's id and source, or the id of the cell above a new one.
    expected: list[str]
    cell: Cell  # This is the cell as it will be after the edit.

    def apply(self, cells: list[Cell]) -> None:
        if footing(cells, self.operation, self.index) != self.expected:
            raise ToolError("The notebook has just changed, so nothing was edited. Read it again.")
        if self.operation == "insert":
            cells.insert(self.index, self.cell)
        elif self.operation == "replace":
            cells[self.index]["source"] = self.cell["source"]
        else:
            del cells[self.index]


def footing(cells: list[Cell], operation: Operation, index: int) -> list[str]:
    if operation == "insert":
        return [cell.get("id", "") for cell in cells[max(index - 1, 0) : index]]
    return [cell.get(key, "") for cell in cells[index : index + 1] for key in ("id", "source")]


class Copies:
    def __init__(self, server: Server, pages: Pages) -> None:
        self._server, self._pages = server, pages
        self._writing = asyncio.Lock()  # The steps of a plan can edit at the same time.

    async def path(self, origin: Origin) -> str:
        """The notebook's present path. It is found by its kernel, which a renamed one keeps."""
        paths = [s["path"] for s in await self._sessions() if s["kernel"]["id"] == origin.kernel_id]
        path = paths[0] if paths and origin.notebook not in paths else origin.notebook
        if not path:
            raise ToolError("This task has no notebook.")
        return path

    async def read(self, path: str) -> list[Cell]:
        if page := self._pages.holding(path):
            return await page.ask({"path": path})
        return list((await self._file(path))["cells"])

    async def check_reach(self, path: str) -> None:
        """Raise if an unreachable editor has the file open, as a write could lose its edits."""
        kernels = [s["kernel"] for s in await self._sessions() if s["path"] == path]
        if any(kernel.get("connections") for kernel in kernels) and not self._pages.holding(path):
            raise ToolError(
                f"{path} seems to be open in an editor that cannot be reached, and changing its "
                "file could lose unsaved work. Give the user the cell's text instead."
            )

    async def edit(self, path: str, edit: Edit) -> None:
        if page := self._pages.holding(path):
            await page.ask({"path": path, "edit": edit})
            return
        async with self._writing:
            await self.check_reach(path)
            notebook = await self._file(path)
            if notebook["nbformat_minor"] < 5:
                edit.cell.pop("id", None)  # That format has no ids.
            edit.apply(notebook["cells"])
            await self._contents("save", {"type": "notebook", "content": notebook}, path)

    async def _sessions(self) -> list[dict[str, Any]]:
        sessions = await self._server.session_manager.list_sessions()
        return [session for session in sessions if session["type"] == "notebook"]

    async def _file(self, path: str) -> Any:
        return (await self._contents("get", path, type="notebook"))["content"]

    async def _contents(self, method: str, *arguments: Any, **options: Any) -> Any:
        try:
            call = getattr(self._server.contents_manager, method)
            return await ensure_async(call(*arguments, **options))
        except HTTPError as error:
            raise ToolError(error.get_message() or str(error)) from error
