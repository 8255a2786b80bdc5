"""A task as JSON, for the card, for REST and for the saved notebook.

A view is a head and seven flat tables. A patch is a view that has only the rows that changed, so
a viewer keeps up by replacing the head and upserting rows by `id`. `rows.py` has the types.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from msgspec import to_builtins

from . import limits, rows
from .caveats import caveats, out_of_date
from .events import MAIN, Asked, CellRan
from .observed import in_one_line
from .outputs import Image, Output, abridged
from .states import StepStatus
from .task import Call, Entity, Picture, Process, Remark, Reply, Run, Step, Task

Json = dict[str, Any]
_T = TypeVar("_T")
# In `rows.py` a struct stands for its JSON, so mypy is told that converting one keeps its type.
_json: Callable[[_T], _T] = to_builtins

TABLES = {
    Run: "runs",
    Step: "steps",
    Reply: "replies",
    Call: "calls",
    Remark: "remarks",
    Picture: "pictures",
    Process: "processes",
}
# A step outside a plan takes its status from its calls. The first entry that any of them has wins.
_STEP_STATUS: dict[str, StepStatus] = {
    "running": "running",
    "interrupted": "stopped",
    "error": "failed",
    "not_run": "stopped",
    "denied": "denied",
    "done": "done",
}


def status(task: Task) -> Json:
    return cast(Json, _status(task))


def head(task: Task) -> Json:
    return cast(Json, _head(task))


def row(task: Task, entity: Entity, characters: int = limits.SHOWN_CHARACTERS) -> Json:
    return cast(Json, _row(task, entity, characters))


def _status(task: Task) -> rows.Status:
    return {
        "task_id": task.id,
        "state": task.state,
        "transition": task.transition,
        "outcome": task.outcome,
        "turn": task.turn,
        "version": task.version,
    }


def _head(task: Task) -> rows.TaskHead:
    return {
        **_status(task),
        "seq": task.seq,
        "reason": task.reason,
        "ending": task.ending is not None,
        "replaying": task.replay is not None,
        "blocking": task.blocking,
        "options": _json(task.options),
        "model": task.model,
        "notebook": task.origin.notebook,
        "kernel_id": task.origin.kernel_id,
        "cell_id": task.origin.cell_id,
        "usage": _json(task.usage),
        "approvals": [call.id for call in task.approvals],
        "questions": [_question(task, asked) for asked in task.questions.values()],
        "message_waits": task.message_waits,
        "steerable": task.steerable,
        "attachments": [{"name": name, "sent": a.sent} for name, a in task.attachments.items()],
        "inbox": [{"id": m.id, "text": m.text, "waits": m.waits} for m in task.inbox.values()],
    }


def _question(task: Task, asked: Asked) -> rows.Question:
    step = task.calls[asked.id].reply.step if asked.id in task.calls else None
    choices, number = _json(asked.choices), step.number if step else None
    return {"id": asked.id, "text": asked.text, "choices": choices, "step": number}


def patch(
    task: Task, since: int = 0, first_turn: int = 1, characters: int = limits.SHOWN_CHARACTERS
) -> Json:
    """The rows of one cell's turns that changed after the tick `since`. From 0, that is all."""
    end = _end(task, first_turn)
    ran = task.cells.get(first_turn) or CellRan("", "", "")
    cell_head: rows.Head = {
        **_head(task),
        "first_turn": first_turn,
        "continued": continued(task, first_turn),
        "key": ran.key,
        "folder": ran.folder,
        "workspace": ran.workspace,
        "characters": characters,
        "attach": [p for turn, cell in task.cells.items() if turn < end for p in cell.attach],
        "out": ran.out,
    }
    view: Json = {"head": cell_head} | {table: [] for table in TABLES.values()}
    for entity in reversed(list(task.touched(since))):
        # A plan can span cells, and each of those cells draws the whole graph.
        if first_turn <= entity.turn < end or (isinstance(entity, Step) and entity.node):
            view[TABLES[type(entity)]].append(_row(task, entity, characters))
    return view


def continued(task: Task, first_turn: int) -> bool:
    """Whether the task has gone on under a later cell."""
    return task.turn >= _end(task, first_turn)


def _end(task: Task, first_turn: int) -> int:
    return next((turn for turn in task.cells if turn > first_turn), task.turn + 2)


def detail(task: Task) -> Json:
    """The answer to `GET /api/chat/task/{id}`."""
    run = task.run if task.runs else None
    return head(task) | {
        "mode": run and run.chosen,
        "answer": run and run.answer,
        "error": task.reason if task.state == "failed" else None,
        "runs": [row(task, run) for run in task.runs],
        "steps": [
            row(task, step) | {"calls": [row(task, c) for r in step.replies for c in r.calls]}
            for step in task.steps
        ],
        "approvals": [row(task, call) for call in task.approvals],
    }


def step_status(task: Task, step: Step) -> StepStatus:
    calls = step.replies[-1].calls if step.replies else []
    first = next((call for call in calls if call.open), None)
    if first and (first.status == "pending_approval" or first.id in task.questions):
        return "waiting"
    status = step.status
    if not step.node:
        statuses = {call.status for call in calls}
        status = next(shown for its, shown in _STEP_STATUS.items() if its in statuses)
    lane = task.lanes.get(step.number) if step.node else None
    # A step of a plan that has a lane has begun, even if it is pending for another attempt.
    if status == "running" or (status == "pending" and lane):
        if task.state == "waiting_for_user" and status == "running":
            return "waiting"
        held = task.transition == "pausing" and lane and lane.given_up
        return "paused" if held or task.state != "running" else status
    return status


