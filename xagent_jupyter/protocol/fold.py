"""How each event changes a task."""

import re
from hashlib import blake2b

from . import events as e
from . import script, states
from .chat import Reasoning, Text, ToolCall
from .outputs import Image, Output
from .task import (
    Call,
    Effort,
    Lane,
    Note,
    Picture,
    Plan,
    Process,
    Remark,
    RemarkKind,
    Replay,
    Reply,
    Run,
    Step,
    Task,
    variables_in,
)


def apply(task: Task, event: e.Event) -> None:
    """Apply an event, and stamp it with its number and the task's turn and version."""
    event.seq = task.seq + 1
    match event:
        case e.Created():
            task.options, task.origin = event.options, event.origin
        case e.Configured():
            task.options = event.options
        case e.Moved():
            task.origin = event.origin
        case e.CellRan():
            task.cells[task.turn + 1] = event
        case e.ReplayStarted() | e.ReplayProposed() | e.Played() | e.Diverged():
            _replay(task, event)
        case e.TurnStarted():
            _start_turn(task, event)
        case e.StatusChanged():
            _set_status(task, event)
        case e.Ending():
            task.ending = event
            if task.replay and not isinstance(task.replay.beat, script.End):
                task.replay, task.run.replayed = None, False
        case e.ModeChosen():
            task.run.chosen = event.mode
        case e.Awaited():
            task.blocking = event.blocking
        case e.MessageKept():
            task.inbox[event.id] = event
        case e.MessageTaken():
            del task.inbox[event.id]
        case e.Steered():
            _tell_all(task, Note(event.text, "user"))
            _remark(task, e.MAIN, "steer", event.text)
        case e.Attached():
            _tell_all(task, Note(event.note, "briefing"))
            _remark(task, e.MAIN, "attachment", event.name)
        case e.Noted():
            _note(task, event)
        case e.KernelSeen():
            lane = task.lanes[event.lane]
            lane.kernel_life, lane.scene_turn = event.life, task.turn
        case e.Compacted():
            task.lanes[event.lane].compaction = event
            _remark(
                task, event.lane, "compaction", "Older results were shortened to fit the model."
            )
        case e.Overflowed():
            task.window = task.windows[event.model] = event.window
        case e.Equipped():
            task.lanes[event.lane].equipment = event
        case e.Requested():
            _request(task, event)
        case e.Replied():
            _reply(task, event)
        case e.RoundStarted():
            effort = task.lanes[event.lane].effort
            effort.round, effort.calls = effort.round + 1, 0
            left = f". Left to do: {'; '.join(event.left)}" if event.left else ""
            _remark(task, event.lane, "round", f"Round {effort.round}{left}")
        case e.Warned():
            lane = task.lanes[event.lane]
            lane.effort.warned[event.guard] = lane.reply
            _remark(task, event.lane, "guard", "The model was told to try something else.")
        case e.CallProposed():
            _propose(task, event)
        case e.CallReviewed():
            _review(task, task.calls[event.id], event.review, event.approved)
        case e.Decided():
            for call in map(task.calls.__getitem__, event.ids):
                call.decided_by = event.by
                if event.edited is not None:
                    call.edited, call.edit_reviewed = event.edited, False
                if event.allow:
                    call.status = "running"
                task.touch(call, call.reply.step)
        case e.CallStarted():
            task.calls[event.id].started = event.time
            task.touch(task.calls[event.id])
        case e.CallEnded():
            _end_call(task, event)
        case e.ProcessStarted():
            task.processes[event.id] = Process(event.id, task.turn, event.command)
            task.touch(task.processes[event.id])
        case e.ProcessEnded():
            process = task.processes[event.id]
            process.code, process.output, process.stop = event.code, event.output, None
            task.touch(process)
        case e.Asked():
            task.questions[event.id] = event
            if asking := task.calls.get(event.id):
                task.touch(asking.reply.step)
        case e.Answered():
            del task.questions[event.id]
            if asking := task.calls.get(event.id):
                asking.answer = event.text
                task.touch(asking.reply.step)
        case e.Listed():
            owner = task.run if event.lane == e.MAIN else task.step(event.lane)
            owner.checklist = event.items
            task.touch(owner)
        case e.Planned():
            _plan(task, event)
        case e.PlanContinued() | e.PlanReported():
            assert task.plan
            task.plan.phase = "working" if isinstance(event, e.PlanContinued) else "reported"
        case e.StepStarted():
            _start_step(task, task.step(event.lane))
        case e.StepEnded():
            _end_step(task, event)
        case e.Undone():
            run = task.runs[event.run - 1]
            run.undone, run.undoable = True, bool(event.skipped)
            run.restored |= {item.name for item in event.restored if item.kind == "variable"}
            task.touch(run)
    task.seq, event.turn, event.version = event.seq, task.turn, task.version
    task.touch(task.run if task.runs else None)


