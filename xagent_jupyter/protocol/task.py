"""A task as its events have left it. `fold` changes these; everything else reads them.

The exception is what still streams. The text of a reply and the output of a call grow in place,
and reach the log once, whole, when they end.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from . import events as e
from .chat import Part, ToolCall, Usage
from .commands import Mode
from .figures import Figure, Source
from .kernel.state import KernelState, Variable
from .observed import Change, Input, Key
from .outputs import Output
from .record.script import Beat, RecordedCall, Script
from .states import ACTIVE, Outcome, State, StepStatus, Transition

RemarkKind = Literal[
    "steer",
    "attachment",
    "removal",
    "round",
    "retry",
    "guard",
    "compaction",
    "kernel",
    "difference",
    "replay",
]


@dataclass(eq=False)
class Run:
    turn: int
    prompt: str
    mode: Mode
    started: float
    resumed: bool = False
    inherits: bool = False
    replayed: bool = False
    recalled: bool = False  # The run was copied from a record, and nothing was executed.
    kernel: KernelState | None = None  # This is the kernel as the run's first request described it.
    relied_on: list[Variable] = field(default_factory=list)  # A replay checks these.
    chosen: Mode | None = None
    outcome: Outcome | None = None
    reason: str = ""
    ended: float | None = None
    answer: str | None = None
    usage: Usage = field(default_factory=Usage)
    checklist: list[e.Item] = field(default_factory=list)
    plan: list[Step] = field(default_factory=list)  # Steps that failed stay here after a revision.
    # These are the steps' statuses when the run ended. A later run can take the steps up again.
    left_as: list[StepStatus] = field(default_factory=list)
    models: dict[str, None] = field(default_factory=dict)  # The run asked or replayed these.
    steps: set[int] = field(default_factory=set)  # The run worked on the steps with these numbers.
    undoable: bool = False  # The run has changes that have not been undone.
    undone: bool = False
    restored: set[str] = field(default_factory=set)  # Undo has put these variables back.
    calls: int = 0
    variables: dict[str, None] = field(default_factory=dict)
    files: dict[str, None] = field(default_factory=dict)
    inputs: dict[Key, Input] = field(default_factory=dict)  # Each is as the run first found it.
    given: list[Input] = field(default_factory=list)  # It went by these, with no call to read them.
    named_cells: set[str] = field(default_factory=set)
    left: dict[Key, str] = field(default_factory=dict)  # These are digests of what it changed.
    unchecked: dict[str, None] = field(default_factory=dict)  # Each says what, and why.
    may_have_changed: bool = False
    unrecorded: bool = False  # It repeats a run whose inputs were never recorded.
    differs: bool = False  # It is a replay that ended at a difference.
    # These say why the recorded answer is older than the results above it. The key is the subject.
    superseded: dict[str, str] = field(default_factory=dict)
    updates: bool = False
    outdated: list[Change] = field(default_factory=list)  # These inputs have changed since it ran.
    not_undone: list[str] = field(default_factory=list)

    @property
    def told(self) -> dict[str, str]:
        """What the model was told of the variables that it relied on, for a person to read."""
        return {variable.name: variable.summary for variable in self.relied_on}


@dataclass(eq=False)
class Step:
    number: int
    turn: int
    at: int  # In every class here, `at` is the number of the event that made the object.
    # The rest is for the steps of a plan. Any other step is one reply, and has its calls' status.
    node: e.PlanStep | None = None
    needs: list[Step] = field(default_factory=list)
    status: StepStatus = "pending"
    failures: list[str] = field(default_factory=list)
    halt: str = ""  # This failure ended the whole run, and does not use up one of the attempts.
    replies: list[Reply] = field(default_factory=list)
    checklist: list[e.Item] = field(default_factory=list)

    @property
    def title(self) -> str:
        if self.node:
            return self.node.title
        calls = self.replies[-1].calls
        return calls[0].title if len(calls) == 1 else f"A batch of {len(calls)} calls"

    @property
    def result(self) -> str:
        return self.replies[-1].text if self.status == "done" else ""


@dataclass(eq=False)
class Reply:
    at: int
    turn: int
    lane: int
    model: str
    step: Step | None = None
    streaming: bool = True
    partial: bool = False
    text: str = ""
    reasoning: str = ""
    code: str = ""
    progress: tuple[str, float | None] | None = None
    parts: list[Part] = field(default_factory=list)
    cut: e.Compacted | None = None  # This compaction was in force when the model replied.
    calls: list[Call] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)  # Only a run's answer has these.


@dataclass(eq=False)
class Call:
    id: str
    at: int
    reply: Reply
    part: ToolCall
    review: e.Review
    status: e.CallStatus = "running"
    started: float | None = None
    ended: float | None = None
    decided_by: str | None = None  # This is a person, while the review's `waived_by` is a rule.
    waited: bool = False  # The call has been put to the user for approval.
    edited: str | None = None
    edit_reviewed: bool = False
    answer: str | None = None
    outputs: list[Output] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    digest: str = ""
    failed_line: int = 0
    inputs: list[Input] | None = None
    effects: list[Change] = field(default_factory=list)
    loose: str = ""
    grid: str = ""
    fingerprint: str = ""  # This digest of the call and its result detects repetition.
    delay: str = ""  # This says why the kernel has not taken the call yet. It is never logged.
    sources: list[Source] = field(default_factory=list)  # An answer's figures are sought in these.

    @property
    def turn(self) -> int:
        return self.reply.turn

    @property
    def title(self) -> str:
        return f"Your edit of: {self.review.title}" if self._edit_is_new else self.review.title

    @property
    def shown(self) -> list[e.Shown]:
        """What would run. The review reflects the user's edit only once the call is due to run."""
        if self.edited is None or not self._edit_is_new:
            return self.review.shown
        first = next(iter(self.review.shown), e.Shown(""))
        if first.language == "diff":
            return [e.Shown(self.edited, label=f"{self.review.title}: the new text")]
        return [e.Shown(self.edited, first.language, first.label)]

    @property
    def _edit_is_new(self) -> bool:
        return self.edited is not None and not self.edit_reviewed

    def arguments(self) -> Any:
        """The model's arguments, with the user's edit. Raises `ValueError` if they are not JSON."""
        given = self.part.parsed()
        return given if self.edited is None else given | {self.review.editable: self.edited}

    @property
    def open(self) -> bool:
        return self.status in ("pending_approval", "running")


