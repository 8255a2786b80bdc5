"""The driver that repeats a recorded run, for as long as everything comes out the same.

A replay makes the same events as the run did, one beat of the script at a time. So at the first
difference the task has an ordinary history, and a model can take over from there.
"""

import asyncio
import json
from collections.abc import Iterable, Iterator
from hashlib import sha256
from uuid import uuid4

import msgspec
from msgspec.structs import replace

from ...protocol import events as e
from ...protocol import limits, previews
from ...protocol.chat import Part, Text, ToolCall
from ...protocol.kernel.state import KernelState
from ...protocol.observed import listed
from ...protocol.outputs import Output, clipped
from ...protocol.previews import Preview
from ...protocol.record import compare
from ...protocol.record import script as s
from ...protocol.record.folders import swapped
from ...protocol.record.inputs import compare_given
from ...protocol.task import Call, Replay, Task
from ...tools import Tool, ToolError
from ...tools.declared import declared
from .. import controls, moves
from ..calls import running
from ..calls.context import CallContext
from ..context import background, kernel_summary, prompts
from ..driver import Decide, Move
from ..journal import Journal
from .replay_files import Files
from .verdict import Differs, judge, look_ahead, own_work

WINDOW = 32_768  # A replay has no model, so this stands in for its context.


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
                unmasked = self._unmasked.pop(call.id, call.outputs)
                found = await asyncio.to_thread(judge, journal, replay, call, recorded, unmasked)
                if found != e.Compared():
                    journal.record(found)
            journal.record(*await _events(journal, replay))
        except Differs as difference:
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
            return [*_close_rerun(task, replay), e.Ending(run.outcome, run.reason), e.Played()]
        case s.End():  # It was paused, and the next turn took over.
            following = replay.script.beats[replay.position + 1]
            assert isinstance(following, s.Turn)
            turn = controls.start_turn(task, following.run.prompt, inherited=True)
            return [e.Played(), e.StatusChanged("paused"), *turn]
    raise AssertionError("`next_turn` starts a turn")


def _close_rerun(task: Task, replay: Replay) -> list[e.Event]:
    # The model's words went into these files, and no code has brought their figures up to date.
    calls = (call for call in task.calls.values() if call.turn == task.turn)
    names = (name for call in calls if declared(call.part.tool).writes for name in call.files)
    files = listed(f"`{name}`" for name in dict.fromkeys(names))
    events: list[e.Event] = []
    if files and not task.run.replayed:
        events.append(e.Compared(differences=[f"the text in {files} is still the recorded one"]))
    is_last = replay.beat is replay.script.beats[-1]
    if replay.started.rerun == "answer" and task.run.superseded and is_last:
        events.append(e.MessageKept(controls.UPDATE, prompts.UPDATE, "queue"))
    return events


async def _check(journal: Journal, replay: Replay, run: s.RecordedRun) -> list[e.Event]:
    main = journal.task.lanes[e.MAIN]
    events: list[e.Event] = [e.ModeChosen(run.chosen)] if run.chosen else []
    if not replay.started.acts:
        return [*events, kernel_summary.note(e.MAIN, KernelState(run.variables))]
    await kernel_summary.update(journal, main, 10**6)
    await background.update(journal, WINDOW)
    told = [found for inputs in journal.task.told.values() for found in inputs]
    changes, unchecked = compare_given(run.given, told, own_work(journal, replay))
    if changes and not replay.started.rerun:
        raise Differs(listed((change.news for change in changes), "; "))
    events += [e.Compared(unchecked, changes=changes)] if changes or unchecked else []
    now = {variable.name: variable for variable in main.kernel.variables} if main.kernel else {}
    calls = next(calls for recorded, calls in replay.script.runs if recorded is run)
    for then in run.variables:
        difference = None
        if then.name in now and not compare.same_variable(then, now[then.name]):
            what = f"The variable {then.name} is not as it was recorded"
            difference = Differs(what, then.summary, now[then.name].summary)
        # If the run has calls, they fail for want of it, unless it was only a word in a sentence.
        elif then.name not in now and not calls:
            difference = Differs(f"The variable {then.name} is missing", then.summary)
        if difference and not replay.started.rerun:
            raise difference
        events += [e.Compared(differences=[difference.what])] if difference else []
    return events


async def _take_back(journal: Journal, replay: Replay) -> None:
    """Code that has run once in this kernel must not be applied to its own results."""

    for key in replay.started.takes_back:
        kernel = journal.host.kernel(journal.task, e.MAIN)
        await kernel.do("undo", {"key": key, "overwrite": []})


