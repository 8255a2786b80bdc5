"""Tools that work in the user's kernel."""

from typing import Any

from ..protocol.chat import ToolSpec
from ..protocol.events import Shown
from .api import Action, Context, Tool, ToolError, Use, headline

_FUNCTION = """\
# This calls your function. Not kept: the run converted each argument to its annotated type.
_result = {call}
await _result if hasattr(_result, "__await__") else _result"""


class RunPython(Use):
    """Run code in the user's live IPython kernel, like a notebook cell. Variables persist.
    Returns what it prints, warnings, errors, plots and the value of the last expression. Begin
    with a one-line comment that says what it does."""

    waits_first = keeps_snapshots = observed = True
    not_undone = "Python wrote it, so it has no backup."
    code: str

    def as_cell(self) -> str:
        return self.code

    async def action(self, context: Context) -> Action:
        first = headline(self.code)
        title = first.lstrip("# ") if first.startswith("#") else ""
        return Action(title or "Run Python", [Shown(self.code, "python")], editable="code")

    async def run(self, context: Context) -> None:
        if (await context.in_kernel("run", code=self.code)).failed:
            raise ToolError


class InspectVariable(Use):
    """Describe a variable in the kernel: its type, size, columns and first values."""

    access = "free"
    waits_first = observed = True
    name: str

    async def action(self, context: Context) -> Action:
        # This never asks, so it must never evaluate an expression.
        if not self.name.isidentifier():
            raise ToolError("Give a plain variable name. For an expression, use run_python.")
        return Action(headline(f"Inspect {self.name}"))

    async def run(self, context: Context) -> None:
        if (await context.in_kernel("inspect", name=self.name)).failed:
            raise ToolError


class _CallFunction(Use):
    waits_first = observed = True
    name: str
    arguments: dict[str, Any]

    async def action(self, context: Context) -> Action:
        given = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return Action(f"Call {self.name}", [Shown(f"{self.name}({given})", "python")])

    async def run(self, context: Context) -> None:
        if (await context.in_kernel("call", name=self.name, given=self.arguments)).failed:
            raise ToolError


def function_as_cell(name: str, shown: list[Shown]) -> str | None:
    """The code for a recorded call, if what it showed is a call of the user's function."""
    match shown:
        case [Shown(text, "python")] if text.startswith(f"{name}("):
            return _FUNCTION.format(call=text)
    return None


def notebook_tool(spec: ToolSpec) -> Tool:
    """A function that the user has decorated. It is Python in their kernel, so it asks."""
    return Tool(spec, lambda arguments: _CallFunction(spec.name, arguments), "asks")


tools = [Tool.of(RunPython), Tool.of(InspectVariable)]