@dataclass(eq=False)
class Remark:
    """A line on the card that is neither a reply nor a call."""

    at: int
    turn: int
    lane: int
    kind: RemarkKind
    text: str
    diff: str = ""


@dataclass(eq=False)
class Picture:
    id: str
    turn: int
    uri: str


@dataclass(eq=False)
class Process:
    """A command in the background. It runs for as long as it has a `stop`, which no log holds."""

    id: str
    turn: int
    command: str
    output: str = ""  # Only the end of the output is kept, and it is masked.
    code: int | None = None
    stop: Callable[[], None] | None = None


Entity = Run | Step | Reply | Call | Remark | Picture | Process


@dataclass(frozen=True)
class Note:
    text: str
    kind: e.NoteKind
    opens: bool = False  # The note is the request that began a turn.
    kernel: KernelState | None = None  # A `scene` note carries the state that its text describes.
    passage: e.Passage | None = None


@dataclass
class Attachment:
    at: int
    note: Note
    sent: bool = False  # The file belongs to no turn until a request has told the model of it.


@dataclass
class Effort:
    """What a lane has spent on its present run, or attempt at a step."""

    round: int = 1
    calls: int = 0  # This counts only the present round.
    repeats: Counter[str] = field(default_factory=Counter)  # This counts calls by fingerprint.
    failures: Counter[str] = field(default_factory=Counter)  # Only a tool's errors in a row count.
    # This maps each guard that has warned the model to the reply that set it off.
    warned: dict[str, Reply | None] = field(default_factory=dict)


@dataclass(eq=False)
class Lane:
    number: int
    history: list[Note | Reply] = field(default_factory=list)
    unheard: list[Note] = field(default_factory=list)
    draft: Reply | None = None
    given_up: bool = False  # The lane's last request ended with no reply.
    effort: Effort = field(default_factory=Effort)
    compaction: e.Compacted | None = None
    equipment: e.Equipped | None = None
    places: str = ""  # This is the last note of that kind.
    kernel_life: str = ""
    variables: dict[str, None] = field(default_factory=dict)  # The lane saw or set these variables.
    kernel: KernelState | None = None  # This is the kernel as it was last described.
    described_in: int = 0  # The kernel was last described in this turn.
    cells: list[e.CellMark] = field(default_factory=list)  # The model believes these are the cells.
    cells_turn: int = 0  # The model last read or edited a cell in this turn.

    @property
    def reply(self) -> Reply | None:
        """The last reply, unless the model has been told something since."""
        last = self.history[-1] if self.history else None
        return last if isinstance(last, Reply) else None

    @property
    def open_calls(self) -> list[Call]:
        return [call for call in self.reply.calls if call.open] if self.reply else []


@dataclass
class Plan:
    request: str
    steps: list[Step] = field(default_factory=list)
    revisions: int = 0
    # A plan is `held` while the model reads a new message, and `reported` once it has the results.
    phase: Literal["working", "held", "reported"] = "working"

    @property
    def unfinished(self) -> list[Step]:
        return [step for step in self.steps if step.status != "done"]


@dataclass
class Replay:
    script: Script
    started: e.ReplayStarted
    position: int = 0
    gate: Call | None = None
    covers: list[str] = field(default_factory=list)
    due: list[tuple[Call, RecordedCall]] = field(default_factory=list)  # These await comparison.

    @property
    def beat(self) -> Beat:
        return self.script.beats[self.position]


