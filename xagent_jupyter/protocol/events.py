"""Everything that can happen to a task. The log of these is the only truth about it.

They are stored and sent as they are written here, so a change to one is a change of format.
A `lane` is one conversation with the model: 0 is the task's own, and each step of a plan has one
under its number.
"""

from typing import Any, Literal

from msgspec import Struct

from . import undo
from .chat import Part, ToolSpec, Usage
from .commands import Approve, Mode
from .kernel.state import KernelState
from .observed import Change, Input
from .outputs import Output
from .states import Outcome, State, Transition

MAIN = 0

CallStatus = Literal[
    "pending_approval", "running", "done", "error", "denied", "not_run", "interrupted"
]
Access = Literal["free", "asks", "always"]
# `queue` waits for the run to finish, `pause` for it to pause, and `hold` for the user.
Waits = Literal["queue", "pause", "hold"]
# The user's words and a step's briefing survive every compaction. A `scene` describes the kernel.
# A `farewell` closes the last run, so whatever the user said during that run goes before it.
# The `rules` and the `notebook` come first, since the next cell's task is told them too. `places`
# has the date and the task's folders.
NoteKind = Literal[
    "rules", "notebook", "places", "user", "briefing", "scene", "files", "note", "farewell"
]


class Options(Struct, frozen=True):
    mode: Mode = "auto"
    approve: Approve = "ask"
    model: str | None = None
    budget: float | None = None
    max_tokens: int | None = None
    allowed: list[str] = []  # The user has allowed these tools for the rest of the task.


class Origin(Struct, frozen=True):
    asks: Literal["card", "api", "nobody"] = "api"  # This says who answers approvals and questions.
    kernel_id: str | None = None
    notebook: str | None = None  # The path is relative to the server's root.
    cell_id: str | None = None
    kernel_name: str | None = None
    folder: str | None = None  # Relative paths start here.


class Shown(Struct, frozen=True, omit_defaults=True):
    """One part of the exact action that a call would take."""

    text: str
    language: str = "text"
    label: str = ""


class Review(Struct, frozen=True, omit_defaults=True):
    """What a call would do, and what the policy makes of it."""

    title: str
    shown: list[Shown] = []
    basis: str = ""
    editable: str | None = None
    access: Access = "free"
    guarded: list[str] = []  # These paths are hidden, outside the root, settings or credentials.
    low_risk: bool = False
    polls: bool = False
    asks: bool = False
    waived_by: str | None = None  # This names the rule that lets the call run without asking.
    target: str = ""  # The tool notes here what the arguments referred to when they were proposed.
    cautions: list[str] = []  # These are the tool's reasons to ask as a guarded path does.

    @property
    def is_guarded(self) -> bool:
        """Whether only Bypass lets the call run unasked."""
        return bool(self.guarded or self.cautions)


class Choice(Struct, frozen=True):
    value: str
    label: str
    detail: str = ""


class Item(Struct, frozen=True):
    title: str
    done: bool = False


class PlanStep(Struct, frozen=True):
    id: str
    title: str
    depends_on: list[str] = []
    tools: list[str] = []
    isolated: bool = False


class CellMark(Struct, frozen=True, array_like=True):
    """A notebook cell's id, and a digest of the source that it had at some time."""

    id: str
    digest: str


class _Event(Struct, kw_only=True, omit_defaults=True):
    # The fold fills in these three, with the values that they have after the event.
    seq: int = -1
    turn: int = -1
    version: int = -1
    time: float = 0.0


class Created(_Event, tag="created"):
    options: Options
    origin: Origin


class Configured(_Event, tag="configured"):
    options: Options


class Moved(_Event, tag="moved"):
    """The task has another kernel, or its notebook another name."""

    origin: Origin
    unattached: bool = False  # The server has started the notebook's kernel, and no page has it.


class CellRan(_Event, tag="cell_ran"):
    """The turns from the next one on are shown under this cell."""

    key: str  # This is a digest of the cell's prompt, and of the options that shape the answer.
    folder: str
    workspace: str
    previous: dict[str, Any] | None = None  # This is the output that running the cell has cleared.
    # `previous` can come from the log. This is the file's copy, if that is written differently.
    as_saved: dict[str, Any] | None = None
    attach: list[str] = []  # These are the paths of the cell's `--attach`, as they were typed.
    out: str | None = None  # This is the variable of the cell's `--out`.
    file: str = ""  # This is the notebook's file, where no session names it.