def show_outputs(task: Task, call: Call, outputs: list[Output]) -> None:
    call.outputs = outputs
    for output in outputs:
        if isinstance(output, Image) and (key := (call.turn, output.uri)) not in task.pictures:
            task.pictures[key] = Picture(f"{call.turn}-{_digest(output.uri)}", *key)
            task.touch(task.pictures[key])
    task.touch(call)


def _digest(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(), digest_size=8).hexdigest()


def _remark(task: Task, lane: int, kind: RemarkKind, text: str, diff: str = "") -> None:
    # What is attached between turns, as by a cell's --attach, belongs to the next one.
    turn = task.turn + (task.turn + 1 in task.cells or not task.runs)
    task.touch(Remark(task.seq + 1, turn, lane, kind, text, diff))


def _replay(task: Task, event: e.ReplayStarted | e.ReplayProposed | e.Played | e.Diverged) -> None:
    if isinstance(event, e.ReplayStarted):
        task.replay = Replay(script.read(task.cells[task.turn + 1].previous or {}), event)
        task.foreign |= event.foreign
        return
    replay = task.replay
    assert replay
    match event:
        case e.ReplayProposed():
            # It is no part of the conversation, so it has a reply that no lane holds.
            reply = Reply(event.seq, task.turn, e.MAIN, "", streaming=False, partial=True)
            gate = Call(event.id, event.seq, reply, ToolCall("replay", "{}"), event.review)
            task.open_calls[gate.id] = task.calls[gate.id] = gate
            replay.gate, replay.covers = gate, event.covers
            reply.calls.append(gate)
            task.touch(reply)
            _review(task, gate, event.review)
        case e.Played():
            beat, last = replay.beat, task.lanes[event.lane].reply
            replay.due = []
            if isinstance(beat, script.Say) and last:
                replay.due = list(zip(last.calls, beat.calls, strict=True))
            replay.position += 1
            if replay.position == len(replay.script.beats):
                task.replay = None
        case e.Diverged():
            task.replay, task.run.replayed = None, False
            _remark(task, e.MAIN, "difference", event.what, event.diff)


def _start_turn(task: Task, event: e.TurnStarted) -> None:
    transition: states.Transition | None = "resuming" if event.resumed else None
    states.check(task.state, "pending", None, transition)
    task.state, task.transition, task.outcome, task.reason = "pending", transition, None, ""
    task.version += 1
    run = Run(task.turn + 1, event.prompt, task.options.mode, event.time, event.resumed)
    run.chosen = None if run.mode == "auto" else run.mode
    if task.runs and task.run.ended is None:
        _close(task, event.time)
    if (replay := task.replay) and isinstance(replay.beat, script.Turn):
        replay.position += 1
        run.replayed, run.recalled = True, not replay.started.acts
    else:
        task.replay = None
    main = task.lanes[e.MAIN]
    main.effort = Effort()
    note = Note(event.prompt, "note" if event.resumed else "user")
    if event.inherits:
        run.checklist = task.run.checklist
        _tell_all(task, note)
    else:
        task.plan, task.shared = None, []
        main.unheard.append(note)
    task.runs.append(run)
    if plan := task.plan:
        run.chosen, run.plan, plan.revisions = "think", plan.steps, 0
        if plan.phase != "reported":
            plan.phase = "working" if event.resumed else "held"
        for step in plan.unfinished:
            if step.status != "failed":
                step.status, step.turn, step.at = "pending", run.turn, event.seq
                task.touch(step)


