"""Does one job that the server has sent."""

from collections.abc import Callable

from IPython.core.interactiveshell import InteractiveShell

from ...protocol.kernel import messages as m
from ...protocol.kernel.jobs import Result
from ...protocol.observed import Change
from ...protocol.outputs import Output, Plain, Table
from ..describe import variables
from ..errors import AgentError
from ..link.connection import Connection
from ..observe import values
from ..secrets import finder
from ..undo import snapshots
from . import execute, mirror
from .capture import Capture


def do(
    shell: InteractiveShell,
    connection: Connection,
    job: m.Job,
    in_cell: bool,
    before_output: Callable[[], None],
) -> Result:
    match work := job.work:
        case m.Describe(focus):
            state = variables.kernel_state(shell, focus)
            before_output()
            return Result(value=state)
        case m.Look(names):
            finder.current().look(shell)
            found = variables.reachable(shell, set(names))
            return Result(inputs=[values.look(n, found[n]).input for n in names if n in found])
        case m.Undoable(key):
            return Result(value=snapshots.of(shell).offer(key))
        case m.Undo(key, overwrite):
            restored, skipped = snapshots.of(shell).restore(key, overwrite)
            effects = [Change("variable", item.name) for item in restored]
            return Result(effects=effects, value=(restored, skipped))
    secrets, code = finder.current(), work.code if isinstance(work, m.Run) else work.name

    def send(outputs: list[Output]) -> None:
        secrets.look(shell)  # The code may have just set the variable that it prints.
        before_output()
        hide = secrets.hiding(code)
        connection.tell(m.Outputs(job.number, [_hidden(output, hide) for output in outputs]))

    def perform(work: m.Run | m.Call | m.Inspect, send: mirror.Send) -> Result:
        secrets.look(shell)  # The code may print a secret, and then change or delete it.
        secrets.read(shell, code)
        capture = Capture(shell, send)
        with capture.running(in_cell):
            try:
                if isinstance(work, m.Run):
                    return execute.run(shell, capture, work)
                if isinstance(work, m.Call):
                    return execute.call_function(shell, capture, work)
                return execute.inspect_variable(shell, capture, work.name)
            except Exception as error:
                capture.add(Plain(f"{type(error).__name__}: {error}", "error"))
                return Result(failed=True)

    if isinstance(work, m.Inspect) or not connection.remote:
        return perform(work, send)
    try:
        copy = mirror.of(connection.ask(m.Locate(job.number)))
        return copy.around(perform, work, send, connection, job.number)
    except (AgentError, OSError) as error:
        send([Plain(f"The workspace cannot be copied to the kernel: {error}", "error")])
        return Result(failed=True)


def _hidden(output: Output, hide: Callable[[str], str]) -> Output:
    if isinstance(output, Table):
        body = [list(map(hide, row)) for row in output.body]
        return Table(hide(output.text), output.head, body, output.index)
    return Plain(hide(output.text), output.style) if isinstance(output, Plain) else output
