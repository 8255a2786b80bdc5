"""How calls are proposed, reviewed and ended."""

from hashlib import blake2b

from .. import events as e
from ..chat import ToolCall
from ..observed import CHANGEABLE
from ..outputs import Image, Output
from ..task import Call, Picture, Step, Task


def show_outputs(task: Task, call: Call, outputs: list[Output]) -> None:
    call.outputs = outputs
    for output in outputs:
        if isinstance(output, Image) and (key := (call.turn, output.uri)) not in task.pictures:
            task.pictures[key] = Picture(f"{call.turn}-{_digest(output.uri)}", *key)
            task.touch(task.pictures[key])
    task.touch(call)


def _digest(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(), digest_size=8).hexdigest()


def propose(task: Task, event: e.CallProposed) -> None:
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
        reply.step = Step(len(task.steps) + 1, task.turn, reply.at, replies=[reply])
        task.steps.append(reply.step)
        task.run.steps.add(reply.step.number)
        task.touch(*reply.calls)
    task.touch(reply)
    set_review(task, call, event.review)


def set_review(task: Task, call: Call, review: e.Review, approved: bool = False) -> None:
    call.review, call.edit_reviewed = review, True
    call.waited |= review.asks
    call.started = None  # If the call has come back for a review, its new action has yet to start.
    if not approved:
        call.decided_by = None
        call.status = "pending_approval" if review.asks else "running"
    task.touch(call, call.reply.step)


def _observe(task: Task, call: Call, event: e.CallEnded) -> None:
    call.inputs, call.effects, run = event.inputs, event.effects, task.run
    for found in event.inputs or ():
        run.inputs.setdefault(found.key, found)
        if found.gap:
            run.unchecked[found.summary] = None
            is_read = found.kind in ("file", "workspace") or call.review.access == "free"
            run.undoable |= found.gap in CHANGEABLE and not is_read
    is_isolated = task.kernel_lane(call.reply.lane) != e.MAIN
    for effect in event.effects:
        if not (is_isolated and effect.kind == "variable"):
            run.left[effect.key] = effect.after
    run.undoable |= bool(event.effects)
    unobserved = event.inputs is None or any(found.gap == "tool" for found in event.inputs)
    acted = call.review.access != "free" and call.started is not None
    run.may_have_changed |= run.undoable or run.recalled or (acted and unobserved)


def end_call(task: Task, event: e.CallEnded) -> None:
    call = task.open_calls.pop(event.id)
    call.status, call.ended = event.status, event.time
    call.variables, call.files, call.digest = event.variables, event.files, event.digest
    call.failed_line, call.loose, call.grid = event.failed_line, event.loose, event.grid
    _observe(task, call, event)
    show_outputs(task, call, event.outputs)
    task.questions.pop(call.id, None)
    task.run.variables |= dict.fromkeys(event.variables)
    task.run.files |= dict.fromkeys(event.files)
    # A call that was cut short has not said what it changed.
    task.run.undoable |= bool(event.variables or event.files or event.status == "interrupted")
    task.touch(call.reply.step, *(later for later in call.reply.calls if later.open))

    lane = task.lanes[call.reply.lane]
    lane.variables |= dict.fromkeys(event.variables)
    effort, tool = lane.effort, call.part.tool
    if event.status in ("error", "denied") or (event.status == "done" and not call.review.polls):
        results = (o.uri if isinstance(o, Image) else o.text for o in event.outputs)
        call.fingerprint = _digest(tool, call.part.arguments, *results)
        effort.repeats[call.fingerprint] += 1
    if event.status == "error":
        effort.failures[tool] += 1
    elif event.status == "done":
        del effort.failures[tool]
        effort.warned.pop(tool, None)
