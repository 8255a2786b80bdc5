"""What each of the user's commands means in each state. Pure: a command becomes events."""

from collections.abc import Container
from uuid import uuid4

from msgspec import UNSET
from msgspec.structs import asdict, replace

from ..protocol import commands as c
from ..protocol import events as e
from ..protocol.errors import Conflict, NotFound, Refusal
from ..protocol.outputs import Plain
from ..protocol.task import Task
from .calls import policy
from .calls.policy import Rules
from .context import prompts
from .moves import abandon

UPDATE = "update"  # The message with this id asks for an answer that fits a rerun's results.


def interpret(
    task: Task, command: c.Command, user: str, rules: Rules, reason: str = ""
) -> list[e.Event]:
    """The events that a command causes. `reason` explains a stop that the user did not ask for."""
    if not task.runs and not isinstance(command, c.Message | c.Configure):
        raise Conflict("The task has not started yet.")
    match command:
        case c.Pause():
            return _pause(task)
        case c.Resume():
            return _resume(task)
        case c.Cancel() | c.Stop():
            return _stop(task, reason)
        case c.Background():
            return [e.Awaited(False)] if task.blocking else []
        case c.UpdateAnswer():
            if task.under_way or not (task.run.superseded and task.outcome == "completed"):
                raise Conflict("The last run has no answer that is older than its results.")
            return _update(task)
        case c.Message() if question := _answered_by(task, command):
            answered = _answer(task, question, command.text)
            return answered + _resume(task) if task.state == "paused" else answered
        case c.Message():
            return _room_for(task, _deliver(task, uuid4().hex[:8], command.text, command.delivery))
        case c.EditMessage():
            waits = _kept(task, command.id).waits
            return _room_for(task, [e.MessageKept(command.id, command.text, waits)])
        case c.RemoveMessage():
            return [e.MessageTaken(_kept(task, command.id).id)]
        case c.SendMessage():
            text = _kept(task, command.id).text
            return [e.MessageTaken(command.id), *_deliver(task, command.id, text, command.delivery)]
        case c.Decide():
            return _decide(task, command, user, rules)
        case c.StopProcess():
            if command.id not in task.processes:
                raise NotFound(f"There is no process {command.id!r}.")
            return []
        case c.Answer():
            return _answer(task, command.id, command.text)
        case c.Configure():
            return _configure(task, command, rules)


def next_turn(task: Task) -> list[e.Event]:
    """Start the message that has waited for the task to come to rest, if there is one."""
    for waits in ("pause", "queue") if task.outcome else ("pause",):
        for message in task.inbox.values():
            if message.waits == waits:
                others = [kept for kept in relist(task, "queue", "pause") if kept.id != message.id]
                turn = _update(task) if message.id == UPDATE else start_turn(task, message.text)
                return [e.MessageTaken(message.id), *others, *turn]
    return []


def _update(task: Task) -> list[e.Event]:
    """The turn has no tools, so it is one request."""
    return [e.TurnStarted(prompts.UPDATE, updates=True), e.Noted(e.MAIN, prompts.update(task))]


def start_turn(
    task: Task, prompt: str, resumed: bool = False, inherited: bool = False
) -> list[e.Event]:
    """The events that start a turn. A message inherits paused work, and Resume inherits ended work.

    A replay passes `inherited` to say whether the recorded turn took up unfinished work.
    """
    paused = task.state == "paused" and not task.outcome
    inherits = (resumed or paused or inherited) and task.options.mode != "flash"
    events: list[e.Event] = [abandon(call) for call in task.open_calls.values()]
    events.append(e.TurnStarted(prompt, inherits, resumed))
    if task.outcome not in (None, "completed") and not (resumed or inherits):
        events.append(e.Noted(e.MAIN, prompts.unfinished(task), "farewell"))
    plan = task.plan if inherits else None
    if task.options.mode == "flash":
        events.append(e.Noted(e.MAIN, prompts.FLASH))
    elif plan and plan.phase != "reported" and not resumed:
        events.append(e.Noted(e.MAIN, prompts.inherited(task, plan)))
    elif task.options.mode == "think" and not plan:
        events.append(e.Noted(e.MAIN, prompts.THINK))
    return events


def _pause(task: Task) -> list[e.Event]:
    if task.state == "paused":
        return [e.StatusChanged("paused")] if task.transition == "resuming" else []
    if not task.active:
        raise Conflict("The run has already ended.")
    if task.ending or task.transition == "pausing":
        return []
    return [e.StatusChanged(task.state, "pausing")]


