"""Reads the record in a notebook, which anyone can have written, as a script to replay."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from .. import limits
from ..commands import Mode
from ..errors import Refusal, TooLarge
from ..events import CallStatus, Shown
from ..kernel.state import Variable
from ..observed import Change, Input
from ..outputs import Output, as_text
from ..states import Outcome, StepStatus
from . import format1
from .mime import RECORD, RECORD_FORMAT, pictures_in

_Text = Annotated[str, Meta(max_length=limits.MESSAGE_CHARACTERS)]


class RecordedCall(Struct):
    at: int
    reply: int
    tool: str
    arguments: Any
    title: str
    shown: list[Shown]
    status: CallStatus
    digest: str
    variables: list[str]
    outputs: list[dict[str, Any]]
    failed_line: int = 0
    files: list[str] = []
    started: float | None = None
    inputs: list[Input] | None = None  # The first release did not record these.
    effects: list[Change] = []
    loose: str = ""
    grid: str = ""
    isolated: int = 0  # If the call's step had a kernel of its own, this is the step's number.
    results: list[Output] = []  # These are the outputs, validated, and with their pictures.

    @property
    def ran(self) -> bool:
        return self.status in ("done", "error")

    @property
    def file_changes(self) -> list[Change]:
        """The first release kept only the files' names."""
        named = [Change("file", name) for name in self.files if not name.endswith(".ipynb")]
        changes = named if self.inputs is None else self.effects
        return [c for c in changes if c.kind == "file" and "\0" not in c.name] if self.ran else []


class RecordedRun(Struct):
    id: int
    prompt: _Text
    resumed: bool
    chosen: Mode | None
    outcome: Outcome | None
    reason: str
    told: dict[str, str]
    answer: str | None
    relied_on: list[Variable] | None = None
    given: list[Input] = []
    undone: bool = False
    unrecorded: bool = False
    superseded: list[_Text] = []
    updates: bool = False
    inherits: bool | None = None  # Older records lack this, and inherit paused or stopped work.
    left_as: list[StepStatus] = []

    @property
    def variables(self) -> list[Variable]:
        return format1.variables(self.told) if self.relied_on is None else self.relied_on


class _Reply(Struct):
    id: int
    turn: int
    step: int | None
    model: str
    text: str
    partial: bool


class _Node(Struct):
    name: str
    failures: list[str]
    isolated: bool = False


class _Step(Struct):
    id: int
    status: str
    node: _Node | None


class _Remark(Struct):
    at: int
    turn: int
    kind: str
    text: _Text


class Head(Struct):
    key: str
    folder: str
    workspace: str
    characters: Annotated[int, Meta(gt=1)]  # The record keeps this much of each output.
    attach: list[str] = []
    out: str | None = None


class _View(Struct):
    head: Head
    runs: list[RecordedRun]
    steps: list[_Step]
    replies: list[_Reply]
    calls: list[RecordedCall]
    remarks: list[_Remark]


@dataclass
class Turn:
    run: RecordedRun


@dataclass
class Check:
    """Compare the variables with what the model had been told of them."""

    run: RecordedRun


@dataclass
class Gate:
    """Ask about all the actions at once."""


@dataclass
class Steer:
    text: str


@dataclass
class Say:
    step: str | None  # This is the step's id in the plan.
    model: str
    text: str
    calls: list[RecordedCall]


@dataclass
class EndStep:
    step: str
    failure: str | None


@dataclass
class End:
    run: RecordedRun


Beat = Turn | Check | Gate | Steer | Say | EndStep | End


@dataclass
class Script:
    head: Head
    runs: list[tuple[RecordedRun, list[RecordedCall]]]
    attached: list[str]
    beats: list[Beat]  # The beats end with the last turn that completed.

    @cached_property
    def calls(self) -> list[RecordedCall]:
        return [call for beat in self.beats if isinstance(beat, Say) for call in beat.calls]

    @cached_property
    def written(self) -> dict[str, list[tuple[int, Change]]]:
        """For each file that the calls change, their places in `calls` and their changes."""
        found: dict[str, list[tuple[int, Change]]] = {}
        for at, call in enumerate(self.calls):
            for change in call.file_changes:
                found.setdefault(change.name, []).append((at, change))
        return found


