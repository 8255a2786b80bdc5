"""How a plan and its steps change."""

from .. import events as e
from ..task import Effort, Lane, Plan, Step, Task
from .lanes import add_remark


def set_plan(task: Task, event: e.Planned) -> None:
    old = task.plan or Plan(task.request, revisions=-1)
    for step in old.unfinished:
        step.status = "failed" if step.status == "failed" else "skipped"
        task.touch(step)
    steps = {step.node.id: step for step in old.steps if step.node and step.status == "done"}
    new = [node for node in event.steps if node.id not in steps]
    for node in new:
        steps[node.id] = Step(len(task.steps) + 1, task.turn, event.seq, node)
        task.steps.append(steps[node.id])
    for node in new:
        steps[node.id].needs = [steps[name] for name in node.depends_on]
        task.touch(steps[node.id])
    task.plan = Plan(old.request, list(steps.values()), old.revisions + (old.phase != "held"))
    # A step that failed leaves the plan, but the run still shows it.
    failed = [step for step in task.run.plan if step.status == "failed"]
    task.run.plan = sorted([*task.plan.steps, *failed], key=lambda step: step.number)


def start_step(task: Task, step: Step) -> None:
    notes = [*task.background, *task.shared]
    lane = task.lanes.setdefault(step.number, Lane(step.number, unheard=notes))
    lane.effort = Effort()
    task.run.steps.add(step.number)
    step.status = "running"
    task.touch(step)


def end_step(task: Task, event: e.StepEnded) -> None:
    step = task.step(event.lane)
    step.status = "done" if event.failure is None else "pending" if event.retry else "failed"
    if event.failure is not None and event.halts:
        step.halt = event.failure
    elif event.failure is not None:
        step.failures.append(event.failure)
        if event.retry:
            add_remark(task, event.lane, "retry", f"Trying again. {event.failure}")
    task.touch(step)
