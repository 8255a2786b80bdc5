"""What is said in a lane, and to the user beside it."""

from .. import events as e
from ..chat import Reasoning, Text
from ..task import Note, Remark, RemarkKind, Reply, Task, variables_in


def add_remark(task: Task, lane: int, kind: RemarkKind, text: str, diff: str = "") -> None:
    # What is attached between turns, as by a cell's --attach, belongs to the next one.
    turn = task.turn + (task.turn + 1 in task.cells or not task.runs)
    task.touch(Remark(task.seq + 1, turn, lane, kind, text, diff))


def tell_all(task: Task, note: Note) -> None:
    task.lanes[e.MAIN].unheard.append(note)
    if note.kind != "note":
        task.shared.append(note)
        for step in task.plan.unfinished if task.plan else ():
            if lane := task.lanes.get(step.number):
                lane.unheard.append(note)


def add_note(task: Task, event: e.Noted) -> None:
    lane = task.lanes[event.lane]
    lane.unheard.append(Note(event.text, event.kind))
    if event.kind == "scene":
        lane.scene = event.text
        lane.variables |= dict.fromkeys(variables_in(event.text))


def begin_reply(task: Task, event: e.Requested) -> None:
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


def end_reply(task: Task, event: e.Replied) -> None:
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
