"""A cell that waits for a task, and works for it meanwhile."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from ...protocol.record import raised
from ..errors import AgentError
from ..link.connection import LOST
from . import console

if TYPE_CHECKING:
    from .handle import Handle

STOP_SECONDS = 10


def wait(handle: "Handle", timeout: float | None) -> None:
    link = handle.session.link()
    first_turn = max(handle.head["turn"], handle.first_turn)
    link.ask("block", task_id=handle.task_id)
    # A card that nobody has displayed could not ask for anything.
    if handle.can_work_alone and not handle.showing.has_widget:
        handle.show()
    printer = console.Printer() if handle.in_terminal else None

    def released() -> bool:
        return not (link.open and handle.head["blocking"])

    try:
        in_time = _serve(handle, released, printer, timeout)
    except (KeyboardInterrupt, EOFError):
        with suppress(AgentError):
            handle.stop()
        handle.session.executor.serve(released, STOP_SECONDS)
        in_time = True
    finally:
        if link.open and handle.head["blocking"]:
            handle.command({"type": "background"})
    if not link.open:
        raise AgentError(LOST)
    if not in_time:
        raise TimeoutError(f"The task is still {handle.state} after {timeout} s.")

    if printer:
        printer.print(handle.showing.view)
        handle.showing.show_footer()
    elif not handle.attended:
        handle.show()
    handle.showing.paint()
    handle.showing.name_cell(new_card=False)
    for run in handle.runs:
        if run["id"] >= first_turn and not run["replayed"] and (error := raised.message(run)):
            raise AgentError(error)


def _serve(
    handle: "Handle",
    released: Callable[[], bool],
    printer: console.Printer | None,
    timeout: float | None,
) -> bool:
    executor = handle.session.executor
    if not (handle.relayed or printer):
        return executor.serve(released, timeout)
    # No click can reach the server, so the cell itself does the asking.
    deadline = None if timeout is None else time.monotonic() + timeout
    while not released():
        head, approvals = handle.head, handle.approvals
        left = None if deadline is None else deadline - time.monotonic()
        if printer:
            printer.print(handle.showing.view)
        if handle.attended and (command := console.ask(head, approvals)):
            try:
                handle.command(command)
            except AgentError as error:
                print(error)
        elif not executor.serve(lambda: handle.head is not head or released(), left):  # noqa: B023
            return False
    return True
