"""How a replay moves through its script."""

from .. import events as e
from ..chat import ToolCall
from ..observed import listed
from ..record import script
from ..task import Call, Replay, Reply, Run, Task
from .calls import set_review
from .lanes import add_remark


def advance_replay(
    task: Task, event: e.ReplayStarted | e.ReplayProposed | e.Played | e.Compared | e.Diverged
) -> None:
    if isinstance(event, e.ReplayStarted):
        task.replay = Replay(script.read(task.cells[task.turn + 1].previous or {}), event)
        task.foreign |= event.foreign
        return
    replay = task.replay
    assert replay
    match event:
        case e.ReplayProposed():
            # The approval is no part of the conversation, so its reply belongs to no lane.
            reply = Reply(event.seq, task.turn, e.MAIN, "", streaming=False, partial=True)
            gate = Call(event.id, event.seq, reply, ToolCall("replay", "{}"), event.review)
            task.open_calls[gate.id] = task.calls[gate.id] = gate
            replay.gate, replay.covers = gate, event.covers
            reply.calls.append(gate)
            task.touch(reply)
            set_review(task, gate, event.review)
        case e.Played():
            beat, last = replay.beat, task.lanes[event.lane].reply
            replay.due = []
            if isinstance(beat, script.Say) and last:
                replay.due = list(zip(last.calls, beat.calls, strict=True))
            if isinstance(beat, script.End):
                _leave_as_recorded(task.run, beat.run)
            replay.position += 1
            if replay.position == len(replay.script.beats):
                task.replay = None
        case e.Compared():
            _note(task, event)
        case e.Diverged():
            task.replay, task.run.replayed, task.run.differs = None, False, event.final
            add_remark(task, e.MAIN, "difference", event.what, event.diff)


def _note(task: Task, event: e.Compared) -> None:
    run = task.run
    run.unchecked |= dict.fromkeys(found.summary for found in event.unchecked)
    for change in event.changes:
        run.superseded.setdefault(change.title, change.news)
    run.superseded |= {text: text for text in event.differences}
    run.replayed &= not (event.changes or event.differences)
    if event.overlooked:
        text = (
            f"{event.overlooked} differs from the record only in clocks, timings, warnings, order "
            "or the run's own files. That was overlooked, since all that it read is unchanged."
        )
        add_remark(task, e.MAIN, "replay", text)
    if event.rewound:
        text = (
            f"Put back as the recorded run found it, to be changed again: {listed(event.rewound)}"
        )
        add_remark(task, e.MAIN, "replay", text)


def _leave_as_recorded(run: Run, recorded: script.RecordedRun) -> None:
    """Give unfinished steps their recorded status. A record lacks the reply that was cut short."""
    for step, status in zip(run.plan, recorded.left_as, strict=False):
        if step.status in ("pending", "running") and status == "failed":
            step.status, step.halt = "failed", recorded.reason or "It failed."
        elif step.status == "pending" and status in ("stopped", "paused"):
            step.status = "running"
