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
    steps = [view.row(task, step) for step in task.steps]
    for run in task.runs:
        print(visible("> Resumed" if run.resumed else textwrap.indent(run.prompt, "> ")))
        for row in static.steps_of(view.row(task, run), steps):
            step, status = task.step(row["number"]), row["status"]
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
