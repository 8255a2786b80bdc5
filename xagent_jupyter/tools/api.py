"""What a tool is, and what it is given to work with."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

import msgspec

from ..protocol import limits
from ..protocol.cells import Cell, Notebook
from ..protocol.chat import ToolSpec
from ..protocol.events import Access, Choice, Event, Shown
from ..protocol.kernel.jobs import Result
from ..protocol.kernel.link import VARIABLE
from ..protocol.observed import Change, Input
from ..protocol.outputs import Output
from ..protocol.schema import schema_of
from ..protocol.secrets import Masker, is_secret_name
from ..protocol.task import Entity, Task
from ..store.workspace import Workspace
from .hosting import Server, Settings
from .places import Places


class ToolError(Exception):
    """The call failed, and the model is told why."""


class ReviewAgain(Exception):
    """`run` has found that it must do something that its action did not show.

    The action is worked out anew, with this `target` in the context. Once that is allowed, `run`
    is called again.
    """

    def __init__(self, target: str) -> None:
        self.target = target


class Context(Protocol):
    task: Task
    lane: int
    workspace: Workspace
    places: Places
    masker: Masker
    owner: object  # This is what the tool was made with: see `Tool.of`.
    # The files as the reply's earlier calls would leave them. `action` reads and adds to this, so
    # that each diff follows from the last. `run` gets only what its own `action` has put there.
    planned: dict[Path, bytes]
    # For a tool whose arguments name something by its position. `action` sets this to the thing's
    # identity when the call is proposed, and finds it here whenever it is worked out again.
    target: str

    @property
    def notebook(self) -> Path | None:
        """The file of the notebook that holds the run."""

    async def cells(self, *whole: int) -> tuple[Notebook, list[Cell]]:
        """The notebook, and in full the cells that had these numbers when the model was told."""

    @property
    def as_low_risk(self) -> bool:
        """In `run`: whether it is only the low-risk rule that lets this call run unasked."""

    def record(self, *events: Event) -> None: ...

    def notify(self, *streaming: Entity) -> None:
        """Tell viewers of a change that is not an event, such as more output of a process."""

    def show(self, *outputs: Output) -> None:
        """Add to the call's result. The card shows it at once, masked and within the limits."""

    def changed(self, *paths: Path) -> None:
        """Name files that the call has made or changed, for the summary and the output route."""

    def read(self, *inputs: Input) -> None:
        """Say what the call has read. A file's or a folder's name is its whole path."""

    def did(self, *effects: Change) -> None:
        """Say what the call has changed, besides the files that `Use.writes` covers."""

    async def in_kernel(self, job: str, **arguments: Any) -> Result:
        """Have the kernel's executor do a job, when its turn comes, and show its output."""

    def ask(self, question: str, choices: list[Choice]) -> str:
        """The user's answer. Until there is one, this ends `run`, which is then called again."""


class Action(msgspec.Struct, frozen=True):
    """What a call would do. This is worked out again just before the call runs, and an approval
    holds only if `shown` and `basis` are then still the same."""

    title: str
    # Exactly what would be done. A part that quotes a file is a `previews.Preview`.
    shown: list[Shown] = []
    paths: list[Path] = []  # What it reads or writes, resolved. A guarded one makes it ask.
    basis: str = ""  # A digest of whatever it would overwrite.
    low_risk: bool = False  # It only reads, or only writes to scratch folders.
    editable: str | None = None  # The text argument that the user may change before allowing.
    # Each makes it ask as a guarded path does, and ends the sentence "This asks because".
    cautions: list[str] = []


