"""Tools for the notebook that the task was started in."""

from itertools import accumulate
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from ...disk.fingerprints import short
from ...protocol import limits
from ...protocol.cells import Notebook
from ...protocol.events import CellMark, CellsSeen, Shown
from ...protocol.observed import ABSENT, Change
from ...protocol.outputs import Image, Plain
from ..api import Action, Context, Family, Setup, Tool, ToolError, Use, page_of, page_size
from ..files.cells import WHOLE, cell_input, cell_text, cell_texts
from ..files.diffs import unified_diff
from ..masks import unmasked
from .copies import Copies, Edit, footing
from .targets import Cell, Counting, Operation, Target, as_known, mark, marks, numbering

# Keys of `Context.planned`. They are relative, so no file can have them.
_CELLS, _COUNTING, _EDIT = Path("notebook cells"), Path("cell numbers"), Path("notebook edit")
_AGAIN = "so nothing was edited. Read the notebook again."


class ReadNotebook(Use):
    """Read the notebook's numbered cells, or one `cell` in full, with its plots."""

    access = "free"
    observed = recalls = True
    judged_by = "inputs_alone"  # The notebook holds the run, so it never reads the same twice.
    cell: int | None = None
    offset: Annotated[int, Meta(ge=0)] = 0

    async def action(self, context: Context) -> Action:
        title = "Read the notebook" if self.cell is None else f"Read cell {self.cell}"
        return Action(title, paths=[context.notebook] if context.notebook else [])

    async def run(self, context: Context) -> str:
        if self.cell is None:
            return self._page(context, (await context.cells())[0])
        book, (cell,) = await context.cells(self.cell)
        context.read(cell_input(cell, context.masker.mask, book.as_saved))
        context.show(
            Plain(
                page_of(cell_text(cell, context.masker.mask, WHOLE), self.offset, context.task),
                "value",
            )
        )
        plots = (o for _, o in cell.exhibits() if isinstance(o, Image) and not self.offset)
        context.show(*(plot for plot in plots if 0 < len(plot.uri) * 3 // 4 <= limits.IMAGE_BYTES))
        return ""

    def _page(self, context: Context, book: Notebook) -> str:
        cells, mask = book.cells, context.masker.mask
        texts = cell_texts(cells, mask)
        text = "\n".join(texts)
        starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
        earlier = sum(end <= self.offset for end in starts[1:])
        shown = sum(start < self.offset + page_size(context.task) for start in starts[:-1])
        # A replay's page can have another size, so it looks for the recorded cells among them all.
        for cell in cells if context.task.replay else cells[earlier:shown]:
            # A later agent cell has its card only once this run is over.
            if not (cell.is_agents and (book.own is None or cell.number > book.own)):
                context.read(cell_input(cell, mask, book.as_saved))
        if self.offset >= len(text):
            raise ToolError(f"The notebook's text ends at offset {len(text)}.")
        known = context.task.lanes[context.lane].cells
        # A number that is not on this page still means the cell that had it on an earlier one.
        now = [mark(cell.id, cell.typed) for cell in cells]
        seen = [*known[:earlier], *now[min(earlier, len(known)) :]]
        seen = seen[:shown] + as_known(seen[shown:], known)
        context.record(CellsSeen(context.lane, 0, len(known), seen))
        return "[As it was last saved.]\n" * book.as_saved + page_of(
            text, self.offset, context.task
        )


class EditNotebook(Use):
    """Insert, replace or delete one cell of the user's notebook, without running it. An inserted
    cell takes the number `cell`, or by default goes last."""

    takes_masks = observed = True
    replayed = "never"  # The notebook that is being replayed already has the edit.
    not_undone = "Notebook edits are not undone. Change the cell back in the notebook."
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

        now, file = marks(cells), _file(context, path)
        target = self._target(context, file, now)
        index = self._index(target, now)
        if self.operation == "insert":
            old, cell = "", self._new(target)
        else:
            old, cell = cells[index]["source"], self._changed(cells[index], context)
        # The model knows the cell only with its secrets masked, and the card shows it so too.
        before, after = context.masker.mask(old), cell["source"]
        if self.operation == "replace" and after == before:
            raise ToolError(f"Cell {self.cell} already has that text.")
        cell["source"] = unmasked(context.masker, old, after)
        edit = Edit(self.operation, index, footing(cells, self.operation, index), cell)
        edit.apply(cells)
        planned[_CELLS], planned[_EDIT] = msgspec.json.encode(cells), msgspec.json.encode(edit)

        # Only the title has the cell's number, so an approval holds when the cell has moved.
        label = context.places.label(file)
        diff = unified_diff(label, _lines(before), _lines(after))
        return Action(
            f"{self.operation.capitalize()} {cell['cell_type']} cell {index + 1}",
            [Shown(diff, "diff") if old or after else Shown("An empty cell", label=label)],
            [file],
            editable=None if self.operation == "delete" else "source",
        )

    async def run(self, context: Context) -> str:
        copies, edit = _copies(context), msgspec.json.decode(context.planned[_EDIT], type=Edit)
        path = await copies.path(context.task.origin)
        await copies.edit(path, edit)
        context.changed(_file(context, path))
        number = self._remember(context, edit)
        inserts, deletes = self.operation == "insert", self.operation == "delete"
        name = edit.cell.get("id", "") if inserts else edit.expected[0]
        after = ABSENT if deletes else short(context.masker.mask(edit.cell["source"]).strip())
        context.did(Change("cell", name, f"Cell {number}", ABSENT * inserts, after))
        return {
            "insert": "Inserted cell {}, without running it. Later cells are renumbered.",
            "replace": "Replaced cell {}, without running it.",
            "delete": "Deleted cell {}. Later cells are renumbered.",
        }[self.operation].format(number)

    def _remember(self, context: Context, edit: Edit) -> int:
        """Note the cells as the model will count them from now on, and give this one's number."""
        target = msgspec.json.decode(context.target, type=Target)
        lane = context.task.lanes[context.lane]
        splice = target.splice(self.operation, edit.cell["source"], lane.cells)
        if splice and lane.cells_turn == context.task.turn:
            context.record(CellsSeen(lane.number, *splice))
            return splice[0] + 1
        others = [cell for cell in lane.cells if cell.id != target.cell.id]
        now = as_known(marks(msgspec.json.decode(context.planned[_CELLS])), others)
        context.record(CellsSeen(lane.number, 0, len(lane.cells), now))
        return edit.index + 1

    def _target(self, context: Context, file: Path, now: list[CellMark]) -> Target:
        if context.target:
            return msgspec.json.decode(context.target, type=Target)
        if _COUNTING in context.planned:
            counting = msgspec.json.decode(context.planned[_COUNTING], type=Counting)
        else:
            counting = Counting(numbering(context, file, now))
        target = counting.target(self.operation, self.cell, self.source or "")
        context.planned[_COUNTING] = msgspec.json.encode(counting)
        context.target = msgspec.json.encode(target).decode()
        return target

    def _index(self, target: Target, now: list[CellMark]) -> int:
        index = target.index_in(self.operation, now)
        if index is None and self.operation == "insert":
            raise ToolError(f"The cells around the new one are not in the notebook, {_AGAIN}")
        if index is None:
            raise ToolError(f"What was cell {self.cell} is not in the notebook now, {_AGAIN}")
        if self.operation != "insert" and not target.has_text(now[index]):
            raise ToolError(f"The text of cell {self.cell} has changed meanwhile, {_AGAIN}")
        return index

    def _source(self) -> str:
        if self.source is None:
            raise ToolError("Give the cell's whole text as `source`.")
        return self.source

    def _new(self, target: Target) -> Cell:
        kind, name = self.cell_type or "code", target.cell.id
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
        return {"cell_type": cell["cell_type"], "source": "" if deletes else self._source()}


class Notebooks(Family):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        copies = Copies(setup.server, setup.settings.pages)
        self._tools = [Tool.of(ReadNotebook, copies), Tool.of(EditNotebook, copies)]

    async def tools(self) -> list[Tool]:
        # A server that a kernel started for itself can only read the notebook's file.
        return self._tools[:1] if self.setup.settings.private else self._tools


def _copies(context: Context) -> Copies:
    assert isinstance(context.owner, Copies)
    return context.owner


def _file(context: Context, path: str) -> Path:
    return context.places.resolve(str(context.places.root / path))


def _lines(source: str) -> str:
    """A cell's last line has no line end, which a diff would remark on every time."""
    return source and source + "\n"