@dataclass(eq=False)
class Task:
    id: str
    options: e.Options = field(default_factory=e.Options)
    origin: e.Origin = field(default_factory=e.Origin)
    seq: int = 0
    version: int = 0
    state: State = "pending"
    transition: Transition | None = None
    outcome: Outcome | None = None
    reason: str = ""
    ending: e.Ending | None = None
    blocking: bool = False
    asked: str | None = None  # This model was sent the last request. A replay sends none.
    window: int = 0  # The last request's context held this many tokens.
    windows: dict[str, int] = field(default_factory=dict)  # These models overflowed their window.
    usage: Usage = field(default_factory=Usage)
    runs: list[Run] = field(default_factory=list)
    cells: dict[int, e.CellRan] = field(default_factory=dict)  # The key is the cell's first turn.
    replay: Replay | None = None
    foreign: bool = False  # The task holds actions from a record that was not made on this machine.
    steps: list[Step] = field(default_factory=list)
    calls: dict[str, Call] = field(default_factory=dict)
    open_calls: dict[str, Call] = field(default_factory=dict)
    wire_ids: set[str] = field(default_factory=set)  # The providers gave the calls these ids.
    pictures: dict[tuple[int, str], Picture] = field(default_factory=dict)  # Keys are (turn, URI).
    processes: dict[str, Process] = field(default_factory=dict)
    lanes: dict[int, Lane] = field(default_factory=lambda: {e.MAIN: Lane(e.MAIN)})
    plan: Plan | None = None
    inbox: dict[str, e.MessageKept] = field(default_factory=dict)
    questions: dict[str, e.Asked] = field(default_factory=dict)
    attachments: dict[str, Attachment] = field(default_factory=dict)  # The key is the file's name.
    shared: list[Note] = field(default_factory=list)  # Steps that start later get these notes.
    background: list[Note] = field(default_factory=list)  # They get these too, in any turn.
    told: dict[str, list[Input]] = field(default_factory=dict)  # The key is the topic.
    instructions: list[Input] = field(default_factory=list)  # These are in force for a model.
    tick: int = 0
    _touched: dict[Entity, int] = field(default_factory=dict)

    @property
    def turn(self) -> int:
        return len(self.runs)

    @property
    def run(self) -> Run:
        return self.runs[-1]

    @property
    def request(self) -> str:
        """What the user asked for last."""
        return next(run.prompt for run in reversed(self.runs) if not (run.resumed or run.updates))

    @property
    def model(self) -> str | None:
        """The model that the task talks to. Only a task that has none takes the default."""
        return self.options.model or self.asked

    @property
    def message_waits(self) -> Literal["queue", "pause"] | None:
        """What a new message would wait for, or None if it would start a turn at once."""
        if self.transition == "pausing":
            return "pause"
        return "queue" if self.ending or (self.runs and self.under_way) else None

    @property
    def steerable(self) -> bool:
        """Whether this run has a next request that a message could join."""
        if self.message_waits != "queue" or self.ending or self.replay:
            return False
        return self.run.mode != "flash" or bool(self.lanes[e.MAIN].unheard)

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def under_way(self) -> bool:
        """Whether a run is active, or is about to be again."""
        return self.active or self.transition is not None

    @property
    def settled(self) -> bool:
        """Whether the run has ended, and no message waits to start another."""
        waiting = any(message.waits != "hold" for message in self.inbox.values())
        return bool(self.outcome) and not (waiting or self.replay)

    @property
    def due(self) -> bool:
        """Whether the run has come to rest, and another is to start by itself."""
        if self.outcome:
            return not self.settled
        return self.state == "paused" and any(m.waits == "pause" for m in self.inbox.values())

    @property
    def live(self) -> bool:
        """Whether the task can change with no command, so that a server has to look after it."""
        running = any(process.stop for process in self.processes.values())
        return self.under_way or self.blocking or self.due or running

    @property
    def approvals(self) -> list[Call]:
        return [call for call in self.open_calls.values() if call.status == "pending_approval"]

    def step(self, number: int) -> Step:
        return self.steps[number - 1]

    def kernel_lane(self, lane: int) -> int:
        """The lane whose kernel this one works in. Only an isolated step has its own."""
        node = lane != e.MAIN and self.step(lane).node
        return lane if node and node.isolated else e.MAIN

    def next_call_ids(self, count: int) -> list[str]:
        return [f"c{len(self.calls) + n}" for n in range(1, count + 1)]

    def checklist(self, lane: int) -> list[e.Item]:
        return self.run.checklist if lane == e.MAIN else self.step(lane).checklist

    def touch(self, *entities: Entity | None) -> None:
        """Mark entities as changed, so that viewers are sent them again."""
        self.tick += 1
        for entity in filter(None, entities):
            self._touched.pop(entity, None)
            self._touched[entity] = self.tick

    def touched(self, since: int) -> Iterator[Entity]:
        """The entities changed after a tick, newest first. Unchanged ones cost no time."""
        for entity, tick in reversed(self._touched.items()):
            if tick <= since:
                return
            yield entity
