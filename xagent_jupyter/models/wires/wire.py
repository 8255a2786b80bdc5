"""What every wire format provides."""

from dataclasses import dataclass
from typing import Any, Protocol

from ...protocol.chat import Completion, Listener, Request
from ..transcript import Turn


@dataclass(frozen=True)
class Facts:
    """What is known of a model before it has been asked anything."""

    address: str
    context_tokens: int | None
    images: bool = True
    binds: bool = False  # Its reasoning holds only while all that came before is unchanged.


class Wire(Protocol):
    """Raises `failures.Fault`."""

    facts: Facts

    def encode(self, turn: Turn) -> Any:
        """Called once for a turn, however often it is sent."""

    async def stream(
        self, request: Request, turns: list[Any], listener: Listener
    ) -> Completion: ...

    def adapted(self, refusal: str) -> "Wire | None":
        """A wire that does without what the server has refused, if that is worth a try."""
