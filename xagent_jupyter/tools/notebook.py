"""Tools for the notebook that the task was started in."""

from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ..protocol.events import Shown
from .api import Action, Context, Family, Setup, Tool, ToolError, Use, page_of
from .diffs import unified_diff
from .notebook_copies import Cell, Copies, Edit, Operation, footing
from .readers import cell_texts

# Keys of `Context.planned`. They are relative, so no file can have them.
_CELLS, _EDIT = Path("notebook cells"), Path("notebook edit")


class ReadNotebook(Use):
    """Read the user's notebook as it is now: numbered cells with short outputs."""

    access = "free"
    offset: Annotated[int, Meta(ge=0)] = 0

    async def action(self, context: Context) -> Action:
        path = await _copies(context).path(context.task.origin)
        return Action("Read the notebook", paths=[_file(context, path)])

    async def run(self, context: Context) -> str:
        copies = _copies(context)
        cells = await copies.read(await copies.path(context.task.origin))
        text = "\n".join(cell_texts(cells, context.masker.mask)) or "The notebook has no cells."
        if self.offset >= len(text):
            raise ToolError(f"The notebook's text ends at offset {len(text)}.")
        return page_of(text, self.offset, context.task)


class EditNotebook(Use):
    """Insert, replace or delete one cell of the user's notebook, without running it. `cell` is
    its number in read_notebook. An inserted cell takes that number, or by default goes last."""

    operation: Operation
    cell: int | None = None
    source: str | None = None
    cell_type: Literal["code", "markdown", "raw"] | None = None

    async def action(self, context: Context) -> Action:
        copies, planned = _copies(context), context.planned
        path = await copies.path(context.task.origin)
        await copies.check_reach(path)
        cells = msgspec.json.decode(planned[_CELLS]) if _CELLS in planned else None
        cells = await copies.read(path) if cells is None else cells

        index = self._index(len(cells))
        if self.operation == "insert":
            old, cell = "", self._new(cells, index)
        else:
            old, cell = cells[index]["source"], self._changed(cells[index], context)
        edit = Edit(self.operation, index, footing(cells, self.operation, index), cell)
        edit.apply(cells)
        planned[_CELLS], planned[_EDIT] = msgspec.json.encode(cells), msgspec.json.encode(edit)

        what, file = f"{cell['cell_type']} cell {index + 1}", _file(context, path)
        label = f"{context.places.label(file)}, {what}"
        diff = unified_diff(label, _lines(old), _lines(cell["source"]))
        return Action(
            f"{self.operation.capitalize()} {what}",
            [Shown(diff, "diff") if old or cell["source"] else Shown("An empty cell", label=label)],
            [file],
            _digest(edit.expected),
            editable=None if self.operation == "delete" else "source",
        )

    async def run(self, context: Context) -> str:
        copies, edit = _copies(context), msgspec.json.decode(context.planned[_EDIT], type=Edit)
        path = await copies.path(context.task.origin)
        await copies.edit(path, edit)
        context.changed(_file(context, path))
        return {
            "insert": "Inserted cell {}, without running it. Later cells are renumbered.",
            "replace": "Replaced cell {}, without running it.",
            "delete": "Deleted cell {}. Later cells are renumbered.",
        }[self.operation].format(edit.index + 1)

    def _index(self, count: int) -> int:
        last = count + (self.operation == "insert")
        number = last if self.cell is None and self.operation == "insert" else self.cell
        if number is None or not 1 <= number <= last:
            raise ToolError(f"Give `cell` as a number from 1 to {last}.")
        return number - 1

    def _source(self) -> str:
        if self.source is None:
            raise ToolError("Give the cell's whole text as `source`.")
        return self.source

    def _new(self, cells: list[Cell], index: int) -> Cell:
        kind = self.cell_type or "code"
        # Not random: the reply's next edit may have been approved against this cell.
        name = _digest([index, [cell.get("id") for cell in cells]])[:16]
        cell: Cell = {"id": name, "cell_type": kind, "source": self._source(), "metadata": {}}
        return cell | ({"outputs": [], "execution_count": None} if kind == "code" else {})

    def _changed(self, cell: Cell, context: Context) -> Cell:
        deletes = self.operation == "delete"
        if cell.get("id", "") == context.task.origin.cell_id:
            raise ToolError(f"Cell {self.cell} holds this conversation, so it cannot be changed.")
        if cell["metadata"].get("deletable" if deletes else "editable") is False:
            raise ToolError(f"The user has locked cell {self.cell}.")
        if not deletes and self.cell_type not in (None, cell["cell_type"]):
            raise ToolError("To change a cell's type, delete it and insert another.")
        if not deletes and self.source == cell["source"]:
            raise ToolError(f"Cell {self.cell} already has that text.")
        return {"cell_type": cell["cell_type"], "source": "" if deletes else self._source()}


class Notebooks(Family):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        copies = Copies(setup.server, setup.settings.pages)
        self._tools = [Tool.of(ReadNotebook, copies), Tool.of(EditNotebook, copies)]

    async def tools(self) -> list[Tool]:
        # A server that a kernel started for itself knows of no notebook.
        return [] if self.setup.settings.private else self._tools


def _copies(context: Context) -> Copies:
    copies: Copies = context.owner
    return copies


def _file(context: Context, path: str) -> Path:
    return context.places.resolve(str(context.places.root / path))


def _lines(source: str) -> str:
    """A cell's last line has no line end, which a diff would remark on every time."""
    return source and source + "\n"


def _digest(value: Any) -> str:
    return sha256(msgspec.json.encode(value)).hexdigest()
