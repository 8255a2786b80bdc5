"""What a tool is, and what it is given to work with."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import msgspec

from ..protocol.chat import ToolSpec
from ..protocol.events import Access, Choice, Event, Shown
from ..protocol.jobs import Result
from ..protocol.outputs import Output
from ..protocol.task import Task
from ..store.workspace import Workspace


class ToolError(Exception):
    """The call failed, and the model is told why."""


class Context(Protocol):
    task: Task
    lane: int
    workspace: Workspace

    def record(self, *events: Event) -> None: ...

    def show(self, *outputs: Output) -> None:
        """Add to the call's result. The card shows it at once."""

    async def in_kernel(self, job: str, **arguments: Any) -> Result:
        """Have the kernel's executor do a job, when its turn comes, and show its output."""

    def ask(self, question: str, choices: list[Choice]) -> str:
        """The user's answer. Until there is one, this ends `run`, which is then called again."""


class Action(msgspec.Struct, frozen=True):
    title: str
    shown: list[Shown] = []  # Exactly what would be done. The approval holds for this alone.


class Use(msgspec.Struct, forbid_unknown_fields=True):
    """One call of a tool.

    In a subclass, the name gives the tool's name, the docstring its description, and the fields
    its arguments.
    """

    access: ClassVar[Access] = "asks"
    # The call begins by waiting for the kernel or the user, and until then Stop leaves it not run.
    waits_first: ClassVar[bool] = False

    async def action(self, context: Context) -> Action:
        """Say what `run` would do, and change nothing."""
        raise NotImplementedError

    async def run(self, context: Context) -> str | None:
        """Do it. Any text that is returned joins the result."""
        raise NotImplementedError


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    bind: Callable[[dict[str, Any]], Use]  # Raises `ToolError` for bad arguments.

    @classmethod
    def of(cls, use: type[Use]) -> "Tool":
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", use.__name__).lower()
        description = " ".join((inspect.getdoc(use) or "").split())

        def bind(arguments: dict[str, Any]) -> Use:
            try:
                return msgspec.convert(arguments, use, strict=False)
            except msgspec.ValidationError as error:
                raise ToolError(f"Bad arguments for {name}: {error}") from error

        return cls(ToolSpec(name, description, schema_of(use)), bind)


def schema_of(struct: type[msgspec.Struct]) -> dict[str, Any]:
    """A JSON schema without references or titles: not every server follows the one, and a small
    model pays for every token of the other."""
    (schema,), named = msgspec.json.schema_components([struct], ref_template="{name}")

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            node = {
                k: v for k, v in named[node["$ref"]].items() if k not in ("title", "description")
            }
        return {key: inline(value) for key, value in node.items()}

    flat: dict[str, Any] = inline(schema)
    return flat


def headline(text: str, width: int = 80) -> str:
    """The first line of a text, short enough for a title."""
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= width else line[: width - 1] + "…"
