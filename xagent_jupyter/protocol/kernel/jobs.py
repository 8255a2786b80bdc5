"""What the server and a kernel's executor tell each other about the agent's work there."""

from asyncio import CancelledError
from typing import Any

from msgspec import Struct

from ..observed import Change, Input


class Result(Struct, frozen=True):
    failed: bool = False
    inputs: list[Input] | None = None  # This is None if the job ended before it could say.
    effects: list[Change] = []
    timings: list[float] = []  # The output may show these figures, which are lengths of time.
    value: Any = None
    failed_line: int = 0  # The line of the code at which it failed, if it did.


class Interrupted(CancelledError):
    """A job was cancelled while it ran. This is what it had changed by then."""

    def __init__(self, result: Result) -> None:
        self.result = result