class ReplayStarted(_Event, tag="replay_started"):
    """The next turns repeat the cell's previous output."""

    foreign: bool  # The record was not made on this machine.
    strict: bool  # Only Bypass waives the replay's approval.
    takeover: bool = True  # A model may take over when something differs from the record.
    acts: bool = True  # If this is False, nothing runs, and calls keep their recorded results.
    # The recorded code runs whatever has changed. With `answer`, a model then updates the answer.
    rerun: Literal["code", "answer"] | None = None
    takes_back: list[str] = []  # First, the kernel undoes its part of the runs with these keys.
    source: str = ""  # This is the id of the recorded task, if it ran on this machine.


class ReplayProposed(_Event, tag="replay_proposed"):
    """One approval for all of a replay's actions."""

    id: str
    review: Review
    covers: list[str]


class Played(_Event, tag="played"):
    """The events before this one carried out the next beat of the replay's script."""

    lane: int = MAIN


class Compared(_Event, tag="compared"):
    """What a replay has found that does not end it. Only a rerun goes on after a difference."""

    unchecked: list[Input] = []
    overlooked: str = ""  # This names a step whose result differs only in what may be overlooked.
    changes: list[Change] = []
    differences: list[str] = []
    rewound: list[str] = []  # These files have been put back as the recorded run found them.


class Outdated(_Event, tag="outdated"):
    """How the inputs of a finished run differ now. No changes mean that they are as they were."""

    run: int
    changes: list[Change]


class Diverged(_Event, tag="diverged"):
    """The replay is over, because something is not as it was recorded."""

    what: str
    diff: str = ""
    final: bool = False  # No model takes over.


class TurnStarted(_Event, tag="turn_started"):
    prompt: str
    inherits: bool = False  # The turn takes over an unfinished run's plan, checklist and results.
    resumed: bool = False  # Resume started the turn, so the prompt is not the user's.
    updates: bool = False  # The turn only writes the last answer anew, for a rerun's results.


class StatusChanged(_Event, tag="status", omit_defaults=False):
    state: State
    transition: Transition | None = None
    outcome: Outcome | None = None
    reason: str = ""


class Ending(_Event, tag="ending"):
    """No new work starts, and the run ends with this outcome once the work under way is over."""

    outcome: Outcome
    reason: str = ""


class ModeChosen(_Event, tag="mode_chosen"):
    mode: Mode


class Awaited(_Event, tag="awaited"):
    blocking: bool  # A cell is waiting for the task, and keeps the kernel busy.


class MessageKept(_Event, tag="message_kept"):
    id: str
    text: str
    waits: Waits


class MessageTaken(_Event, tag="message_taken"):
    id: str


class Steered(_Event, tag="steered"):
    text: str


class Attached(_Event, tag="attached"):
    name: str
    size: int
    note: str


class Detached(_Event, tag="detached"):
    name: str
    note: str  # The model reads this only if it has already been told of the file.


class Noted(_Event, tag="noted"):
    """Something for the model to read in the lane's next request."""

    lane: int
    text: str
    kind: NoteKind = "note"
    kernel: KernelState | None = None  # A `scene` note carries the state that its text describes.


class Passage(Struct, frozen=True, omit_defaults=True):
    """One message of the background. Providers cache whole messages."""

    text: str
    cell: str = ""  # If it tells of one cell, this is the cell's id.
    facts: str | None = None  # If not all of its text can be a figure's source, this part can.
    shared: bool = True  # The next cell's task will be told the same.
    named: bool = False  # The request is about this cell. If it was told already, there is no text.
    subject: str = ""  # If this is set, a later passage on the same subject replaces this one.


class Told(_Event, tag="told"):
    """Background for every lane. A later turn is told only what has changed."""

    topic: Literal["rules", "notebook", "files"]
    passages: list[Passage]
    inputs: list[Input]  # These are all that the topic now rests on.
    # In a replay, `inputs` has the recorded rules as they are now. A model would go by these.
    in_force: list[Input] | None = None
    replaces: bool = False  # New lanes are not given the topic's earlier passages.


class KernelSeen(_Event, tag="kernel_seen"):
    lane: int
    life: str  # This id changes when the kernel restarts.
    described: bool = True  # It is False if the kernel was given a call without being described.


class CellsSeen(_Event, tag="cells_seen"):
    """The lane has read or written these cells. They replace a slice of those that it knew."""

    lane: int
    start: int
    end: int
    cells: list[CellMark]


