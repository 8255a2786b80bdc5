"""A conversation with a model, in a form that belongs to no provider.

The engine speaks only this. Parts are stored in the log as they are, so their fields are part of
its format.
"""

import json
from typing import Any, Protocol

from msgspec import Struct

from .kernel.state import KernelState


class _Part(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind"):
    # Ids and signatures that the provider must get back unmodified.
    opaque: dict[str, Any] = {}


class Text(_Part, frozen=True, tag="text"):
    text: str


class Reasoning(_Part, frozen=True, tag="reasoning"):
    text: str


class ToolCall(_Part, frozen=True, tag="call"):
    tool: str
    arguments: str  # JSON as the model wrote it, so it may be broken.
    id: str = ""  # The provider's. The engine replaces one that is empty or taken.

    def parsed(self) -> Any:
        """Raises `ValueError` if the arguments are not JSON."""
        try:  # Not strict, since models put real line breaks in strings.
            value = json.loads(self.arguments or "{}", strict=False)
        except RecursionError:
            raise ValueError("It is nested too deeply") from None
        if "\\ud" in self.arguments.lower():  # Half of an emoji could not be sent or stored.
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        return value


Part = Text | Reasoning | ToolCall


class Usage(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = 0.0  # US dollars; None if the price is unknown.

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


class UserMessage(Struct, frozen=True):
    text: str
    typed: bool = True  # False for what the engine says, such as the list of variables.
    kernel: KernelState | None = None  # If the text describes the kernel, this is what it says.


class ModelMessage(Struct, frozen=True):
    parts: list[Part]
    model: str = ""  # The one that made it, and that alone can read its signatures.


class ToolResult(Struct, frozen=True):
    call: ToolCall
    text: str
    failed: bool = False
    images: list[str] = []  # Each is a data: URI.
    denied: bool = False
    failed_line: int = 0  # The line of the call's code at which it failed, if it did.


Message = UserMessage | ModelMessage | ToolResult


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    schema: dict[str, Any]


class Request(Struct, frozen=True):
    system: str
    messages: list[Message]
    tools: list[ToolSpec]
    wants: str | None = None  # A tool that the reply is expected to call.
    tokens: int = 0  # An estimate of its size, on the high side.
    # The same for every request from one history, so that a model can keep what it has encoded.
    memo: dict[object, Any] = {}


class Completion(Struct, frozen=True):
    parts: list[Part]
    usage: Usage = Usage()
    cut_off: bool = False  # By a length limit or a filter: it is neither an answer nor a call.
    window: int | None = None  # The context that the server turned out to have, if it says.


class Listener(Protocol):
    """Hears a reply while it is being made."""

    def text(self, delta: str) -> None: ...

    def reasoning(self, delta: str) -> None: ...

    def code(self, delta: str) -> None:
        """More of a call that the model is writing."""

    def restart(self) -> None:
        """What was heard so far is void, because the request is being sent again."""

    def progress(self, label: str, fraction: float | None = None) -> None:
        """What the reply waits for, such as a download. An empty label clears it."""


class Model(Protocol):
    name: str
    context_tokens: int

    async def complete(self, request: Request, listener: Listener) -> Completion:
        """Stream one reply. Cancelling closes the stream, and ends any download."""


class ModelError(Exception):
    """The model gave no reply. The message is one line for the user, and names the fix."""


class Unavailable(ModelError):
    """A passing fault that outlasted the retries."""


class Overflow(ModelError):
    """The request is larger than the model's context."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window  # In tokens, if the server has said.