def _set_status(task: Task, event: e.StatusChanged) -> None:
    states.check(task.state, event.state, event.outcome, event.transition)
    task.state, task.transition = event.state, event.transition
    task.outcome, task.reason = event.outcome, event.reason
    task.version += 1
    if event.outcome:
        task.run.outcome, task.run.reason = event.outcome, event.reason
        _close(task, event.time)
        task.blocking = task.blocking and not task.settled


def _close(task: Task, time: float) -> None:
    """The run is over, by an outcome or because a new turn takes its place."""
    run, reply = task.run, task.lanes[e.MAIN].reply
    run.ended, task.ending, task.questions = time, None, {}
    if reply and not reply.calls and reply.turn == run.turn:
        run.answer = reply.text
    run.told = _relied_on(task, run)
    for step in run.plan:
        if step.status in ("pending", "running"):
            step.status = "stopped" if step.status == "running" else "skipped"
            task.touch(step)
    task.touch(run)


def _relied_on(task: Task, run: Run) -> dict[str, str]:
    """What the model was told of the variables that the run names, other than those it made."""
    told = variables_in(run.scene or "")
    calls = [call for call in task.calls.values() if call.turn == run.turn]
    words = " ".join([run.prompt, run.answer or "", *(call.part.arguments for call in calls)])
    named = set(re.findall(r"\w+", words.replace("\\n", " "))) - run.variables.keys()
    if not calls and not named & told.keys():  # Then it answered from the tables that it saw.
        named = {name for name, line in told.items() if "DataFrame" in line}
    return {name: line for name, line in told.items() if name in named}


def _tell_all(task: Task, note: Note) -> None:
    task.lanes[e.MAIN].unheard.append(note)
    if note.kind != "note":
        task.shared.append(note)
        for step in task.plan.unfinished if task.plan else ():
            if lane := task.lanes.get(step.number):
                lane.unheard.append(note)


def _note(task: Task, event: e.Noted) -> None:
    lane = task.lanes[event.lane]
    lane.unheard.append(Note(event.text, event.kind))
    if event.kind == "scene":
        lane.scene = event.text


def _request(task: Task, event: e.Requested) -> None:
    lane = task.lanes[event.lane]
    # The setting comes first and the user's own words last, where a model heeds them most.
    order = {"scene": 0, "briefing": 1, "note": 2, "user": 3}
    lane.history += sorted(lane.unheard, key=lambda note: order[note.kind])
    lane.unheard = []
    if task.run.scene is None:
        task.run.scene = lane.scene
    step = None if event.lane == e.MAIN else task.step(event.lane)
    lane.draft = Reply(event.seq, task.turn, event.lane, event.model, step)
    task.model, task.window = event.model, event.window
    task.touch(lane.draft)


def _reply(task: Task, event: e.Replied) -> None:
    lane = task.lanes[event.lane]
    reply, lane.draft = lane.draft, None
    assert reply
    reply.streaming, reply.partial, reply.code, reply.progress = False, event.partial, "", None
    reply.parts, reply.cut = event.parts, lane.compaction
    reply.text = "".join(part.text for part in event.parts if isinstance(part, Text)).strip()
    reply.reasoning = "\n\n".join(p.text for p in event.parts if isinstance(p, Reasoning)).strip()
    task.usage += event.usage
    task.run.usage += event.usage
    if not event.partial:
        lane.history.append(reply)
        if reply.step:
            reply.step.replies.append(reply)
    task.touch(reply)


