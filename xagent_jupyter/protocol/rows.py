"""The shape of the JSON that the card draws. Its TypeScript types are generated from these.

`view.py` fills them in. It always writes a `NotRequired` field, but an older record lacks it.
A struct here stands for the JSON that it is converted to.
"""

from typing import Any, Literal, NotRequired, TypedDict

from msgspec import Struct

from .chat import Usage
from .commands import Approve, Mode
from .events import Access, CallStatus, Choice, Item, Options, Shown, Waits
from .figures import Figure
from .outputs import Omitted, Plain, Table
from .states import Outcome, State, StepStatus, Transition
from .task import RemarkKind


class Status(TypedDict):
    task_id: str
    state: State
    transition: Transition | None
    outcome: Outcome | None
    turn: int
    version: int


class Question(TypedDict):
    id: str
    text: str
    choices: list[Choice]
    step: NotRequired[int | None]


class Attachment(TypedDict):
    name: str
    sent: bool


class InboxMessage(TypedDict):
    id: str
    text: str
    waits: Waits


class TaskHead(Status):
    seq: int
    reason: str
    ending: NotRequired[bool]  # No new work starts, and the run ends once the work under way has.
    replaying: bool
    blocking: bool
    options: Options
    model: str | None
    notebook: str | None
    kernel_id: NotRequired[str | None]
    cell_id: str | None
    usage: Usage
    approvals: list[str]
    questions: list[Question]
    message_waits: NotRequired[Literal["queue", "pause"] | None]
    steerable: NotRequired[bool]
    attachments: NotRequired[list[Attachment]]
    inbox: list[InboxMessage]


class Head(TaskHead):
    """A card shows one cell's turns: from `first_turn` until a later cell continues the task."""

    first_turn: int
    continued: bool
    key: str
    folder: str
    workspace: str
    characters: int  # Each output is cut to this length.
    attach: NotRequired[list[str]]  # This cell and the task's earlier cells attached these paths.
    out: NotRequired[str | None]


class Summary(TypedDict):
    steps: int
    calls: int
    seconds: float | None
    usage: Usage
    variables: list[str]
    files: list[str]
    unchanged: NotRequired[bool]  # The run is known to have changed nothing.


class Run(TypedDict):
    id: int
    prompt: str
    resumed: bool
    inherits: NotRequired[bool]
    replayed: bool
    recalled: bool
    undoable: bool
    undone: bool
    partly_undone: NotRequired[bool]
    caveats: NotRequired[list[str]]
    out_of_date: NotRequired[str]  # This words `superseded` and `outdated` for a person.
    unrecorded: NotRequired[bool]  # It repeats a run whose inputs were never recorded.
    differs: NotRequired[bool]  # It is a replay that ended at a difference.
    superseded: NotRequired[list[str]]  # These say why its answer is older than its results.
    updates: NotRequired[bool]
    outdated: NotRequired[list[str]]  # These say which of its inputs have changed since.
    told: dict[str, str]  # This words `relied_on` for a person.
    relied_on: NotRequired[list[Any]]  # Each is a `Variable`. Only a replay reads them.
    given: NotRequired[list[Any]]  # Each is an `Input`. Only a replay reads them.
    mode: Mode
    chosen: Mode | None
    outcome: Outcome | None
    reason: str
    answer: str | None
    checklist: list[Item]
    plan: list[int]
    left_as: NotRequired[list[StepStatus]]
    models: NotRequired[list[str]]
    started: float
    ended: float | None
    summary: Summary


class PlanNode(TypedDict):
    name: str
    needs: list[int]
    tools: list[str]
    isolated: bool
    checklist: list[Item]
    failures: list[str]


class Step(TypedDict):
    id: int
    number: int
    turn: int
    at: int
    title: str
    status: StepStatus
    node: PlanNode | None


class Progress(TypedDict):
    label: str
    fraction: float | None


class Reply(TypedDict):
    id: int
    turn: int
    at: int
    step: int | None
    model: str
    streaming: bool
    partial: bool
    text: str
    reasoning: str
    code: str
    progress: Progress | None
    figures: NotRequired[list[Figure]]


class Image(Struct, tag_field="kind", tag="image"):
    """An image output names a row of `pictures`, so that its bytes are sent only once."""

    text: str
    look: str
    picture: str


Output = Plain | Table | Image | Omitted


class Call(TypedDict):
    id: str
    at: int
    reply: int
    tool: str
    arguments: Any
    title: str
    shown: list[Shown]
    access: Access
    guarded: list[str]
    cautions: NotRequired[list[str]]
    editable: str | None
    edited: bool
    status: CallStatus
    delay: NotRequired[str]
    started: float | None
    ended: float | None
    decided_by: str | None
    outputs: list[Output]
    digest: str
    loose: NotRequired[str]
    grid: NotRequired[str]
    failed_line: NotRequired[int]
    inputs: NotRequired[list[Any] | None]  # Each is an `Input`. Only a replay reads them.
    effects: NotRequired[list[Any]]  # Each is a `Change`.
    changed: NotRequired[str]  # This words `effects` for a person.
    variables: list[str]
    files: list[str]


class Remark(TypedDict):
    id: int
    turn: int
    at: int
    step: int | None
    kind: RemarkKind
    text: str
    diff: str


class Picture(TypedDict):
    id: str
    uri: str


class Process(TypedDict):
    id: str
    turn: int
    command: str
    running: bool
    code: int | None
    output: str


class View(TypedDict):
    head: Head
    runs: list[Run]
    steps: list[Step]
    replies: list[Reply]
    calls: list[Call]
    remarks: list[Remark]
    pictures: list[Picture]
    processes: list[Process]


class Settings(TypedDict):
    """The answer to `GET /api/chat/settings`."""

    model: str | None
    approval_mode: Approve
    low_risk: bool
    scratch_folders: list[str]
    bypassed_tools: list[str]
    instructions: str
    approval_modes: list[Approve]  # The operator permits only these.
    always_ask_tools: list[str]
    model_is_fixed: bool
