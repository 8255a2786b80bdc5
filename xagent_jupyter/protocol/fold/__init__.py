"""How each event changes a task."""

from .. import events as e
from ..record import script
from ..task import Note, Process, Task
from . import calls, lanes, plans, replays, turns
from .calls import show_outputs

__all__ = ["apply", "show_outputs"]


def apply(task: Task, event: e.Event) -> None:
    """Apply an event, and stamp it with its number and the task's turn and version."""
    event.seq = task.seq + 1
    match event:
        case e.Created():
            task.options, task.origin = event.options, event.origin
        case e.Configured():
            task.options = event.options
        case e.Moved():
            lanes.move(task, event)
        case e.CellRan():
            task.cells[task.turn + 1] = event
        case e.ReplayStarted() | e.ReplayProposed() | e.Played() | e.Compared() | e.Diverged():
            replays.advance_replay(task, event)
        case e.Outdated():
            task.runs[event.run - 1].outdated = event.changes
            task.touch(task.runs[event.run - 1])
        case e.TurnStarted():
            turns.start_turn(task, event)
        case e.StatusChanged():
            turns.set_status(task, event)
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
            lanes.tell_all(task, Note(event.text, "user"))
            lanes.add_remark(task, e.MAIN, "steer", event.text)
        case e.Attached():
            lanes.attach(task, event)
        case e.Detached():
            lanes.detach(task, event)
        case e.Noted():
            lanes.add_note(task, event)
        case e.Told():
            lanes.tell_background(task, event)
        case e.KernelSeen():
            lanes.see_kernel(task, event)
        case e.CellsSeen():
            lane = task.lanes[event.lane]
            lane.cells[event.start : event.end], lane.cells_turn = event.cells, task.turn
        case e.Compacted():
            lanes.compact(task, event)
        case e.Overflowed():
            task.window = task.windows[event.model] = event.window
        case e.Equipped():
            task.lanes[event.lane].equipment = event
        case e.Requested():
            lanes.begin_reply(task, event)
        case e.Replied():
            lanes.end_reply(task, event)
        case e.RoundStarted():
            effort = task.lanes[event.lane].effort
            effort.round, effort.calls = effort.round + 1, 0
            left = f". Left to do: {'; '.join(event.left)}" if event.left else ""
            lanes.add_remark(task, event.lane, "round", f"Round {effort.round}{left}")
        case e.Warned():
            lane = task.lanes[event.lane]
            lane.effort.warned[event.guard] = lane.reply
            lanes.add_remark(task, event.lane, "guard", "The model was told to try something else.")
        case e.CallProposed():
            calls.propose(task, event)
        case e.CallReviewed():
            calls.set_review(task, task.calls[event.id], event.review, event.approved)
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
            task.touch(task.calls[event.id], task.calls[event.id].reply.step)
        case e.CallEnded():
            calls.end_call(task, event)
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
            plans.set_plan(task, event)
        case e.PlanContinued() | e.PlanReported():
            assert task.plan
            task.plan.phase = "working" if isinstance(event, e.PlanContinued) else "reported"
        case e.StepStarted():
            plans.start_step(task, task.step(event.lane))
        case e.StepEnded():
            plans.end_step(task, event)
        case e.Undone():
            run = task.runs[event.run - 1]
            run.undone, run.undoable = True, bool(event.skipped)
            run.not_undone = [i.name for i in event.skipped] + [o.name for o in event.cannot]
            run.restored |= {item.name for item in event.restored if item.kind == "variable"}
            task.touch(run)
    task.seq, event.turn, event.version = event.seq, task.turn, task.version
    task.touch(task.run if task.runs else None)