def _propose(task: Task, event: e.CallProposed) -> None:
    lane = task.lanes[event.lane]
    reply = lane.reply
    assert reply
    part = [part for part in reply.parts if isinstance(part, ToolCall)][len(reply.calls)]
    call = Call(event.id, event.seq, reply, part, event.review)
    task.calls[call.id] = task.open_calls[call.id] = call
    task.wire_ids.add(part.id)
    reply.calls.append(call)
    lane.effort.calls += 1
    task.run.calls += 1
    # A plan is drawn as a graph, and its steps are the ones that count.
    if reply.step is None and part.tool != "plan":
        title = event.review.title
        reply.step = Step(len(task.steps) + 1, task.turn, reply.at, title, replies=[reply])
        task.steps.append(reply.step)
        task.run.steps.add(reply.step.number)
        task.touch(*reply.calls)
    task.touch(reply)
    _review(task, call, event.review)


def _review(task: Task, call: Call, review: e.Review, approved: bool = False) -> None:
    call.review, call.edit_reviewed = review, True
    if not approved:
        call.decided_by = None
        call.status = "pending_approval" if review.asks else "running"
    if (step := call.reply.step) and not step.node and call is call.reply.calls[0]:
        step.title = review.title
    task.touch(call, call.reply.step)


def _end_call(task: Task, event: e.CallEnded) -> None:
    call = task.open_calls.pop(event.id)
    call.status, call.ended = event.status, event.time
    call.variables, call.files, call.digest = event.variables, event.files, event.digest
    show_outputs(task, call, event.outputs)
    task.questions.pop(call.id, None)
    task.run.variables |= dict.fromkeys(event.variables)
    task.run.files |= dict.fromkeys(event.files)
    # A call that was cut short has not said what it changed.
    task.run.undoable |= bool(event.variables or event.files or event.status == "interrupted")
    task.touch(call.reply.step)

    effort, tool = task.lanes[call.reply.lane].effort, call.part.tool
    if event.status in ("error", "denied") or (event.status == "done" and not call.review.polls):
        results = (o.uri if isinstance(o, Image) else o.text for o in event.outputs)
        call.fingerprint = _digest(tool, call.part.arguments, *results)
        effort.repeats[call.fingerprint] += 1
    if event.status == "error":
        effort.failures[tool] += 1
    elif event.status == "done":
        del effort.failures[tool]
        effort.warned.pop(tool, None)


def _plan(task: Task, event: e.Planned) -> None:
    old = task.plan or Plan(task.request, revisions=-1)
    for step in old.unfinished:
        step.status = "failed" if step.status == "failed" else "skipped"
        task.touch(step)
    steps = {step.node.id: step for step in old.steps if step.node and step.status == "done"}
    new = [node for node in event.steps if node.id not in steps]
    for node in new:
        steps[node.id] = Step(len(task.steps) + 1, task.turn, event.seq, node.title, node)
        task.steps.append(steps[node.id])
    for node in new:
        steps[node.id].needs = [steps[name] for name in node.depends_on]
        task.touch(steps[node.id])
    task.plan = Plan(old.request, list(steps.values()), old.revisions + (old.phase != "held"))
    task.run.plan = task.plan.steps


def _start_step(task: Task, step: Step) -> None:
    lane = task.lanes.setdefault(step.number, Lane(step.number, unheard=list(task.shared)))
    lane.effort = Effort()
    task.run.steps.add(step.number)
    step.status = "running"
    task.touch(step)


def _end_step(task: Task, event: e.StepEnded) -> None:
    step = task.step(event.lane)
    step.status = "done" if event.failure is None else "pending" if event.retry else "failed"
    if event.failure is not None:
        step.failures.append(event.failure)
        if event.retry:
            _remark(task, event.lane, "retry", f"Trying again. {event.failure}")
    task.touch(step)
