"""Tells the model what is in its kernel. Only here does the kernel's state become English."""

from ...protocol import events as e
from ...protocol import limits, mentions
from ...protocol.kernel.state import KernelState
from ...protocol.task import Lane, Note
from ..journal import Journal
from . import named_files, prompts, variable_lines


async def update(journal: Journal, lane: Lane, window: int) -> None:
    """Describe the kernel at the start of a turn, and again if it is no longer the same one.

    A message that steers the turn and points at something has it described again too. A replay
    only compares, so a model that takes it over is told then, to the size of its own context.
    """
    task = journal.task
    kernel = journal.host.kernel(task, lane.number)
    events: list[e.Event] = []
    begins, characters = lane.described_in != task.turn, limits.result_characters(window)
    steering = [n.text for n in lane.unheard if n.kind == "user" and n.text != task.request]
    steering = list(filter(mentions.find, steering))
    if begins or steering or lane.kernel_life not in ("", kernel.life):
        seen = await kernel.describe("\n".join([*steering, task.request]))
        taken = 0
        if lane.number == e.MAIN and begins and not task.run.resumed:
            taken += await named_files.update(journal, task.request, characters // 3, False)
        if lane.number == e.MAIN and steering:
            taken += await named_files.update(journal, "\n".join(steering), characters // 3, True)
        small = window <= limits.SMALL_CONTEXT_TOKENS
        state = seen and _fitted(seen, characters, small, taken)
        if lane.kernel_life not in ("", kernel.life):
            present = {variable.name for variable in state.variables} if state else set()
            missing = [name for name in reversed(lane.variables) if name not in present]
            events.append(e.Noted(lane.number, prompts.kernel_gone(missing)))
        if state and task.replay:
            events.append(e.Noted(lane.number, "", "scene", state))
        elif state and (state != lane.kernel or not _is_told(lane)):
            events.append(note(lane.number, state))
    if events or (lane.kernel_life, lane.described_in) != (kernel.life, task.turn):
        journal.record(e.KernelSeen(lane.number, kernel.life, not task.replay), *events)


def note(lane: int, state: KernelState) -> e.Noted:
    """The text is logged beside the state, so that a past request can be shown as it was sent."""
    lines = ["Variables in the kernel:" if state.variables else "The kernel has no variables."]
    lines += variable_lines.lines(state.variables)
    if state.more_variables:
        lines.append(f"- and {state.more_variables} more")
    if state.modules:
        modules = (
            name if name == own else f"{name} ({own})" for name, own in state.modules.items()
        )
        lines.append(f"Modules: {', '.join(modules)}")
    if state.versions:
        lines.append(f"Versions: {', '.join(map(' '.join, state.versions.items()))}")
    return e.Noted(lane, "\n".join(lines), "scene", state)


def _is_told(lane: Lane) -> bool:
    notes = (entry for entry in reversed([*lane.history, *lane.unheard]) if isinstance(entry, Note))
    return bool(next((entry.text for entry in notes if entry.kind == "scene"), ""))


def _fitted(seen: KernelState, characters: int, small: bool, taken: int) -> KernelState:
    """As much of the state as there is room for. Its cells are told with the notebook.

    In a `small` context, the characters that files have `taken` come out of the variables' share.
    """
    share = characters * 2 // 3 - (taken if small else 0)
    variables = variable_lines.fitted(seen.variables, share, small)
    more = seen.more_variables + len(seen.variables) - len(variables)
    return KernelState(variables, more, seen.modules, versions={} if small else seen.versions)
