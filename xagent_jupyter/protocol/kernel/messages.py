"""The messages on a kernel's link, each of which is one JSON frame.

A kernel sends a `Request`. If it has an `ask` number, the server sends an `Answer` with that
number. `Hello.protocol` and `Answer.error` must keep their shape in every version, because they
are how two versions learn that they differ.
"""

from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from ..chat import ToolSpec
from ..commands import Approve, Command, NewTask
from ..observed import Change, Input
from ..outputs import Output
from .jobs import Result
from .state import KernelState

T = TypeVar("T")
Json = dict[str, Any]


class Request(Struct, Generic[T], tag_field="op", tag=str.lower, kw_only=True):
    """`T` is the type of the answer's result."""

    ask: int | None = None


class Share(Request[None]):
    """Gives the server the notebook's provider keys, the secrets to mask, and its own tools."""

    providers: dict[str, str]
    secrets: list[str]
    tools: list[ToolSpec]


class Hello(Share):
    protocol: int
    life: str  # This changes when the kernel restarts.


class Described(Request[None]):
    state: KernelState


class Upload(Request[None]):
    name: str | None  # A name begins a file, and None adds to the last one.
    data: bytes


class Forget(Request[None]):
    """Drops the files that have been uploaded."""


class Abort(Request[None]):
    """Stops the task that was just begun, whose id an interrupted cell may never have learnt."""


class Caller(Struct):
    """The part of a task's origin that the server takes a kernel's word for."""

    asks: Literal["card", "api", "nobody"] = "api"
    cell_id: str | None = None
    folder: str | None = None


class CellRun(Struct):
    key: str  # A digest of the prompt, and of the options that shape the answer.
    replay: bool
    occurrence: int = 0  # How many other cells with this key the kernel has run.
    file: str | None = None  # The notebook's file, for when no session names it.
    # `jupyter xagent replay` sets these two. `approve` is the command line's own option.
    only_replay: bool = False
    approve: Approve | None = None
    # The recorded code runs whatever has changed, and with `answer` a model then updates that.
    rerun: Literal["code", "answer"] | None = None
    # The record keeps the cell's `--attach` and `--out`, for Keep the code.
    attach: list[str] = []
    out: str | None = None


class Begun(Struct, tag=True):
    task_id: str
    first_turn: int


class Unreadable(Struct, tag=True):
    """Nothing was begun, because the cell's saved record cannot be read."""

    reason: str
    record: Json


class Begin(Request[Begun | Unreadable]):
    """Starts a task or its next turn, with the files that have been uploaded."""

    task: NewTask
    origin: Caller
    cell: CellRun | None  # This is None for `start()`, which is never replayed.
    follow_up: bool
    last: str | None  # The id of the kernel's last task.


class Attach(Request[None]):
    task_id: str


class Control(Request[None], tag="command"):
    task_id: str
    command: Command


class Watch(Request[None]):
    task_id: str
    first_turn: int
    streaming: bool  # Whether to send every change of the view, and not only the status.


class Unwatch(Request[None]):
    task_id: str
    first_turn: int


class Block(Request[None]):
    """Says that a cell has begun to wait for the task."""

    task_id: str


class Record(Request[Json]):
    task_id: str
    first_turn: int


class Outdated(Request[None]):
    """Says how the inputs of a finished run differ now. No changes mean that they are back."""

    task_id: str
    turn: int
    changes: list[Change]


class _OfJob(Request[T]):
    job: int


class Claim(_OfJob[bool]):
    """Asks whether the job may start."""


class Outputs(_OfJob[None]):
    outputs: list[Output]


class Done(_OfJob[None]):
    result: Result


class Interrupted(_OfJob[bool]):
    """Reports an interrupt, and asks whether it came from the user."""


class Locate(_OfJob[str]):
    """Asks for the path of the workspace of the job's task."""


class Files(_OfJob[dict[str, str]]):
    """Asks for the stamp of each file in the workspace, by name."""


class Fetch(_OfJob[bytes]):
    name: str
    offset: int


class Stage(_OfJob[None]):
    name: str
    offset: int
    data: bytes


class Store(_OfJob[str]):
    """Moves the staged file into the workspace, and asks for its stamp."""

    name: str


class Remove(_OfJob[None]):
    name: str


AboutStart = Described | Upload | Forget | Abort | Begin
AboutTask = Attach | Control | Watch | Block | Record | Outdated
AboutJob = Claim | Outputs | Done | Interrupted
AboutWorkspace = Locate | Files | Fetch | Stage | Store | Remove
ToServer = Hello | Share | Unwatch | AboutStart | AboutTask | AboutJob | AboutWorkspace


class _Work(Struct, tag_field="op", tag=str.lower, forbid_unknown_fields=True):
    """What a job does. A `key` names a run, whose changes are undone together."""


class Acting(_Work, kw_only=True):
    """Work that can change things, and so is observed."""

    key: str
    call: str = ""  # This is the call's id.
    backups: str = ""  # This is the run's folder of backups, if the kernel can reach it.


class Run(Acting):
    code: str


class Inspect(_Work):
    name: str


class Call(Acting):
    name: str
    given: Json


class Describe(_Work):
    focus: str


class Look(_Work):
    """Fingerprints these variables."""

    names: list[str]


class Undoable(_Work):
    key: str


class Undo(_Work):
    key: str
    overwrite: list[str]


Work = Run | Inspect | Call | Describe | Look | Undoable | Undo


class Answer(Struct, tag="answer", omit_defaults=True):
    ask: int
    result: object = None
    error: str | None = None


class Job(Struct, tag="job"):
    number: int
    work: Work


class Interrupt(Struct, tag="interrupt"):
    job: int


class Update(Struct, tag="update"):
    """The state of a watched task, in the JSON of its view."""

    first_turn: int
    head: Json
    runs: list[Json]
    approvals: list[Json]
    patch: Json | None


class Track(Struct, tag="track"):
    """The inputs of a run that has just finished, as it left them."""

    task_id: str
    turn: int
    inputs: list[Input]


class Deleted(Struct, tag="deleted"):
    task_id: str
    workspace: str


class Beat(Struct, tag="beat"):
    needed: bool  # Whether a live run works in this kernel.


ToKernel = Answer | Job | Interrupt | Update | Track | Deleted | Beat
