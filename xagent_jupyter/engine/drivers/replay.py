"""The driver that repeats a recorded run, for as long as everything comes out the same.

A replay makes the same events as the run did, one beat of the script at a time. So at the first
difference the task has an ordinary history, and a model can take over from there.
"""

import difflib
import json
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import sha256
from itertools import product
from uuid import uuid4

import msgspec
from msgspec.structs import replace

from ...protocol import events as e
from ...protocol import limits, previews
from ...protocol.chat import Part, Text, ToolCall
from ...protocol.kernel.state import KernelState
from ...protocol.outputs import Output, abridged, clipped
from ...protocol.previews import Preview
from ...protocol.record import compare
from ...protocol.record import script as s
from ...protocol.record.folders import swapped
from ...protocol.secrets import Masker
from ...protocol.secrets.events import mask_event
from ...protocol.task import Call, Replay, Task
from ...tools import Tool, ToolError
from ...tools.declared import declared
from .. import controls, moves
from ..calls import running
from ..calls.context import CallContext
from ..context import kernel_summary, prompts
from ..driver import Decide, Move
from ..journal import Journal

WINDOW = 32_768  # A replay has no model, so this stands in for its context.


class _Differs(Exception):
    def __init__(self, what: str, old: str = "", new: str = "") -> None:
        lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm="")
        self.what, self.diff = what, "\n".join(list(lines)[2:60])


class ReplayDriver:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._unmasked: dict[str, list[Output]] = {}  # Each call's, until it has been compared.

    @property
    def _replay(self) -> Replay:
        assert self._journal.task.replay
        return self._journal.task.replay

    def moves(self) -> Iterator[tuple[int, Move]]:
        """A replay does one thing at a time, in the recorded order."""
        task = self._journal.task
        call = next(iter(task.open_calls.values()), None)
        if call and call.status == "running" and call is not self._replay.gate:
            yield call.reply.lane, call
        elif not (task.transition == "pausing" or (call and call.status == "pending_approval")):
            yield e.MAIN, Decide()

    async def decide(self, lane: int) -> None:
        journal, replay = self._journal, self._replay
        try:
            for call, recorded in replay.due if replay.started.acts else ():
                _compare(journal, replay, call, recorded, self._unmasked.pop(call.id, call.outputs))
            journal.record(*await _events(journal, replay))
        except _Differs as difference:
            takes_over = replay.started.takeover and await journal.host.has_model(journal.task)
            journal.record(*_diverge(replay, difference, takes_over))

    def next_turn(self) -> list[e.Event]:
        task = self._journal.task
        if not (task.outcome and isinstance(beat := self._replay.beat, s.Turn)):
            return controls.next_turn(task)
        inherited = task.state == "paused" if beat.run.inherits is None else beat.run.inherits
        return controls.start_turn(task, beat.run.prompt, beat.run.resumed, inherited)

    async def tools(self, lane: int) -> list[Tool]:
        return await self._journal.host.tools(self._journal.task)

    def allowed_by(self, tool: str, review: e.Review) -> str | None:
        replay = self._journal.task.replay  # Stop can have ended it while the call was reviewed.
        if replay and replay.gate and _signature(tool, review) in replay.covers:
            return replay.gate.decided_by
        return None

    def hear(self, call: Call, outputs: Iterable[Output]) -> None:
        so_far = [*self._unmasked.get(call.id, []), *outputs]
        self._unmasked[call.id] = clipped(so_far, limits.KEPT_CHARACTERS)


def _signature(tool: str, review: e.Review) -> str:
    """A digest of exactly what the user was shown."""
    shown = msgspec.json.encode([tool, previews.seen(review), review.guarded])
    return sha256(shown).hexdigest()[:32]