class Use(msgspec.Struct, forbid_unknown_fields=True):
    """One call of a tool.

    In a subclass, the name gives the tool's name, the docstring its description, and the fields
    its arguments.
    """

    access: ClassVar[Access] = "asks"
    # The call begins by waiting for the kernel or the user, and until then Stop leaves it not run.
    waits_first: ClassVar[bool] = False
    # It blocks until there is news, so making it again and again is not being stuck.
    polls: ClassVar[bool] = False
    # It writes to its action's `paths`, so they are backed up first, for Undo.
    writes: ClassVar[bool] = False
    # It puts the secrets back where its arguments have their masks, with `masks.unmasked`. Any
    # other call that holds a mask is refused, unless it only reads.
    takes_masks: ClassVar[bool] = False
    # The kernel keeps a snapshot of the variables that it changes, for Undo.
    keeps_snapshots: ClassVar[bool] = False
    # Undo gives this reason for whatever the call did that has no backup and no snapshot.
    not_undone: ClassVar[str] = (
        "Undo cannot know what a function of yours, an MCP server or a plugin has changed."
    )
    # Whether a replay makes the call again. By default it does if it runs anything at all.
    replayed: ClassVar[Literal["if_acting", "always", "never"]] = "if_acting"
    # It tells its context of all that it reads and changes. Otherwise that is shown as not checked.
    observed: ClassVar[bool] = False
    # A replay compares its result, or else its inputs where they were all checked, or only those.
    judged_by: ClassVar[Literal["result", "inputs", "inputs_alone"]] = "result"
    # Its plots and tables were shown before, so a document does not count them again.
    recalls: ClassVar[bool] = False
    # It shows any file, so where it is offered a file that a message points at is described too.
    shows_files: ClassVar[bool] = False
    # It changes a file as it finds it, so a replay does not make it on the file that it has left.
    builds_on_file: ClassVar[bool] = False

    @classmethod
    def is_offered(cls, task: Task) -> bool:
        """A tool that a task has no use for would cost bytes in each of its requests."""
        return True

    async def action(self, context: Context) -> Action:
        """Say what `run` would do, and change nothing."""
        raise NotImplementedError

    async def already_done(self, context: Context) -> bool:
        """Whether a replay should keep the recorded result, and not make the call again."""
        return False

    async def run(self, context: Context) -> str | None:
        """Make the call. Any text that is returned joins the result."""
        raise NotImplementedError

    def as_cell(self) -> str | None:
        """The source of a code cell that does the same with no agent, if there is one."""
        return None


def name_of(use: type[Use]) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", use.__name__).lower()


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    bind: Callable[[dict[str, Any]], Use]  # Raises `ToolError` for bad arguments.
    access: Access
    owner: object = None
    is_offered: Callable[[Task], bool] = Use.is_offered

    @classmethod
    def of(cls, use: type[Use], owner: object = None) -> "Tool":
        name = name_of(use)
        description = " ".join((inspect.getdoc(use) or "").split())

        def bind(arguments: dict[str, Any]) -> Use:
            try:
                return msgspec.convert(arguments, use, strict=False)
            except msgspec.ValidationError as error:
                raise ToolError(f"Bad arguments for {name}: {error}") from error

        spec = ToolSpec(name, description, schema_of(use))
        return cls(spec, bind, use.access, owner, use.is_offered)


@dataclass(frozen=True)
class Setup:
    settings: Settings
    server: Server
    masker: Masker  # `learn` any credential that a family holds.

    def environment(self) -> dict[str, str]:
        """For child processes: the server's, without secrets or the way back to the server."""
        # Only the server's own secrets count, or a password in some file could take PATH away.
        own = _masker_of(tuple(sorted(self.masker.known.of("server"))))
        return {
            name: value
            for name, value in os.environ.items()
            if name == "PWD" or not (is_secret_name(name) or own.known.find(value))
            if name != VARIABLE
        }


@lru_cache(1)
def _masker_of(secrets: tuple[str, ...]) -> Masker:
    return Masker(secrets)


class Family:
    """Tools that depend on settings, or that keep something open. A server makes one of each.

    An entry point in the group `xagent_jupyter.tools` names a subclass, or a list of tools.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    async def tools(self) -> list[Tool]:
        """Those that are set up, in a stable order. It is asked before every request and call."""
        raise NotImplementedError

    async def close(self) -> None:
        """The server is stopping."""


def page_size(task: Task) -> int:
    """The characters of a page. That is well within what a model is shown of one result."""
    return limits.result_characters(task.window) * 3 // 4


def page_of(text: str, offset: int, task: Task) -> str:
    end = offset + page_size(task)
    more = f"\n[Continues at offset {end} of {len(text)}.]" if end < len(text) else ""
    return text[offset:end] + more


def headline(text: str, width: int = 80) -> str:
    """The first line of a text, short enough for a title."""
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= width else line[: width - 1] + "…"
