"""The figures of a run that was copied from a record, which has too little output to find them."""

import re

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from .. import limits
from ..figures import Figure
from ..record.mime import RECORD
from ..task import Reply, Task


class _Reply(Struct):
    turn: int
    text: str
    figures: list[Figure] = []


class _Call(Struct):
    id: str
    at: int
    tool: str


class _Head(Struct):
    first_turn: int


class _View(Struct):
    head: _Head
    replies: list[_Reply]
    calls: list[_Call]


def recorded_figures(task: Task, answer: Reply) -> list[Figure]:
    """There are none if the record is from the first release, or if they do not fit the answer."""
    first_turn, cell = next(reversed(task.cells.items()), (0, None))
    if not (cell and cell.previous):
        return []
    try:
        view = msgspec.convert(cell.previous[RECORD]["view"], _View)
    except msgspec.ValidationError:
        return []
    turn = answer.turn - first_turn + view.head.first_turn
    said = (r.figures for r in view.replies if (r.turn, r.text) == (turn, answer.text))
    figures = max(said, key=len, default=[])[: limits.FIGURES]
    end = 0
    for figure in figures:
        in_place = figure.start >= end and answer.text.startswith(figure.text, figure.start)
        if not (in_place and re.search(r"\d", figure.text)):
            return []
        end = figure.start + len(figure.text)

    # The copy has the same calls in the same order, but under other ids.
    then = [call.id for call in sorted(view.calls, key=lambda c: c.at) if call.tool != "replay"]
    now = [c for c in task.calls.values() if c.turn >= first_turn and c.part.tool != "replay"]
    steps = ((call.id, call.reply.step.number if call.reply.step else 0) for call in now)
    places = dict(zip(then, steps, strict=False))
    moved = ((figure, *places.get(figure.call, ("", figure.step))) for figure in figures)
    return [replace(figure, call=call, step=step) for figure, call, step in moved]