def read(data: dict[str, Any]) -> Script:
    """Read the script from an output's MIME bundle. Raises `Refusal` if it cannot be used."""
    record = data.get(RECORD)
    number = record.get("format") if isinstance(record, dict) else None
    if isinstance(number, int) and number > RECORD_FORMAT:
        raise Refusal("The cell's saved run is from a newer xagent-jupyter. Upgrade to replay it.")
    try:
        if len(msgspec.json.encode(data)) > limits.RECORD_BYTES:
            raise TooLarge(f"The cell's saved run is over {limits.RECORD_BYTES >> 20} MiB.")
        if not isinstance(record, dict) or number not in (1, RECORD_FORMAT):
            raise ValueError("it has no format")
        view = msgspec.convert(record.get("view"), _View)
        if len(view.calls) > limits.RECORD_CALLS:
            raise TooLarge(f"The cell's saved run has over {limits.RECORD_CALLS:,} calls.")
        _apply_updates(view)
        beats = _beats(view, pictures_in(data))
        replies = {reply.id: reply for reply in view.replies}
        isolated = {step.id for step in view.steps if step.node and step.node.isolated}
        calls: dict[int, list[RecordedCall]] = defaultdict(list)
        for call in sorted(view.calls, key=lambda call: call.at):
            reply = replies[call.reply]
            call.isolated = reply.step if reply.step in isolated else 0
            if not reply.partial:  # A partial reply's only call is the approval of a replay.
                calls[reply.turn].append(call)
            if call.status == "error" and not (call.failed_line or call.loose):
                call.failed_line = format1.failed_line(as_text(call.results))
        # `pop` keeps runs that repeat one id from each getting all of that id's calls.
        runs = [(run, calls.pop(run.id, [])) for run in view.runs]
        for run, own in runs:
            unobserved = (call.inputs is None and call.started for call in own)
            run.unrecorded |= number == 1 or any(unobserved)
        attached = [remark.text for remark in view.remarks if remark.kind == "attachment"]
        return Script(view.head, sorted(runs, key=lambda pair: pair[0].id), attached, beats)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise Refusal(f"The cell's saved run is damaged ({error}).") from error


def _apply_updates(view: _View) -> None:
    """A turn that only updated an answer is not repeated. Its answer takes the old one's place."""
    kept: list[RecordedRun] = []
    for run in sorted(view.runs, key=lambda run: run.id):
        if not (run.updates and kept):
            kept.append(run)
            continue
        earlier = [
            reply for reply in view.replies if reply.turn == kept[-1].id and not reply.partial
        ]
        if run.outcome == "completed" and run.answer and earlier:
            max(earlier, key=lambda reply: reply.id).text = run.answer
            kept[-1].answer, kept[-1].superseded = run.answer, []
        dropped = {reply.id for reply in view.replies if reply.turn == run.id}
        view.replies = [reply for reply in view.replies if reply.id not in dropped]
        view.calls = [call for call in view.calls if call.reply not in dropped]
        view.remarks = [remark for remark in view.remarks if remark.turn != run.id]
    view.runs = kept


def _beats(view: _View, pictures: dict[str, str]) -> list[Beat]:
    if any(run.undone for run in view.runs):  # A replay would bring back what the user took back.
        return []
    calls: dict[int, list[RecordedCall]] = {reply.id: [] for reply in view.replies}
    for call in sorted(view.calls, key=lambda call: call.at):
        call.results = [output_of(output, pictures) for output in call.outputs]
        calls[call.reply].append(call)
    steps = {step.id: step for step in view.steps}
    replies = sorted((reply for reply in view.replies if not reply.partial), key=lambda r: r.id)
    last = {reply.step: reply for reply in replies}

    turns: dict[int, list[tuple[int, Beat]]] = {run.id: [] for run in view.runs}
    for remark in view.remarks:
        if remark.kind == "steer":
            turns[remark.turn].append((remark.at, Steer(remark.text)))
    for reply in replies:
        step = steps[reply.step] if reply.step else None
        node = step.node if step else None
        said = Say(node.name if node else None, reply.model, reply.text, calls[reply.id])
        turns[reply.turn].append((reply.id, said))
        if step and node and reply is last[step.id] and step.status in ("done", "failed"):
            failure = None if step.status == "done" else "".join(node.failures[-1:])
            turns[reply.turn].append((reply.id, EndStep(node.name, failure)))

    runs = sorted(view.runs, key=lambda run: run.id)
    while runs and runs[-1].outcome != "completed":
        runs.pop()
    beats: list[Beat] = []
    for run in runs:
        inside = [beat for _, beat in sorted(turns.pop(run.id, []), key=lambda pair: pair[0])]
        beats += [Turn(run), Check(run), *([] if beats else [Gate()]), *inside, End(run)]
    return beats


def output_of(output: dict[str, Any], pictures: dict[str, str]) -> Output:
    if output["kind"] == "image":
        output = output | {"uri": pictures.get(output["picture"], "")}
        if not output["uri"]:  # The output's HTML, which held the picture, was stripped.
            output = {"kind": "text", "style": "value", "text": output["text"]}
    checked: Output = msgspec.convert(output, Output)
    return checked