class Compacted(_Event, tag="compacted"):
    """From now on the lane's history is dropped up to one index, and shortened up to another."""

    lane: int
    dropped: int
    shortened: int
    # Up to this index, the user's own messages are cut to so many characters.
    clipped: int = 0
    characters: int = 0
    plotless: int = 0  # Up to this index, results are sent without their plots.


class Overflowed(_Event, tag="overflowed"):
    """The provider refused a request as too large, so the model gets a smaller window from now."""

    model: str
    window: int


class Equipped(_Event, tag="equipped"):
    """What the lane's requests hold besides its history, from now on."""

    lane: int
    system: str
    tools: list[ToolSpec]


class Requested(_Event, tag="requested"):
    lane: int
    model: str
    window: int  # The model's context holds this many tokens.


class Replied(_Event, tag="replied"):
    lane: int
    parts: list[Part]
    usage: Usage = Usage()
    partial: bool = False  # A partial reply is shown, but never acted on or sent back.


class RoundStarted(_Event, tag="round_started"):
    lane: int
    left: list[str] = []  # These items of the checklist are still open.


class Warned(_Event, tag="warned"):
    lane: int
    guard: str


class CallProposed(_Event, tag="call_proposed"):
    """The lane's last reply asks for a call: its next `call` part has the tool and arguments."""

    lane: int
    id: str
    review: Review


class CallReviewed(_Event, tag="call_reviewed"):
    """What the call would do, or the policy, has changed since it was proposed."""

    id: str
    review: Review
    approved: bool = False  # The approval stands, because the change was the user's own edit.


class Decided(_Event, tag="decided"):
    ids: list[str]
    allow: bool
    by: str
    edited: str | None = None  # The user put this in place of the call's editable argument.


class CallStarted(_Event, tag="call_started"):
    id: str


class CallEnded(_Event, tag="call_ended"):
    id: str
    status: CallStatus
    outputs: list[Output] = []
    variables: list[str] = []
    files: list[str] = []
    digest: str = ""  # A replay compares this digest of the whole result.
    failed_line: int = 0  # If the call's code failed, this is the line at which it did.
    # This has what the call read, but for the run's own work. It is None if nothing was observed.
    inputs: list[Input] | None = None
    effects: list[Change] = []
    loose: str = ""  # This is a digest of the result without clocks, timings and order.
    grid: str = ""  # `compare.grid` has made this of a long result.


class ProcessStarted(_Event, tag="process_started"):
    id: str
    command: str


class ProcessEnded(_Event, tag="process_ended"):
    id: str
    code: int | None  # The exit code is None if the process was stopped.
    output: str = ""  # Only the end of the output is kept.


class Asked(_Event, tag="asked"):
    id: str  # This is the id of the call that asks, or "model" for the choice of a model.
    text: str
    choices: list[Choice] = []


class Answered(_Event, tag="answered"):
    id: str
    text: str


class Listed(_Event, tag="checklist"):
    lane: int
    items: list[Item]


class Planned(_Event, tag="planned"):
    """These steps replace the unfinished part of the plan."""

    steps: list[PlanStep]


class PlanContinued(_Event, tag="plan_continued"):
    """The model has read the new turn's message, and left the inherited plan as it is."""


class PlanReported(_Event, tag="plan_reported"):
    """No step can work any more, and the model has been given their results."""


class StepStarted(_Event, tag="step_started"):
    lane: int


class StepEnded(_Event, tag="step_ended"):
    lane: int
    failure: str | None = None
    retry: bool = False
    halts: bool = False  # The failure ends the whole run, and Resume takes the step up again.


class Undone(_Event, tag="undone"):
    run: int  # This is the turn of the run that was undone.
    restored: list[undo.Item]
    skipped: list[undo.Item]
    by: str
    cannot: list[undo.Obstacle] = []


Event = (
    Created
    | Configured
    | Moved
    | CellRan
    | ReplayStarted
    | ReplayProposed
    | Played
    | Compared
    | Outdated
    | Diverged
    | TurnStarted
    | StatusChanged
    | Ending
    | ModeChosen
    | Awaited
    | MessageKept
    | MessageTaken
    | Steered
    | Attached
    | Detached
    | Noted
    | Told
    | KernelSeen
    | CellsSeen
    | Compacted
    | Overflowed
    | Equipped
    | Requested
    | Replied
    | RoundStarted
    | Warned
    | CallProposed
    | CallReviewed
    | Decided
    | CallStarted
    | CallEnded
    | ProcessStarted
    | ProcessEnded
    | Asked
    | Answered
    | Listed
    | Planned
    | PlanContinued
    | PlanReported
    | StepStarted
    | StepEnded
    | Undone
)
