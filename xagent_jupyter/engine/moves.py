"""What a run that a model drives does next.

The answer depends on the task alone, so a run that is loaded from its log goes on where it was.
"""

from collections.abc import Iterator

from ..protocol import events as e
from ..protocol import limits
from ..protocol.events import MAIN
from ..protocol.outputs import Plain
from ..protocol.states import Outcome
from ..protocol.task import Call, Lane, Reply, Step, Task
from .context import prompts
from .driver import Decide, Move
from .host import Settings


def moves(task: Task, settings: Settings) -> Iterator[tuple[int, Move]]:
    """Each lane that could go on, with its next move. The others wait for a step or a person."""
    plan, main = task.plan, task.lanes[MAIN]
    pausing = task.transition == "pausing"
    if not plan or plan.phase != "working" or main.open_calls:
        move = _next(task, main, settings)
        # Outside a plan each reply counts as a step, so a pause holds the next reply back.
        if move and not (pausing and isinstance(move, Decide)):
            yield MAIN, move
        return

    running = [step for step in plan.steps if step.status == "running"]
    ready = [
        step
        for step in plan.steps
        if step.status == "pending" and all(need.status == "done" for need in step.needs)
    ]
    for step in running:
        if move := _next(task, task.lanes[step.number], settings):
            yield step.number, move
    if ready and len(running) < settings.max_parallel_steps and not pausing:
        step = ready[0]
        yield step.number, start_step(task, step)
    if not running and not ready:
        yield MAIN, [e.PlanReported(), e.Noted(MAIN, prompts.report(task, plan))]


def start_step(task: Task, step: Step) -> list[e.Event]:
    if step.number in task.lanes:  # A retry continues the step's conversation.
        return [e.StepStarted(step.number)]
    return [
        e.StepStarted(step.number),
        e.Noted(step.number, prompts.briefing(task, step), "briefing"),
        # A small model does the whole request in every step unless this is a separate user message.
        e.Noted(step.number, prompts.assignment(step), "user"),
    ]


def _next(task: Task, lane: Lane, settings: Settings) -> Move | None:
    if calls := lane.open_calls:
        waits = calls[0].status == "pending_approval" or calls[0].id in task.questions
        return None if waits else calls[0]
    if "model" in task.questions:
        return None
    reply = lane.reply
    if reply and reply.calls:
        if verdict := _guard(task, lane, reply):
            return verdict
    elif reply and not lane.unheard:
        return _conclude(task, lane, reply, settings)
    if reason := _spent(task):
        return [e.Ending("incomplete", reason)]
    return Decide()


def _spent(task: Task) -> str | None:
    """Why the budget or the token cap forbids another request, if it does."""
    budget, cap, usage = task.options.budget, task.options.max_tokens, task.run.usage
    if budget and usage.cost is None:
        return f"The price of {task.model} is unknown, so the budget cannot be kept."
    if budget and usage.cost and usage.cost >= budget:
        return f"The budget of ${budget:g} is spent."
    if cap and usage.input_tokens + usage.output_tokens >= cap:
        return f"The cap of {cap:,} tokens is reached."
    return None


def _guard(task: Task, lane: Lane, reply: Reply) -> list[e.Event]:
    """Warn a stuck model once, and fail the lane if a later reply is stuck in the same way."""
    effort = lane.effort
    for call in reply.calls:
        tool = call.part.tool
        if effort.repeats[call.fingerprint] >= 3:
            guard, warning = call.fingerprint, prompts.repeating(tool)
            reason = f"The model kept making the same {tool} call."
        elif call.status == "error" and effort.failures[tool] >= 5:
            guard, warning, reason = tool, prompts.failing(tool), f"{tool} kept failing."
        else:
            continue
        if guard not in effort.warned:
            return [e.Warned(lane.number, guard), e.Noted(lane.number, warning)]
        if effort.warned[guard] is not reply:
            return fail(task, lane, reason)
    return []


