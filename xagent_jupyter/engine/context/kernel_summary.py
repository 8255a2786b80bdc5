"""Tells the model what is in its kernel. Only here does the kernel's state become English."""

from collections.abc import Iterable
from typing import TypeVar

from ...protocol import events as e
from ...protocol import limits
from ...protocol.kernel.state import KernelState, Variable
from ...protocol.task import Lane
from ..journal import Journal
from . import prompts

T = TypeVar("T")


async def update(journal: Journal, lane: Lane, window: int) -> None:
    """Describe the kernel at the start of a turn, and again if it is no longer the same one."""
    task = journal.task
    kernel = journal.host.kernel(task, lane.number)
    events: list[e.Event] = []
    if lane.described_in != task.turn or lane.kernel_life not in ("", kernel.life):
        seen = await kernel.describe(task.request)
        state = seen and _fitted(seen, limits.result_characters(window))
        if lane.kernel_life not in ("", kernel.life):
            present = {variable.name for variable in state.variables} if state else set()
            missing = [name for name in reversed(lane.variables) if name not in present]
            events.append(e.Noted(lane.number, prompts.kernel_gone(missing)))
        if state and state != lane.kernel:
            events.append(note(lane.number, state))
    if events or (lane.kernel_life, lane.described_in) != (kernel.life, task.turn):
        journal.record(e.KernelSeen(lane.number, kernel.life), *events)


def note(lane: int, state: KernelState) -> e.Noted:
    """The text is logged beside the state, so that a past request can be shown as it was sent."""
    lines = ["Variables in the kernel:" if state.variables else "The kernel has no variables."]
    lines += map(_variable, state.variables)
    if state.more_variables:
        lines.append(f"- and {state.more_variables} more")
    if state.modules:
        modules = (
            name if name == own else f"{name} ({own})" for name, own in state.modules.items()
        )
        lines.append(f"Modules: {', '.join(modules)}")
    return e.Noted(lane, "\n".join(lines), "scene", state)


def _variable(variable: Variable) -> str:
    return f"- {variable.name}: {variable.summary}"


def _fitted(seen: KernelState, characters: int) -> KernelState:
    """As much of the state as there is room for. Its cells are told with the notebook."""
    variables = _first(((v, _variable(v)) for v in seen.variables), characters * 2 // 3)
    more = seen.more_variables + len(seen.variables) - len(variables)
    return KernelState(variables, more, seen.modules)


def _first(worded: Iterable[tuple[T, str]], characters: int) -> list[T]:
    kept = []
    for thing, text in worded:
        if len(text) <= characters:
            kept.append(thing)
            characters -= len(text)
    return kept
