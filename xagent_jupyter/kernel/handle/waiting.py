"""A cell that waits for a task, and works for it meanwhile."""

import time
from collections.abc import Callable
from contextlib import suppress

from ...protocol.kernel import messages as m
from ...protocol.record import raised
from ..errors import AgentError
from ..link.connection import LOST
from . import console
from .display import Display
from .task import WatchedTask

STOP_SECONDS = 10


def wait(task: WatchedTask, display: Display, timeout: float | None) -> None:
    connection = task.session.connection()
    first_turn = max(task.head["turn"], task.first_turn)
    connection.ask(m.Block(task.task_id))
    # A card that nobody has displayed could not ask for anything.
    if task.can_work_alone and not display.has_widget:
        display.show()
    printer = console.Printer() if task.in_terminal else None

    def released() -> bool:
        return not (connection.open and task.head["blocking"])

    try:
        in_time = _serve(task, released, printer, timeout)
    except (KeyboardInterrupt, EOFError):
        with suppress(AgentError):
            task.command({"type": "stop"})
        task.session.executor.serve(released, STOP_SECONDS)
        in_time = True
    finally:
        if connection.open and task.head["blocking"]:
            task.command({"type": "background"})
    if not connection.open:
        raise AgentError(LOST)
    if not in_time:
        raise TimeoutError(f"The task is still {task.state} after {timeout} s.")

    if printer:
        printer.print(task.view)
        display.show_footer()
    elif not task.attended:
        display.show()
    display.paint()
    display.name_cell(new_card=False)
    for run in task.runs:
        if run["id"] >= first_turn and not run["replayed"] and (error := raised.message(run)):
            raise AgentError(error)


def _serve(
    task: WatchedTask,
    released: Callable[[], bool],
    printer: console.Printer | None,
    timeout: float | None,
) -> bool:
    executor = task.session.executor
    if not (task.relayed or printer):
        return executor.serve(released, timeout)
    # No click can reach the server, so the cell itself does the asking.
    deadline = None if timeout is None else time.monotonic() + timeout
    while not released():
        head, approvals = task.head, task.approvals
        left = None if deadline is None else deadline - time.monotonic()
        if printer:
            printer.print(task.view)
        if task.attended and (command := console.ask(head, approvals)):
            try:
                task.command(command)
            except AgentError as error:
                print(error)
        elif not executor.serve(lambda: task.head is not head or released(), left):  # noqa: B023
            return False
    return True