def _resume(task: Task) -> list[e.Event]:
    if task.transition == "cancelling":
        raise Conflict("The run is stopping. Resume it once it has stopped.")
    if task.transition == "pausing":
        return [e.StatusChanged(task.state), *relist(task, "queue", "pause")]
    if task.under_way:
        return []
    if task.state == "completed":
        raise Conflict("The run is complete. Send a message to go on.")
    if task.outcome:
        return start_turn(task, prompts.RESUME, resumed=True)
    return [e.StatusChanged("paused", "resuming")]


def _stop(task: Task, reason: str) -> list[e.Event]:
    if task.outcome in ("completed", "incomplete", "failed"):
        raise Conflict("The run has already ended.")
    held = relist(task, "hold", "queue", "pause")
    if task.outcome or task.transition == "cancelling":
        return [*held]
    return [e.StatusChanged(task.state, "cancelling"), e.Ending("stopped", reason), *held]


def relist(task: Task, waits: e.Waits, *old: e.Waits) -> list[e.MessageKept]:
    return [e.MessageKept(m.id, m.text, waits) for m in task.inbox.values() if m.waits in old]


def _kept(task: Task, message_id: str) -> e.MessageKept:
    if message_id not in task.inbox:
        raise NotFound(f"There is no queued or held message {message_id!r}.")
    return task.inbox[message_id]


def _room_for(task: Task, events: list[e.Event]) -> list[e.Event]:
    if kept := {event.id: event.text for event in events if isinstance(event, e.MessageKept)}:
        c.check_inbox(({m.id: m.text for m in task.inbox.values()} | kept).values())
    return events


def _answered_by(task: Task, message: c.Message) -> str | None:
    # A model is chosen with the card's buttons, so a message never answers that question.
    if message.delivery != "queue" or message.answers == "model":
        return None
    if message.answers is not UNSET:
        return message.answers
    resting = task.state in ("waiting_for_user", "paused") and not task.ending
    if not resting or task.transition == "pausing":
        return None
    return next((name for name in task.questions if name != "model"), None)


def _answer(task: Task, question: str, text: str) -> list[e.Event]:
    if question not in task.questions:
        raise Conflict(f"The question {question!r} is not open.")
    return [e.Answered(question, text)]


def _deliver(task: Task, message_id: str, text: str, delivery: c.Delivery) -> list[e.Event]:
    if delivery == "hold":
        return [e.MessageKept(message_id, text, "hold")]
    if delivery == "steer" and task.steerable:
        return [e.Steered(text)]
    if waits := task.message_waits:
        return [e.MessageKept(message_id, text, waits)]
    return start_turn(task, text)


def _decide(task: Task, command: c.Decide, user: str, rules: Rules) -> list[e.Event]:
    ids = list(dict.fromkeys(command.ids))
    for name in ids:
        if name not in task.calls:
            raise NotFound(f"There is no call {name!r}.")
        if task.calls[name].status != "pending_approval":
            raise Conflict(f"The call {name!r} is no longer waiting for approval.")
    calls = [task.calls[name] for name in ids]
    if command.edited is not None and not calls[0].review.editable:
        raise Refusal(f"A {calls[0].part.tool} call cannot be edited.")
    events: list[e.Event] = [e.Decided(ids, command.allow, user, command.edited)]
    if not command.allow:
        refusal = Plain(prompts.denied(command.reason), "value")
        events += [e.CallEnded(name, "denied", [refusal]) for name in ids]
    if command.for_task and calls[0].part.tool == "replay":
        rules.permit("auto")  # The host remembers this permission for the cell.
    elif command.for_task:
        if always := [call.part.tool for call in calls if call.review.access == "always"]:
            raise Refusal(f"{always[0]} always asks, so it cannot be allowed for the task.")
        allowed = sorted({*task.options.allowed, *(call.part.tool for call in calls)})
        events += _configure(task, c.Configure(allowed=allowed), rules, decided=ids)
    return events


def _configure(
    task: Task, command: c.Configure, rules: Rules, decided: Container[str] = ()
) -> list[e.Event]:
    changes = {name: value for name, value in asdict(command).items() if value is not UNSET}
    rules.permit("auto" if command.allowed else "ask")
    rules.permit(command.approve or "ask")
    options = replace(task.options, **changes)
    events: list[e.Event] = [e.Configured(options)]
    if command.model and "model" in task.questions:
        events.append(e.Answered("model", command.model))
    for call in task.approvals:
        review = policy.judged(call.part.tool, call.review, options, rules)
        if not review.asks and call.id not in decided:
            events.append(e.CallReviewed(call.id, review))
    return events
