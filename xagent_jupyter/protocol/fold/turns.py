"""How runs start and end."""

import re

from .. import events as e
from .. import states
from ..kernel.state import Variable
from ..mentions import words_among
from ..record import script
from ..task import Effort, Note, Run, Task
from .instructions import followed
from .lanes import tell_all
from .sources import cells_gone_by, trace_figures


def start_turn(task: Task, event: e.TurnStarted) -> None:
    transition: states.Transition | None = "resuming" if event.resumed else None
    states.check(task.state, "pending", None, transition)
    task.state, task.transition, task.outcome, task.reason = "pending", transition, None, ""
    task.version += 1
    mode = "flash" if event.updates else task.options.mode
    run = Run(task.turn + 1, event.prompt, mode, event.time)
    run.resumed, run.inherits, run.updates = event.resumed, event.inherits, event.updates
    run.chosen = None if run.mode == "auto" else run.mode
    if task.runs and task.run.ended is None:
        task.run.reason = "It was paused, and the next message took over."
        _close(task, event.time)
    if (replay := task.replay) and isinstance(replay.beat, script.Turn):
        run.replayed, run.recalled = True, not replay.started.acts
        run.unrecorded, run.given = replay.beat.run.unrecorded, replay.beat.run.given
        run.named_cells = {found.name for found in replay.beat.run.given}
        run.superseded = {text: text for text in replay.beat.run.superseded}
        if replay.started.rerun and task.runs and task.run.superseded and not task.run.replayed:
            run.replayed, run.superseded = False, dict(task.run.superseded)  # It builds on that.
        replay.position += 1
    else:
        task.replay = None
    main = task.lanes[e.MAIN]
    main.effort = Effort()
    note = Note(event.prompt, "note" if event.resumed else "user", opens=not event.resumed)
    if event.updates:  # A model that saw its old answer would only copy the figures from it.
        main.history[-1:] = [] if main.reply and not main.reply.calls else main.history[-1:]
        task.plan = None
    elif event.inherits:
        run.checklist = task.run.checklist
        tell_all(task, note)
    else:
        # Attachments outlast a turn.
        task.plan, task.shared = None, [n for n in task.shared if n.kind == "briefing"]
        main.unheard.append(note)
    task.runs.append(run)
    if plan := task.plan:
        run.chosen, run.plan, plan.revisions = "think", plan.steps, 0
        if plan.phase != "reported":
            plan.phase = "working" if event.resumed else "held"
        for step in plan.unfinished:
            if step.status != "failed" or step.halt:
                step.status, step.halt, step.turn, step.at = "pending", "", run.turn, event.seq
                task.touch(step)


def set_status(task: Task, event: e.StatusChanged) -> None:
    states.check(task.state, event.state, event.outcome, event.transition)
    task.state, task.transition = event.state, event.transition
    task.outcome, task.reason = event.outcome, event.reason
    task.version += 1
    # Open calls and unfinished steps are shown differently when the task's state changes.
    calls = task.open_calls.values()
    task.touch(*calls, *(c.reply.step for c in calls), *(task.plan.unfinished if task.plan else ()))
    if event.outcome:
        task.run.outcome, task.run.reason = event.outcome, event.reason
        _close(task, event.time)
        task.blocking = task.blocking and not task.settled


def _close(task: Task, time: float) -> None:
    """Close the run, which has an outcome or is being replaced by a new turn."""
    run, reply = task.run, task.lanes[e.MAIN].reply
    run.ended, task.ending, task.questions = time, None, {}
    if reply and not reply.calls and reply.turn == run.turn:
        run.answer = reply.text
        trace_figures(task, reply)
    run.relied_on = _relied_on(task, run)
    run.given = [*followed(task, run), *task.told.get("files", []), *cells_gone_by(task, reply)]
    # A run with no outcome was paused, and so were its steps.
    paused: list[states.StepStatus] = [
        "paused" if s.status == "running" else s.status for s in run.plan
    ]
    for step in run.plan:
        if step.status in ("pending", "running"):
            step.status = "stopped" if step.status == "running" else "skipped"
            task.touch(step)
    run.left_as = [step.status for step in run.plan] if run.outcome else paused
    task.touch(run)


def _relied_on(task: Task, run: Run) -> list[Variable]:
    """The variables of which the run knew only the description, and that it may have gone by."""
    told = run.kernel.variables if run.kernel else []
    handled = run.inputs.keys() | run.left.keys()
    told = [variable for variable in told if ("variable", variable.name) not in handled]
    calls = [call for call in task.calls.values() if call.turn == run.turn]
    # A word in a sentence is seldom a variable's name, unless it is written as code.
    named = set(re.findall(r"`(\w+)", f"{run.prompt} {run.answer}"))
    named |= {variable.name for variable in told if variable.in_full}
    words = " ".join([run.prompt, *(c.part.arguments for c in calls if c.inputs is None)])
    loosely = words_among((v.name for v in told), words.replace("\\n", " ")) - run.variables.keys()
    observed = any(call.inputs is not None for call in calls)
    used = [
        v for v in told if v.name in named or (v.name in loosely and (v.is_table or not observed))
    ]
    # A run that made no call and names no variable has answered from the tables that it saw.
    return used if used or calls else [variable for variable in told if variable.is_table]
