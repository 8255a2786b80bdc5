"""What the model is told of its kernel."""

from ..protocol import events as e
from ..protocol import limits
from ..protocol.task import Lane, variables_in
from . import prompts
from .journal import Journal

MOST_NAMES = 100


async def set_scene(journal: Journal, lane: Lane, window: int) -> None:
    """Describe the kernel at the start of a turn, and again if it is no longer the same one."""
    task = journal.task
    kernel = journal.host.kernel(task, lane.number)
    events: list[e.Event] = []
    if lane.scene_turn != task.turn or lane.kernel_life not in ("", kernel.life):
        seen = await kernel.describe(task.request)
        text = prompts.scene(seen, limits.result_characters(window)) if seen else ""
        if lane.kernel_life not in ("", kernel.life):
            events.append(e.Noted(lane.number, _gone(lane, text)))
        if text and text != lane.scene:
            events.append(e.Noted(lane.number, text, "scene"))
    if events or (lane.kernel_life, lane.scene_turn) != (kernel.life, task.turn):
        journal.record(e.KernelSeen(lane.number, kernel.life), *events)


def _gone(lane: Lane, scene: str) -> str:
    """Names those that the model knew of and the new kernel lacks, the newest first."""
    present = variables_in(scene)
    names = [name for name in reversed(lane.variables) if name not in present]
    more = f", and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
    missing = f" Missing now: {', '.join(names[:MOST_NAMES])}{more}." if names else ""
    return prompts.KERNEL_GONE + missing
