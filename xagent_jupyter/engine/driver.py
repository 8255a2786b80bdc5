"""The seam between the loop and whoever decides a task's next move.

The loop carries moves out, and holds every call to the approval policy. A driver only says what
comes next: `drivers/model.py` by asking a model, and `drivers/replay.py` from a saved run.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from ..protocol.events import Event, Review
from ..protocol.outputs import Output
from ..protocol.task import Call
from ..tools import Tool


@dataclass(frozen=True)
class Decide:
    """The driver has to work out what a lane does next."""


# A move is a decision to make, a call to run, or events that follow from what has happened.
Move = Decide | Call | list[Event]


class Driver(Protocol):
    def moves(self) -> Iterator[tuple[int, Move]]:
        """Each lane that could go on, with its next move. This depends on the task alone."""

    async def decide(self, lane: int) -> None:
        """Record what the lane says or does next."""

    def next_turn(self) -> list[Event]:
        """The events that start a turn, if one is due now that the task has come to rest."""

    async def tools(self, lane: int) -> list[Tool]:
        """The tools that the lane may call."""

    def allowed_by(self, tool: str, review: Review) -> str | None:
        """Who has allowed this very action beforehand, if anyone has."""

    def hear(self, call: Call, outputs: Iterable[Output]) -> None:
        """Receive more of a call's output, before it is masked."""
