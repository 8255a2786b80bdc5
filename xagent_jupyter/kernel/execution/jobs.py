"""Does one job that the server has sent. The first request to the model needs none of this."""

from collections.abc import Callable
from functools import partial
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ...protocol.kernel.jobs import Result
from ...protocol.outputs import Output, Plain, Table
from ..describe import variables
from ..errors import AgentError
from ..link import mirror
from ..link.connection import Link
from ..secrets import finder
from ..undo import snapshots
from . import execute
from .capture import Capture

_WORK: dict[str, Callable[..., Result]] = {
    "run": execute.run,
    "inspect": execute.inspect_variable,
    "call": execute.call_function,
}


def do(
    shell: InteractiveShell,
    link: Link,
    job: dict[str, Any],
    in_cell: bool,
    before_output: Callable[[], None],
) -> Result:
    op, arguments = job["op"], job["arguments"]

    secrets, code = finder.current(), arguments.get("code") or arguments.get("name", "")

    def send(outputs: list[Output]) -> None:
        secrets.look(shell)  # The code may have just set the variable that it prints.
        before_output()
        hide = secrets.hiding(code)
        link.tell("output", job=job["job"], outputs=[_hidden(o, hide) for o in outputs])

    def work(arguments: Any, send: mirror.Send) -> Result:
        secrets.look(shell)  # Or it may print one, and then change or delete it.
        secrets.read(shell, code)
        capture = Capture(shell, send)
        with capture.running(in_cell):
            try:
                return _WORK[op](shell, capture, **arguments)
            except Exception as error:
                capture.add(Plain(f"{type(error).__name__}: {error}", "error"))
                return Result(failed=True)

    if op == "describe":
        scene = variables.scene(shell, **arguments)
        before_output()
        return Result(value=scene)
    if op == "undoable":
        return Result(value=snapshots.of(shell).offer(**arguments))
    if op == "undo":
        return Result(value=snapshots.of(shell).restore(**arguments))
    if op == "inspect" or not link.remote:
        return work(arguments, send)
    ask = partial(link.ask, job=job["job"])
    try:
        return mirror.of(ask("workspace")).around(work, arguments, send, ask)
    except (AgentError, OSError) as error:
        send([Plain(f"The workspace cannot be copied to the kernel: {error}", "error")])
        return Result(failed=True)


def _hidden(output: Output, hide: Callable[[str], str]) -> Output:
    if isinstance(output, Table):
        body = [list(map(hide, row)) for row in output.body]
        return Table(hide(output.text), output.head, body, output.index)
    return Plain(hide(output.text), output.style) if isinstance(output, Plain) else output
