"""Runs the agent's code in the user's namespace, as a cell would, but outside their history."""

import ast
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from msgspec.structs import replace

from ...protocol.kernel import messages as m
from ...protocol.kernel.jobs import Result
from ...protocol.outputs import Plain
from .. import patches
from ..describe import cells, variables
from ..observe import values
from ..observe.call import observing
from ..observe.hooks import NotePaths
from ..secrets import finder
from ..secrets.objects import is_the_users
from . import functions
from .capture import Capture
from .interrupts import exposed

_numbers = count(1)
_USERS_CODE = re.compile(r"<agent-|<ipython-input-|ipykernel_\d")
_NESTS = re.compile(r"asyncio\.run\(|run_until_complete\(")


def run(shell: InteractiveShell, capture: Capture, work: m.Run) -> Result:
    name, code = f"<agent-{next(_numbers)}>", work.code
    try:
        source = shell.transform_cell(code)
        patches.keep_source(name, source)
        tree = ast.parse(source, name)
    except (SyntaxError, ValueError) as error:
        capture.add(Plain("".join(traceback.format_exception_only(error)), "error"))
        return Result(failed=True, inputs=[])

    def evaluate() -> object:
        if _NESTS.search(source):
            patches.allow_nesting()
        value = _evaluate(NotePaths().visit(tree), name, shell.user_global_ns)
        return None if code.rstrip().endswith(";") else value

    with patches.autoreloading(shell), observing(shell, tree, work) as observed:
        result = _attempt(shell, capture, evaluate)
    return replace(result, **vars(observed))


def call_function(shell: InteractiveShell, capture: Capture, work: m.Call) -> Result:
    def evaluate() -> object:
        value = functions.call(work.name, work.given)
        value = _wait_for(value) if inspect.iscoroutine(value) else value
        return print(value) if isinstance(value, str) else value

    function = functions.registered[work.name][0]
    with observing(shell, ast.Module([], []), work, [function]) as observed:
        result = _attempt(shell, capture, evaluate)
    return replace(result, **vars(observed))


def _attempt(shell: InteractiveShell, capture: Capture, evaluate: Callable[[], object]) -> Result:
    old_figures = _figures()
    problem, line = None, 0
    try:
        with (
            shell.builtin_trap,
            patches.exit_raising(shell),
            patches.pager_printing(shell),
            patches.commands_without_input(),
        ):
            value = exposed(evaluate)
            if value is not None and not _is_drawing(value):
                exposed(partial(capture.display, value))
    except SystemExit as leaving:
        problem = f"The code exited with {leaving.code!r}." if leaving.code else None
    except BaseException as error:
        finder.current().look_into(cells.local_strings(error))
        ours = list(_users_frames(error))
        problem = _traceback(error, ours)
        line = (ours[0].lineno or 0) if ours and ours[0].name == "<module>" else 0
    _show_figures(shell, capture, old_figures)
    if problem and not problem.endswith("KeyboardInterrupt\n"):
        capture.add(Plain(problem, "error"))
    return Result(bool(problem), failed_line=line)


def inspect_variable(shell: InteractiveShell, capture: Capture, name: str) -> Result:
    found = variables.of(shell)
    if name not in found:
        names = ", ".join(list(found)[-50:]) or "none"
        capture.add(Plain(f"There is no variable {name}. The variables are: {names}.", "error"))
        return Result(failed=True, inputs=[])
    for part in exposed(partial(variables.inspect, name, found[name])):
        if isinstance(part, str):
            capture.add(Plain(part, "value"))
        else:
            capture.display(part)
    return Result(inputs=[values.look(name, found[name]).input])


def _evaluate(tree: ast.Module, name: str, namespace: dict[str, Any]) -> object:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    body, last = tree.body, None
    if body and isinstance(final := body[-1], ast.Expr):
        body, last = body[:-1], ast.Expression(final.value)
    compiled = [compile(ast.Module(body, []), name, "exec", flags)]
    compiled += [compile(last, name, "eval", flags)] if last else []
    value = None
    for code in compiled:
        value = eval(code, namespace)
        if code.co_flags & inspect.CO_COROUTINE:
            value = _wait_for(value)
    return value


def _wait_for(coroutine: Coroutine[Any, Any, Any]) -> object:
    """Run a coroutine on the kernel's loop, to which the user's connections and futures belong."""
    loop = patches.allow_nesting()
    if loop is None:
        from IPython.core.async_helpers import get_asyncio_loop

        loop = get_asyncio_loop()
    task = loop.create_task(coroutine)
    try:
        return loop.run_until_complete(task)
    finally:
        task.cancel()  # After an interrupt it would otherwise go on between cells.


def _users_frames(error: BaseException) -> Iterator[traceback.FrameSummary]:
    """The frames in cells, in calls and in the user's own modules, which get their names."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    for frame, summary in zip(frames, traceback.extract_tb(error.__traceback__), strict=False):
        name = str(frame.f_globals.get("__name__"))
        module = sys.modules.get(name)
        if _USERS_CODE.search(summary.filename):
            yield summary
        elif module and is_the_users(module) and name.partition(".")[0] != "xagent_jupyter":
            summary.name += f" of {Path(summary.filename).name}"
            yield summary


def _traceback(error: BaseException, ours: list[traceback.FrameSummary]) -> str:
    """`ours` has no frames inside libraries, which would only cost tokens."""
    lines = [f"  line {frame.lineno}, in {frame.name}: {frame.line}\n" for frame in ours[-8:]]
    return "".join(["Traceback:\n", *lines, *traceback.format_exception_only(error)])


def _figures() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()


def _is_drawing(value: object) -> bool:
    """Whether a plotting call returned this. It is not displayed, since its open figure will be."""
    first = value[0] if type(value) is list and value else value
    if not str(type(first).__module__).startswith("matplotlib."):
        return False
    return type(first).__name__ != "Figure" or getattr(first, "number", None) in _figures()


def _show_figures(shell: InteractiveShell, capture: Capture, old: set[int]) -> None:
    """Show and close the new figures, as the inline backend would at the end of a cell."""
    for number in sorted(_figures() - old):
        pyplot = sys.modules["matplotlib.pyplot"]
        figure = pyplot.figure(number)
        try:
            if figure.axes:
                exposed(partial(capture.display, figure))
        except KeyboardInterrupt:
            continue
        except Exception as error:
            capture.add(Plain(f"The plot could not be drawn: {error}\n", "stderr"))
        finally:
            pyplot.close(figure)