def _conclude(task: Task, lane: Lane, reply: Reply, settings: Settings) -> list[e.Event]:
    """Decide whether the work is done, now that the model has stopped calling tools."""
    number, plan, warned = lane.number, task.plan, lane.effort.warned
    if number == MAIN and plan and plan.phase == "held":
        return [e.PlanContinued()]
    if not reply.text:
        if "empty" in warned or task.run.mode == "flash":
            return fail(task, lane, "The model's reply was empty.", "failed")
        return [e.Warned(number, "empty"), e.Noted(number, prompts.EMPTY)]
    if number != MAIN and reply.text.startswith(prompts.STEP_FAILED):
        return fail(task, lane, reply.text.removeprefix(prompts.STEP_FAILED).strip())
    if left := open_items(task, lane):
        if lane.effort.round < settings.max_rounds and task.run.mode != "flash":
            return next_round(task, lane, settings)
        return fail(task, lane, f"Left open: {'; '.join(left)}.")
    if number != MAIN:
        return [e.StepEnded(number)]
    if plan and plan.unfinished:
        return fail(task, lane, f"Left open: {'; '.join(s.title for s in plan.unfinished)}.")
    if task.run.mode == "think" and not plan and "plan" not in warned:
        return [e.Warned(MAIN, "plan"), e.Noted(MAIN, prompts.THINK)]
    return [e.Ending("completed")]


def open_items(task: Task, lane: Lane) -> list[str]:
    return [item.title for item in task.checklist(lane.number) if not item.done]


def next_round(task: Task, lane: Lane, settings: Settings) -> list[e.Event]:
    left = open_items(task, lane)
    note = prompts.new_round(lane.effort.round + 1, settings.max_rounds, left)
    return [e.RoundStarted(lane.number, left), e.Noted(lane.number, note)]


def fail(task: Task, lane: Lane, reason: str, outcome: Outcome = "incomplete") -> list[e.Event]:
    """The events for a lane that cannot go on. They end the run, or fail one attempt at a step."""
    if lane.number == MAIN:
        return [e.Ending(outcome, reason)]
    retry = len(task.step(lane.number).failures) < limits.STEP_RETRIES
    return [e.StepEnded(lane.number, reason, retry), e.Noted(lane.number, prompts.retry(reason))]


def halt(task: Task, lane: int, reason: str) -> list[e.Event]:
    """The events for a failure that a retry would not mend. They end the run, from any lane."""
    at_work = lane != MAIN and task.step(lane).status == "running"
    failed: list[e.Event] = [e.StepEnded(lane, reason, halts=True)] if at_work else []
    return failed if task.ending else [*failed, e.Ending("failed", reason)]


def not_run(call_id: str) -> e.CallEnded:
    return e.CallEnded(call_id, "not_run", [Plain(prompts.NOT_RUN, "value")])


def abandon(call: Call) -> e.CallEnded:
    """The result of a call that will not finish. Providers require a result for every call."""
    if call.started is None:
        return not_run(call.id)
    return e.CallEnded(call.id, "interrupted", [*call.outputs, Plain(prompts.INTERRUPTED, "value")])


def unanswerable(task: Task) -> list[e.Event]:
    """End a run that needs an answer or an approval when nobody is there to give it."""
    if task.origin.asks != "nobody":
        return []
    for question in task.questions.values():
        reason = f"The agent asked a question that nobody can answer here: {question.text}"
        return [e.Ending("incomplete", reason)]
    for call in task.approvals:
        reason = f"{call.part.tool} needs approval, and nobody can give it here. "
        if call.review.access == "always":
            reason += "To allow it, tick it in the settings, and run with --approve bypass."
        else:
            value = "bypass" if call.review.is_guarded else "auto"
            # A strict replay ignores any --approve that the cell itself gives.
            theirs = task.replay and task.replay.started.strict
            how = "use jupyter xagent replay" if theirs else "run the cell with"
            reason += f"To allow it, {how} --approve {value}."
        return [e.Ending("incomplete", reason)]
    return []
