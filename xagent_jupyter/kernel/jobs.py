"""Does one job that the server has sent. The first request to the model needs none of this."""

from collections.abc import Callable
from functools import partial
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ..protocol.jobs import Result
from ..protocol.outputs import Output, Plain
from . import execute, mirror, snapshots, variables
from .capture import Capture
from .errors import AgentError
from .link import Link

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

    def send(outputs: list[Output]) -> None:
        before_output()
        link.tell("output", job=job["job"], outputs=outputs)

    def work(arguments: Any, send: mirror.Send) -> Result:
        capture = Capture(shell, send)
        with capture.running(in_cell):
            try:
                return _WORK[op](shell, capture, **arguments)
            except Exception as error:
                capture.add(Plain(f"{type(error).__name__}: {error}", "error"))
                return Result(failed=True)

    if op == "describe":
        return Result(value=variables.scene(shell, **arguments))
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
