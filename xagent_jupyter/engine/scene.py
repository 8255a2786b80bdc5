"""What the model is told of its kernel."""

from ..protocol import events as e
from ..protocol import limits
from ..protocol.task import Lane, variables_in
from . import prompts
from .journal import Journal


async def set_scene(journal: Journal, lane: Lane, window: int) -> None:
    """Describe the kernel at the start of a turn, and again if it is no longer the same one."""
    task = journal.task
    kernel = journal.host.kernel(task, lane.number)
    events: list[e.Event] = []
    if lane.scene_turn != task.turn or lane.kernel_life not in ("", kernel.life):
        seen = await kernel.describe(task.request)
        text = prompts.scene(seen, limits.result_characters(window)) if seen else ""
        if lane.kernel_life not in ("", kernel.life):
            events.append(e.Noted(lane.number, prompts.kernel_gone(_missing(lane, text))))
        if text and text != lane.scene:
            events.append(e.Noted(lane.number, text, "scene"))
    if events or (lane.kernel_life, lane.scene_turn) != (kernel.life, task.turn):
        journal.record(e.KernelSeen(lane.number, kernel.life), *events)


def _missing(lane: Lane, scene: str) -> list[str]:
    """The variables that the model knew of and the new kernel lacks, the newest first."""
    present = variables_in(scene)
    return [name for name in reversed(lane.variables) if name not in present]
