"""A conversation with a model, in a form that belongs to no provider.

The engine speaks only this. Parts are stored in the log as they are, so their fields are part of
its format.
"""

import json
from typing import Any, Literal, Protocol

from msgspec import Struct

from .kernel.state import KernelState


class _Part(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind"):
    # This holds ids and signatures that the provider must get back unmodified.
    opaque: dict[str, Any] = {}


class Text(_Part, frozen=True, tag="text"):
    text: str


class Reasoning(_Part, frozen=True, tag="reasoning"):
    text: str


class ToolCall(_Part, frozen=True, tag="call"):
    tool: str
    arguments: str  # This is JSON as the model wrote it, so it may be broken.
    id: str = ""  # The provider gives this id. The engine replaces one that is empty or taken.

    def parsed(self) -> Any:
        """Raises `ValueError` if the arguments are not JSON."""
        try:  # Parsing is not strict, since models put real line breaks in strings.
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
    cost: float | None = 0.0  # The cost is in US dollars, or None if the price is unknown.

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


class UserMessage(Struct, frozen=True):
    text: str
    typed: bool = True  # It is False for the engine's own notes, such as the list of variables.
    kernel: KernelState | None = None  # If the text describes the kernel, this is the same as data.
    # Other tasks' requests begin with the same `background`, so a provider should cache it.
    about: Literal["background", "places"] | None = None


class ModelMessage(Struct, frozen=True):
    parts: list[Part]
    model: str = ""  # Only the model that wrote the message can read its signatures.


class ToolResult(Struct, frozen=True):
    call: ToolCall
    text: str
    failed: bool = False
    images: list[str] = []  # Each is a data: URI.
    denied: bool = False
    failed_line: int = 0  # If the call's code failed, this is the line at which it did.
    silent: bool = False  # The call showed no values: nothing at all, or only a plot.


Message = UserMessage | ModelMessage | ToolResult


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    schema: dict[str, Any]


class Request(Struct, frozen=True):
    system: str
    messages: list[Message]
    tools: list[ToolSpec]
    wants: str | None = None  # The reply is expected to call this tool.
    tokens: int = 0  # This estimates the request's size, on the high side.
    # All requests from one history share this, so that a model can cache what it has encoded.
    memo: dict[object, Any] = {}


class Completion(Struct, frozen=True):
    parts: list[Part]
    usage: Usage = Usage()
    cut_off: bool = False  # A length limit or a filter ended the reply, so it is not acted on.
    window: int | None = None  # This is the size of the server's context, if the server gave it.


class Listener(Protocol):
    """Hears a reply while it is being made."""

    def text(self, delta: str) -> None: ...

    def reasoning(self, delta: str) -> None: ...

    def code(self, delta: str) -> None:
        """Receive more of a call that the model is writing."""

    def restart(self) -> None:
        """Discard what was heard so far, because the request is being sent again."""

    def progress(self, label: str, fraction: float | None = None) -> None:
        """Show what the reply waits for, such as a download. An empty label clears it."""


class Model(Protocol):
    name: str
    context_tokens: int

    async def complete(self, request: Request, listener: Listener) -> Completion:
        """Stream one reply. Cancelling closes the stream, and ends any download."""


class ModelError(Exception):
    """The model gave no reply. The message is one line for the user, and names the fix."""


class Unavailable(ModelError):
    """A temporary fault outlasted the retries."""


class Overflow(ModelError):
    """The request is larger than the model's context."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window  # This is the context's size in tokens, if the server gave it.