async def _events(journal: Journal, replay: Replay) -> list[e.Event]:
    task = journal.task
    match beat := replay.beat:
        case s.Check():
            return [*await _check(journal, replay, beat.run), e.Played()]
        case s.Gate():
            return await _gate(journal, replay)
        case s.Steer():
            return [e.Steered(beat.text), e.Played()]
        case s.Say():
            return await _say(journal, replay, beat)
        case s.EndStep():
            return [e.StepEnded(_lane(task, beat.step), beat.failure), e.Played()]
        case s.End(run) if run.outcome:
            return [e.Ending(run.outcome, run.reason), e.Played()]
        case s.End():  # It was paused, and the next turn took over.
            following = replay.script.beats[replay.position + 1]
            assert isinstance(following, s.Turn)
            turn = controls.start_turn(task, following.run.prompt, inherited=True)
            return [e.Played(), e.StatusChanged("paused"), *turn]
    raise AssertionError("`next_turn` starts a turn")


async def _check(journal: Journal, replay: Replay, run: s.RecordedRun) -> list[e.Event]:
    main = journal.task.lanes[e.MAIN]
    events: list[e.Event] = [e.ModeChosen(run.chosen)] if run.chosen else []
    if not replay.started.acts:
        return [*events, kernel_summary.note(e.MAIN, KernelState(run.variables))]
    await kernel_summary.update(journal, main, 10**6)
    now = {variable.name: variable for variable in main.kernel.variables} if main.kernel else {}
    for then in run.variables:
        if then.name not in now:
            raise _Differs(f"The variable {then.name} is missing", then.summary)
        if not compare.same_variable(then, now[then.name]):
            what = f"The variable {then.name} is not as it was recorded"
            raise _Differs(what, then.summary, now[then.name].summary)
    return events


async def _gate(journal: Journal, replay: Replay) -> list[e.Event]:
    task, host, gate = journal.task, journal.host, replay.gate
    if gate and gate.status == "denied":
        return [e.Ending("incomplete", "The replay was denied. Run the cell again to ask a model.")]
    if gate:
        return [e.CallEnded(gate.id, "done"), e.Played()]
    parts = [
        _part(journal, replay, call)
        for call in replay.script.calls
        if not await _as_recorded(journal, replay, call)
    ]
    # A record from elsewhere asks even for what the user's own rules would waive.
    strict = replay.started.strict and task.options.approve != "bypass"
    batch = [
        (part.tool, review)
        for part, review in zip(parts, await running.reviews(journal, e.MAIN, parts), strict=True)
        if review.access != "always" and (review.asks or (strict and review.waived_by))
    ]
    if not batch:
        return [e.Played()]
    shown = [
        _labelled(block, tool, review.title) for tool, review in batch for block in review.shown
    ]
    guarded = [path for _, review in batch for path in review.guarded]
    title = f"Replay {len(batch)} recorded action{'s' * (len(batch) > 1)}"
    events: list[e.Event] = [
        e.ReplayProposed(
            f"replay{task.turn}",
            e.Review(title, shown, access="asks", guarded=guarded, asks=True),
            [_signature(tool, review) for tool, review in batch],
        )
    ]
    if host.trusts(task):
        events.append(e.Decided([f"replay{task.turn}"], True, "the user, for this cell"))
    return events


def _labelled(block: e.Shown, tool: str, title: str) -> e.Shown:
    if isinstance(block, Preview):
        block = replace(block, stored=_labelled(block.stored, tool, title))
    return replace(block, label=f"{tool}: {block.label or title}")


async def _say(journal: Journal, replay: Replay, beat: s.Say) -> list[e.Event]:
    task = journal.task
    skipped = [await _as_recorded(journal, replay, call) for call in beat.calls]
    lane, plan = _lane(task, beat.step), task.plan
    events: list[e.Event] = []
    if plan and beat.step is None and plan.phase == "working":
        events += [e.PlanReported(), e.Noted(e.MAIN, prompts.report(task, plan))]
    elif plan and beat.step is not None and task.step(lane).status != "running":
        events += [e.PlanContinued(), *moves.start_step(task, task.step(lane))]

    parts: list[Part] = [Text(beat.text)] if beat.text else []
    parts += (_part(journal, replay, call) for call in beat.calls)
    events += [e.Requested(lane, beat.model, WINDOW), e.Replied(lane, parts)]
    ids = task.next_call_ids(len(beat.calls))
    # Each is reviewed, and held to the policy, when its turn comes.
    for name, call in zip(ids, beat.calls, strict=True):
        events.append(e.CallProposed(lane, name, e.Review(call.title, call.shown)))
    for name, call, skip in zip(ids, beat.calls, skipped, strict=True):
        if skip:
            status = "not_run" if call.status in ("running", "pending_approval") else call.status
            events.append(e.CallEnded(name, status, call.results, digest=call.digest))
    return [*events, e.Played(lane)]


