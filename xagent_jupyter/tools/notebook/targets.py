"""From a cell's number to the cell that the model meant by it.

A number counts the cells as the model last read them, with its own edits since. Meanwhile the user
can add, move, delete and type in cells. So the number is turned into a `Target` when the edit is
proposed, and from then on only that says which cell it is.
"""

from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from msgspec import Struct
from msgspec.structs import replace

from ...protocol.events import CellMark
from ...protocol.task import Call
from ..api import Context, ToolError

Cell = dict[str, Any]  # A cell is in nbformat, with its source as one string.
Operation = Literal["insert", "replace", "delete"]


class Target(Struct, frozen=True, omit_defaults=True):
    number: int  # This is the number that the model gave.
    cell: CellMark  # This is the cell to change. For a new cell, only the id is set.
    # These are the neighbours of a new cell. With neither, it goes last.
    above: CellMark | None = None
    below: CellMark | None = None
    # The reply's earlier edits write texts with these digests, so those are not the user's typing.
    written: list[str] = []

    @classmethod
    def of(cls, operation: Operation, number: int | None, known: list[CellMark]) -> "Target":
        inserts = operation == "insert"
        new, last = CellMark(uuid4().hex[:16], ""), len(known) + inserts
        if inserts and number is None:
            return cls(last, new)
        if number is None or not 1 <= number <= last:
            raise ToolError(f"Give `cell` as a number from 1 to {last}.")
        if not inserts:
            return cls(number, known[number - 1])
        above, below = [None, *known, None][number - 1 : number + 1]
        return cls(number, new, above, below)

    def has_text(self, cell: CellMark) -> bool:
        return cell.digest in (self.cell.digest, *self.written)

    def index_in(self, operation: Operation, cells: list[CellMark]) -> int | None:
        """The edit's index, or None if the cell is gone, or both neighbours of a new one are."""
        if operation != "insert":
            return _find(self.cell, cells, self.number - 1)
        if not self.above:
            return 0 if self.below else len(cells)
        if (above := _find(self.above, cells, self.number - 2)) is not None:
            return above + 1
        return _find(self.below, cells, self.number - 1) if self.below else None

    def splice(
        self, operation: Operation, source: str, cells: list[CellMark]
    ) -> tuple[int, int, list[CellMark]] | None:
        """The edit as a slice assignment on a list of cells: (start, end, new cells)."""
        if (index := self.index_in(operation, cells)) is None:
            return None
        new = [] if operation == "delete" else [CellMark(self.cell.id, _digest(source))]
        return index, index + (operation != "insert"), new


class Counting(Struct):
    """The cells as a reply numbers them, which assumes that each of its earlier edits is made."""

    cells: list[CellMark]
    written: dict[str, list[str]] = {}  # This has the digests of new texts, by cell id.

    def target(self, operation: Operation, number: int | None, source: str) -> Target:
        """The target of the reply's next edit. Later numbers will assume that it was made."""
        target = Target.of(operation, number, self.cells)
        written = self.written.setdefault(target.cell.id, [])
        target = replace(target, written=list(written))
        if operation == "replace":
            written.append(_digest(source))
        elif splice := target.splice(operation, source, self.cells):
            self.cells[splice[0] : splice[1]] = splice[2]
        return target


def marks(cells: list[Cell]) -> list[CellMark]:
    return [mark(cell.get("id", ""), cell["source"]) for cell in cells]


def mark(cell_id: str, source: str) -> CellMark:
    return CellMark(cell_id, _digest(source))


def numbering(context: Context, file: Path, now: list[CellMark]) -> list[CellMark]:
    """The cells that a lane's numbers count. Raises `ToolError` if that is not certain."""
    task, own = context.task, context.task.lanes[context.lane]
    # A step that has not read the notebook can have a number from any other step, or the planner.
    lanes = [own] if own.cells_turn else [lane for lane in task.lanes.values() if lane.cells_turn]
    calls = [c for c in task.calls.values() if not own.cells_turn or c.reply.lane == own.number]
    last = next((call for call in reversed(calls) if _showed_numbers(context, call, file)), None)
    # Neither `read_file`, nor a call that was replayed, has noted which cells it showed.
    if last and not (lanes and last.started and last.part.tool != "read_file"):
        raise ToolError("Get the cells' present numbers from read_notebook first.")
    if own.cells_turn == task.turn:
        return list(own.cells)
    # The number may come from an earlier reading or from the screen, so the two must agree.
    if any(_ids(lane.cells) != _ids(now)[: len(lane.cells)] for lane in lanes):
        raise ToolError("Cells have been added, moved or deleted. Read the notebook for numbers.")
    return as_known(now, lanes[-1].cells if lanes else [])


def as_known(now: list[CellMark], known: list[CellMark]) -> list[CellMark]:
    """The cells in their present order, each with the text that the model last saw in it."""
    by_id = {cell.id: cell for cell in known if cell.id}
    return [by_id.get(cell.id, cell) for cell in now]


def _showed_numbers(context: Context, call: Call, file: Path) -> bool:
    if call.status != "done" or call.part.tool != "read_file":
        return call.status == "done" and call.part.tool in ("read_notebook", "edit_notebook")
    with suppress(ValueError, TypeError, KeyError, OSError):  # A record can hold any arguments.
        path = call.arguments()["path"]
        return str(path).lower().endswith(".ipynb") and context.places.resolve(path) == file
    return False


def _ids(cells: list[CellMark]) -> list[str]:
    return [cell.id for cell in cells]


def _find(wanted: CellMark, cells: list[CellMark], likely: int) -> int | None:
    """A cell's index, found by its id. Old notebooks have no ids, so there its text is used."""
    found = [
        index
        for index, cell in enumerate(cells)
        if (cell.id == wanted.id if cell.id and wanted.id else cell.digest == wanted.digest)
    ]
    return found[0] if len(found) == 1 else likely if likely in found else None


def _digest(source: str) -> str:
    return blake2b(source.encode(errors="replace"), digest_size=8).hexdigest()
