"""What the server and a kernel's executor tell each other about the agent's work there."""

from asyncio import CancelledError
from typing import Any

from msgspec import Struct


class RanCell(Struct, frozen=True):
    source: str
    ending: str = ""  # Its error, or the agent's answer.


class Scene(Struct, frozen=True):
    """What the model is told about a kernel, a line for each thing."""

    variables: list[str] = []  # Those that matter most come first.
    more_variables: int = 0
    modules: list[str] = []
    cells: list[str] = []
    # The server makes `cells` of these, since it must mask them before they are cut short.
    ran: list[RanCell] = []


class Result(Struct, frozen=True):
    failed: bool = False
    variables: list[str] = []
    files: list[str] = []
    value: Any = None


class Interrupted(CancelledError):
    """A job was cancelled while it ran. This is what it had changed by then."""

    def __init__(self, result: Result) -> None:
        self.result = result
