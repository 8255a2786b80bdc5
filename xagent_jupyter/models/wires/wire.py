"""What every wire format provides."""

from dataclasses import dataclass
from typing import Any, Protocol

from ...protocol.chat import Completion, Listener, Request
from ..transcript import Turn


@dataclass(frozen=True)
class Facts:
    """This much is known of a model before it has been asked anything."""

    address: str
    context_tokens: int | None
    images: bool = True
    binds: bool = False  # If true, its reasoning is valid only while the history is unchanged.


class Wire(Protocol):
    """A wire speaks one provider's format. A request that fails raises `failures.Fault`."""

    facts: Facts

    def encode(self, turn: Turn) -> Any:
        """This is called once for a turn, however often the turn is sent."""

    async def stream(
        self, request: Request, turns: list[Any], listener: Listener
    ) -> Completion: ...

    def adapted(self, refusal: str) -> "Wire | None":
        """Return a wire that does without what the server has refused, if that is worth a try."""
