"""Prints a task, with its calls and their results."""

import json
import textwrap

from ..kernel.handle.console import visible
from ..protocol import view
from ..protocol.errors import NotFound
from ..protocol.outputs import as_text
from ..protocol.task import Task
from ..sharing import static
from .stored import open_log


def main(task_id: str, as_json: bool) -> int:
    log = open_log()
    ids = log.ids_starting(task_id) if log and task_id else []
    if not log or len(ids) != 1:
        raise NotFound(f"{'More than one' if ids else 'No'} task's id begins with {task_id!r}.")
    log.catch_up(task := Task(ids[0]))
    if as_json:
        print(json.dumps(view.detail(task), indent=2))
        return 0
    head = view.head(task)
    for run in task.runs:
        print(visible("> Resumed" if run.resumed else textwrap.indent(run.prompt, "> ")))
        # A later run can have taken a step up. This one still shows how it left it.
        left = dict(zip(run.plan, run.left_as, strict=False))
        for step in (
            s for s in task.steps if s.turn == run.turn or (s.turn > run.turn and s in left)
        ):
            status = left.get(step) or view.step_status(task, step)
            calls = [
                call for reply in step.replies if reply.turn == run.turn for call in reply.calls
            ]
            batch = len(calls) > 1 and not step.node
            print(visible(f"\n{step.number}. {step.title}" + ("" if batch else f" ({status})")))
            for call in calls:
                if batch or step.node:
                    print(visible(f"   {call.title} ({call.status})"))
                action = "\n".join(shown.text for shown in call.shown)
                print(visible(textwrap.indent(action or call.part.tool, "   ")))
                print(visible(textwrap.indent(as_text(call.outputs, 2000), "   → ")))
        print(visible(f"\n{run.answer or ''}\n{static.footer(head, view.row(task, run))}\n"))
    return 0