def _lane(task: Task, name: str | None) -> int:
    if name is None:
        return e.MAIN
    for step in task.plan.steps if task.plan else ():
        if step.node and step.node.id == name:
            return step.number
    raise _Differs(f"The plan has no step {name!r}")


def _part(journal: Journal, replay: Replay, call: s.RecordedCall) -> ToolCall:
    """The recorded call, with this machine's folders in place of those in the record."""
    given, then = call.arguments, replay.script.head
    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    now = journal.host.places(journal.task)
    folders = {then.workspace: now.workspace, then.folder: now.folder}
    moved = {old: new.as_posix() for old, new in folders.items() if old != str(new)}
    text = swapped(text, moved, in_json=True)
    return ToolCall(call.tool, text, f"call_{uuid4().hex[:16]}")


async def _as_recorded(journal: Journal, replay: Replay, call: s.RecordedCall) -> bool:
    """Whether the call keeps its recorded result, and is not made again."""
    if call.status not in ("done", "error"):
        return True
    replayed = declared(call.tool).replayed
    if replayed == "never" or not replay.started.acts:
        return replayed != "always"
    context = CallContext(journal, e.MAIN)
    try:
        _, use = await running.bind(context, call.tool, _part(journal, replay, call).parsed)
        return await use.already_done(context)
    except (ToolError, OSError, ValueError):
        return False


def _compare(
    journal: Journal, replay: Replay, call: Call, recorded: s.RecordedCall, unmasked: list[Output]
) -> None:
    if recorded.status not in ("done", "error"):
        return
    step = call.reply.step
    where = f"Step {step.number} ({call.review.title})" if step else call.review.title
    if (call.status, call.digest) != (recorded.status, recorded.digest):
        then, now = replay.script.head, journal.host.places(journal.task)
        old = compare.comparable(recorded.results, then.folder, then.workspace)
        here = partial(compare.comparable, folder=str(now.folder), workspace=str(now.workspace))
        maskings = _maskings(journal.host.masker, call.outputs, unmasked)
        if call.status != recorded.status or not any(
            compare.same_but_for_masks(old, recorded.digest, here(outputs)) for outputs in maskings
        ):
            new = here(abridged(call.outputs, then.characters))
            raise _Differs(f"{where} gave a result that differs from the record", old, new)
    if not compare.same_plots(call.outputs, recorded.results):
        raise _Differs(f"{where} drew a plot that differs from the record")


def _maskings(
    masker: Masker, masked: list[Output], unmasked: list[Output]
) -> Iterator[list[Output]]:
    """A result as it is masked now, and as a server that knew of fewer secrets would mask it."""
    yield masked
    own, kernels = masker.known.of("server"), masker.known.of("kernel")
    for known, by_shape in product([own, own + kernels], [False, True]):
        yield mask_event(Masker(known), unmasked, by_shape)


def _diverge(replay: Replay, difference: _Differs, takes_over: bool) -> list[e.Event]:
    what = f"{difference.what}."
    events: list[e.Event] = [e.Diverged(what, difference.diff)]
    if not takes_over:
        return [*events, e.Ending("incomplete", f"{what} The recorded answer no longer holds.")]
    this_turn = True
    for beat in replay.script.beats[replay.position :]:
        if isinstance(beat, s.Turn):
            this_turn = False
        if isinstance(beat, s.Steer) and this_turn:
            events.append(e.Steered(beat.text))
        elif isinstance(beat, s.Steer) or (isinstance(beat, s.Turn) and not beat.run.resumed):
            text = beat.text if isinstance(beat, s.Steer) else beat.run.prompt
            events.append(e.MessageKept(uuid4().hex[:8], text, "queue"))
    return events
