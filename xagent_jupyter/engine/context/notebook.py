"""Tells the model of the notebook above its cell, within a share of its context.

Older cells are short, and newer ones whole. The border between them moves only in large steps, and
what is particular to the task comes last. So each cell's request begins as the last cell's did.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate, takewhile

from msgspec.structs import replace

from ...disk.fingerprints import short
from ...protocol import events as e
from ...protocol import limits
from ...protocol.cells import Cell, Notebook, asks
from ...protocol.kernel.state import RanCell
from ...protocol.observed import listed
from ...protocol.task import Lane, Note, Task
from ...tools.files.cells import Mask, Sizes, cell_input, cell_text, facts, learn_secrets
from ...tools.notebook.targets import mark

MOST_CHARACTERS = 60_000
SHORT = Sizes(source=160, prose=400, output=0, traceback=0, code=0)
TERSE = Sizes(source=400, prose=280, output=0, traceback=0, code=0)
_INTRODUCTION = (
    "The user's notebook, above the request. It is background, and not a list of things to do. "
    "read_notebook(cell=N) gives a cell in full, with its plots."
)
_NAMED_CELL = re.compile(r"(?i)\bcells? #?(\d{1,5})|\[(\d{1,5})\]")


def told(
    task: Task, book: Notebook | None, ran: list[RanCell], window: int, mask: Mask
) -> list[e.Event]:
    """With no `window`, as in a replay, the cells are only fingerprinted."""
    small = window <= limits.SMALL_CONTEXT_TOKENS
    room = window // 6 if small else min(window * 3 // 4, MOST_CHARACTERS)
    everything = book.cells if book else []
    learn_secrets(everything, mask)
    above = [cell for cell in everything[: book.own if book else 0] if cell.source.strip()]
    above = _without_own(task, above, mask)
    inputs = [cell_input(cell, mask, bool(book and book.as_saved)) for cell in above]
    if not window:
        return [e.Told("notebook", [], inputs)] if inputs else []
    known = task.told.get("notebook") if _remembers(task.lanes[e.MAIN]) else None
    old = {found.name: found for found in known or ()}
    new = [cell for cell, found in zip(above, inputs, strict=True) if old.get(found.name) != found]

    telling = _Telling(new, mask, room // 2 if known else room)
    passages = list(telling.tersely() if small else telling.by_age())
    if passages and not small:
        passages.insert(0, e.Passage("Cells that are new or changed:" if known else _INTRODUCTION))
    for cell in [] if small else _named(task.request, above):
        passages.append(telling.named(cell, cell in new))
    if task.run.updates:  # One of these answers can be the old one, which the model would copy.
        ran = [cell for cell in ran if not cell.answer]
    elsewhere = _ran_elsewhere(ran, everything, mask, room // 6 if book else min(room, 8000))
    ending = [*_marks(above), *elsewhere, *([_position(book)] if book and not small else [])]
    last = next((note.text for note in reversed(task.background) if note.kind == "notebook"), "")
    if ending and (passages or "\n".join(ending) != last):
        sources = "\n".join(cell.source for cell in ran) if elsewhere else ""
        passages.append(e.Passage("\n".join(ending), facts=mask(sources), shared=False))

    events: list[e.Event] = []
    if passages:
        events.append(e.Told("notebook", passages, inputs, replaces=known is None))
    if book and not task.lanes[e.MAIN].cells_turn:
        events.append(e.CellsSeen(e.MAIN, 0, 0, [mark(c.id, c.typed) for c in everything]))
    return events


def _remembers(lane: Lane) -> bool:
    """A compaction that drops calls also drops what the model was told of the notebook."""
    cut = lane.compaction
    kept = [*lane.history[cut.shortened if cut and cut.dropped else 0 :], *lane.unheard]
    return any(isinstance(entry, Note) and entry.kind == "notebook" for entry in kept)


def _without_own(task: Task, above: list[Cell], mask: Mask) -> list[Cell]:
    """The model has the turns of the cells that this one continues, so those are left out."""
    kept = list(above)
    for first_turn in sorted(task.cells)[:-1]:
        prompt = task.runs[first_turn - 1].prompt
        if alike := [cell for cell in kept if cell.is_agents and asks(mask(cell.source), prompt)]:
            kept.remove(alike[-1])
    return kept


class _Telling:
    def __init__(self, cells: list[Cell], mask: Mask, room: int) -> None:
        self._cells, self._mask, self._room = cells, mask, room
        self._whole = Sizes(room // 8, room // 4, min(room // 30, 1000), 1500, room // 12)
        self._told: set[int] = set()  # These are the numbers of the cells that came whole.
        self._spare = room // 6

    def tersely(self) -> Iterator[e.Passage]:
        for cell in self._last(self._cells, TERSE, self._room):
            yield self._passage(cell, TERSE)

    def by_age(self) -> Iterator[e.Passage]:
        """Between a quarter and a half of the room is for whole cells, and a quarter for short."""
        cells, step = self._cells, self._room // 4
        ends = list(accumulate(_length(cell, self._whole) for cell in cells))
        border = bisect_left(ends, (ends[-1] // step - 1) * step) if cells else 0
        # The text that opens a notebook says what it is for, and often what its words mean.
        opening = next((at for at, cell in enumerate(cells[:3]) if cell.kind == "markdown"), border)
        first = opening + 1 if opening < border else 0
        yield from map(self._in_full, cells[:first])
        if older := cells[first:border]:
            kept = self._last(older, SHORT, step)
            gone = older[: len(older) - len(kept)]
            lines = [f"[Cells {gone[0].number} to {gone[-1].number} are left out.]"] if gone else []
            passages = [self._passage(cell, SHORT) for cell in kept]
            sources = "\n".join(p.text if p.facts is None else p.facts for p in passages)
            text = "\n".join([*lines, "[Shortened:]", *(passage.text for passage in passages)])
            yield e.Passage(text, facts=sources if any(cell.runs for cell in kept) else None)
        yield from map(self._in_full, cells[border:])

    def named(self, cell: Cell, is_new: bool) -> e.Passage:
        """A cell that the request names comes whole, unless it has already, or there is no room."""
        if is_new and cell.number not in self._told and self._spare > 0:
            self._spare -= _length(cell, self._whole)
            return replace(self._in_full(cell), shared=False, named=True)
        return e.Passage("", cell.id or str(cell.number), named=True)

    def _in_full(self, cell: Cell) -> e.Passage:
        self._told.add(cell.number)
        return self._passage(cell, self._whole)

    def _passage(self, cell: Cell, sizes: Sizes) -> e.Passage:
        text = cell_text(cell, self._mask, sizes)
        if len(text) > (most := self._room // 2) and sizes is self._whole:  # It has many calls.
            text = f"{text[: most // 2]}\n[…]\n{text[-most // 2 :]}"
        sources = facts(cell, self._mask, sizes)[-most:] if cell.runs else None
        return e.Passage(text, cell.id or str(cell.number), sources)

    def _last(self, cells: list[Cell], sizes: Sizes, room: int) -> list[Cell]:
        return cells[len(cells) - _fitting((_length(c, sizes) for c in reversed(cells)), room) :]


def _length(cell: Cell, sizes: Sizes) -> int:
    """Masking is slow, so a cell is measured without it."""
    return len(cell_text(cell, str, sizes))


def _fitting(lengths: Iterable[int], room: int) -> int:
    return len(list(takewhile(lambda total: total <= room, accumulate(lengths))))


def _named(request: str, above: list[Cell]) -> list[Cell]:
    """The cells that a request names, by number or by a function, and the last that failed."""
    found = _NAMED_CELL.findall(request)
    numbers, counts = (
        {int(n) for n in column if n} for column in zip(("", ""), *found, strict=True)
    )
    named = {c.number: c for c in above if c.number in numbers or c.count in counts | numbers}
    failed = [cell for cell in above[-10:] if cell.error]
    named |= {cell.number: cell for cell in failed[-1:]}
    wanted = set(re.findall(r"[^\W\d]\w+", request[:5000], re.ASCII))
    for cell in reversed(above):
        if defined := wanted.intersection(re.findall(r"(?m)^(?:def|class) (\w+)", cell.source)):
            named[cell.number], wanted = cell, wanted - defined
    return [named[number] for number in sorted(named)]


def _marks(above: list[Cell]) -> Iterator[str]:
    """These change as the user works, so they are kept apart from the cells."""
    for cell in [cell for cell in above if cell.runs][-40:]:
        if any(run.undone for run in cell.runs):
            yield f"The user has undone your work in cell {cell.number}."
        elif why := listed(filter(None, (run.out_of_date for run in cell.runs)), " "):
            yield f"Your answer in cell {cell.number} is out of date. {why[:300]}"
        elif (outcome := cell.runs[-1].outcome) != "completed":
            yield f"Your run in cell {cell.number} is {outcome or 'unfinished'}."


def _position(book: Notebook) -> str:
    saved = " It is shown as it was last saved." * book.as_saved
    if book.own is None:
        return f"The notebook has {len(book.cells)} cells.{saved}"
    return f"The request is in cell {book.own + 1} of {len(book.cells)}.{saved}"


def _ran_elsewhere(ran: list[RanCell], cells: list[Cell], mask: Mask, room: int) -> list[str]:
    """What the kernel has run and the notebook does not show, such as a cell that was deleted."""

    def brief(text: str, width: int) -> str:
        text = mask(text)
        return text if len(text) <= width else f"{text[: width // 2]} … {text[-width // 2 :]}"

    shown = {short(cell.typed.strip()): cell for cell in cells}
    texts = []
    for one in ran:
        cell = shown.get(one.digest)
        if not cell or (one.error and not (cell.error or cell.is_agents)):
            end = f"\n→ failed with {brief(one.error, 280)}" if one.error else ""
            end = end or (one.answer and f"\n→ you answered: {brief(one.answer, 280)}")
            texts.append(f"- {brief(one.source, 400)}{end}")
    kept = texts[len(texts) - _fitting(map(len, reversed(texts)), room) :]
    title = "Also run in this kernel:" if cells else "Run in this kernel so far:"
    return [title, *kept] if kept else []