async def _gate(journal: Journal, replay: Replay) -> list[e.Event]:
    task, host, gate = journal.task, journal.host, replay.gate
    if gate and gate.status == "denied":
        return [e.Ending("incomplete", "The replay was denied. Run the cell again to ask a model.")]
    if gate:
        await _take_back(journal, replay)
        return [e.CallEnded(gate.id, "done"), e.Played()]
    calls: list[s.RecordedCall] = []
    rewritten: set[str] = set()  # An edit has to be made again if its file is written anew.
    for call in replay.script.calls:
        again = declared(call.tool).builds_on_file and not rewritten.isdisjoint(call.files)
        if again or not await _as_recorded(journal, replay, call):
            calls.append(call)
            rewritten.update(call.files)
    edited = await asyncio.to_thread(Files(journal, replay).edited_since, calls)
    if edited and (task.origin.asks == "nobody" or task.options.approve == "bypass"):
        raise Differs(f"A replay would overwrite what has been edited since: {listed(edited)}")
    parts = [_part(journal, replay, call) for call in calls]
    # A record from elsewhere asks even for what the user's own rules would waive.
    strict = replay.started.strict and task.options.approve != "bypass"
    batch = [
        (part.tool, review)
        for part, review in zip(parts, await running.reviews(journal, e.MAIN, parts), strict=True)
        if review.access != "always" and (review.asks or ((strict or edited) and review.waived_by))
    ]
    if not (batch or edited):
        await _take_back(journal, replay)
        return [e.Played()]
    shown = [
        _labelled(block, tool, review.title) for tool, review in batch for block in review.shown
    ]
    guarded = [path for _, review in batch for path in review.guarded]
    title = f"Replay {len(batch)} recorded action{'s' * (len(batch) > 1)}"
    title += f", and overwrite the later edits of {listed(edited)}" if edited else ""
    events: list[e.Event] = [
        e.ReplayProposed(
            f"replay{task.turn}",
            e.Review(title, shown, access="asks", guarded=guarded, asks=True),
            [_signature(tool, review) for tool, review in batch],
        )
    ]
    if host.trusts(task) and not edited:
        events.append(e.Decided([f"replay{task.turn}"], True, "the user, for this cell"))
    return events


def _labelled(block: e.Shown, tool: str, title: str) -> e.Shown:
    if isinstance(block, Preview):
        block = replace(block, stored=_labelled(block.stored, tool, title))
    return replace(block, label=f"{tool}: {block.label or title}")


async def _say(journal: Journal, replay: Replay, beat: s.Say) -> list[e.Event]:
    task = journal.task
    await look_ahead(journal, replay, beat.calls)
    rewound = await asyncio.to_thread(Files(journal, replay).prepare, beat.calls)
    skipped = [await _as_recorded(journal, replay, call) for call in beat.calls]
    lane, plan = _lane(task, beat.step), task.plan
    events: list[e.Event] = [e.Compared(rewound=rewound)] if rewound else []
    if plan and beat.step is None and plan.phase == "working":
        events += [e.PlanReported(), e.Noted(e.MAIN, prompts.report(task, plan))]
    elif plan and beat.step is not None and task.step(lane).status != "running":
        events += [e.PlanContinued(), *moves.start_step(task, task.step(lane))]

    # On new data, what the model said on its way no longer holds. Its answer is marked instead.
    is_stale = beat.calls and not task.run.replayed
    parts: list[Part] = [Text(beat.text)] if beat.text and not is_stale else []
    parts += (_part(journal, replay, call) for call in beat.calls)
    events += [e.Requested(lane, beat.model, WINDOW), e.Replied(lane, parts)]
    ids = task.next_call_ids(len(beat.calls))
    # Each is reviewed, and held to the policy, when its turn comes.
    for name, call in zip(ids, beat.calls, strict=True):
        events.append(e.CallProposed(lane, name, e.Review(call.title, call.shown)))
    for name, call, skip in zip(ids, beat.calls, skipped, strict=True):
        if skip:
            events.append(_recalled(name, call, replay.started.acts))
    return [*events, e.Played(lane)]


def _lane(task: Task, name: str | None) -> int:
    if name is None:
        return e.MAIN
    for step in task.plan.steps if task.plan else ():
        if step.node and step.node.id == name:
            return step.number
    raise Differs(f"The plan has no step {name!r}")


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
    if not call.ran:
        return True
    kind = declared(call.tool)
    if kind.replayed == "never" or not replay.started.acts:
        return kind.replayed != "always"
    if kind.builds_on_file and await asyncio.to_thread(Files(journal, replay).are_finished, call):
        return True
    context = CallContext(journal, e.MAIN)
    try:
        _, use = await running.bind(context, call.tool, _part(journal, replay, call).parsed)
        return await use.already_done(context)
    except (ToolError, OSError, ValueError):
        return False


def _recalled(call_id: str, call: s.RecordedCall, acts: bool) -> e.CallEnded:
    status = "not_run" if call.status in ("running", "pending_approval") else call.status
    ended = e.CallEnded(call_id, status, call.results, digest=call.digest, inputs=call.inputs)
    ended.loose, ended.grid, ended.failed_line = call.loose, call.grid, call.failed_line
    ended.effects = call.effects if status == "done" or not acts else []
    return ended


def _diverge(replay: Replay, difference: Differs, takes_over: bool) -> list[e.Event]:
    what = f"{difference.what}.{difference.place}"
    events: list[e.Event] = [e.Diverged(what, difference.diff, final=not takes_over)]
    if not takes_over:
        return [*events, e.Ending("incomplete", f"{what} The recorded answer no longer holds.")]
    events.append(e.Noted(e.MAIN, prompts.took_over(what)))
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