def _delay(task: Task, call: Call) -> str:
    """Why a call that may run has not started."""
    if call.status != "running" or call.started is not None:
        return ""
    if task.state == "paused":
        return "Runs on Resume"
    if call is not next(other for other in call.reply.calls if other.open):
        return "Waits for the call before it"
    return call.delay or "Starting"


def _row(
    task: Task, entity: Entity, characters: int
) -> rows.Run | rows.Step | rows.Reply | rows.Call | rows.Remark | rows.Process | rows.Picture:
    match entity:
        case Run() as run:
            return {
                "id": run.turn,
                "prompt": run.prompt,
                "resumed": run.resumed,
                "inherits": run.inherits,
                "replayed": run.replayed,
                "recalled": run.recalled,
                "undoable": run.undoable and run.ended is not None and not run.recalled,
                "undone": run.undone,
                "partly_undone": bool(run.not_undone),
                "caveats": list(caveats(run)),
                "out_of_date": out_of_date(run),
                "unrecorded": run.unrecorded,
                "differs": run.differs,
                "superseded": list(run.superseded.values()),
                "updates": run.updates,
                "outdated": [change.news for change in run.outdated],
                "told": run.told,
                "relied_on": to_builtins(run.relied_on),
                "given": to_builtins(run.given),
                "mode": run.mode,
                "chosen": run.chosen,
                "outcome": run.outcome,
                "reason": run.reason,
                "answer": run.answer,
                "checklist": _json(run.checklist),
                "plan": [step.number for step in run.plan],
                "left_as": run.left_as,
                "models": list(run.models),
                "started": run.started,
                "ended": run.ended,
                "summary": {
                    "steps": len(run.steps),
                    "calls": run.calls,
                    "seconds": run.ended and round(run.ended - run.started, 3),
                    "usage": _json(run.usage),
                    "variables": list(run.variables),
                    "files": list(run.files),
                    "unchanged": run.outcome == "completed" and not run.may_have_changed,
                },
            }
        case Step() as step:
            return {
                "id": step.number,
                "number": step.number,
                "turn": step.turn,
                "at": step.at,
                "title": step.title,
                "status": step_status(task, step),
                "node": _node(step),
            }
        case Reply() as reply:
            return {
                "id": reply.at,
                "turn": reply.turn,
                "at": reply.at,
                "step": reply.step.number if reply.step else None,
                "model": reply.model,
                "streaming": reply.streaming,
                "partial": reply.partial,
                "text": reply.text,
                "reasoning": reply.reasoning,
                "code": reply.code,
                "progress": {"label": p[0], "fraction": p[1]} if (p := reply.progress) else None,
                "figures": _json(reply.figures),
            }
        case Call() as call:
            return {
                "id": call.id,
                "at": call.at,
                "reply": call.reply.at,
                "tool": call.part.tool,
                "arguments": _arguments(call),
                "title": call.title,
                # Once a replay is approved or denied, its actions are shown in their own steps.
                "shown": _json(call.shown) if call.open or call.reply.step else [],
                "access": call.review.access,
                "guarded": call.review.guarded,
                "cautions": call.review.cautions,
                "editable": call.review.editable,
                "edited": call.edited is not None,
                "status": call.status,
                "delay": _delay(task, call),
                "started": call.started,
                "ended": call.ended,
                "decided_by": call.decided_by or call.review.waived_by,
                "outputs": [_output(task, call, o) for o in abridged(call.outputs, characters)],
                "digest": call.digest,
                "loose": call.loose,
                "grid": call.grid,
                "failed_line": call.failed_line,
                "inputs": to_builtins(call.inputs),
                "effects": to_builtins(call.effects),
                "changed": in_one_line(call.effects),
                "variables": call.variables,
                "files": call.files,
            }
        case Remark() as remark:
            return {
                "id": remark.at,
                "turn": remark.turn,
                "at": remark.at,
                "step": None if remark.lane == MAIN else remark.lane,
                "kind": remark.kind,
                "text": remark.text,
                "diff": remark.diff,
            }
        case Process() as process:
            return {
                "id": process.id,
                "turn": process.turn,
                "command": process.command,
                "running": process.stop is not None,
                "code": process.code,
                "output": process.output[-characters:],
            }
        case Picture() as picture:
            return {"id": picture.id, "uri": picture.uri}


def _node(step: Step) -> rows.PlanNode | None:
    if not step.node:
        return None
    return {
        "name": step.node.id,
        "needs": [need.number for need in step.needs],
        "tools": step.node.tools,
        "isolated": step.node.isolated,
        "checklist": _json(step.checklist),
        "failures": [*step.failures, *filter(None, [step.halt])],
    }


def _output(task: Task, call: Call, output: Output) -> rows.Output:
    if isinstance(output, Image):
        return _json(rows.Image(output.text, output.look, task.pictures[call.turn, output.uri].id))
    return _json(output)


def _arguments(call: Call) -> Any:
    try:
        return call.arguments()
    except ValueError:
        return call.part.arguments
