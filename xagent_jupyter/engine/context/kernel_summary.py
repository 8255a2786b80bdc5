"""What the model is told of its kernel."""

from msgspec.structs import replace

from ...protocol import events as e
from ...protocol import limits
from ...protocol.kernel.jobs import Scene
from ...protocol.secrets import Masker
from ...protocol.task import Lane, variables_in
from ..journal import Journal
from . import prompts


async def set_scene(journal: Journal, lane: Lane, window: int) -> None:
    """Describe the kernel at the start of a turn, and again if it is no longer the same one."""
    task = journal.task
    kernel = journal.host.kernel(task, lane.number)
    events: list[e.Event] = []
    if lane.scene_turn != task.turn or lane.kernel_life not in ("", kernel.life):
        seen = await kernel.describe(task.request)
        seen = seen and _with_cells(seen, journal.host.masker)
        text = prompts.scene(seen, limits.result_characters(window)) if seen else ""
        if lane.kernel_life not in ("", kernel.life):
            events.append(e.Noted(lane.number, prompts.kernel_gone(_missing(lane, text))))
        if text and text != lane.scene:
            events.append(e.Noted(lane.number, text, "scene"))
    if events or (lane.kernel_life, lane.scene_turn) != (kernel.life, task.turn):
        journal.record(e.KernelSeen(lane.number, kernel.life), *events)


def _with_cells(seen: Scene, masker: Masker) -> Scene:
    lines = list(seen.cells)
    for number, cell in enumerate(seen.ran, 1):
        ending = cell.ending and f"\n→ {_brief(masker.mask(cell.ending), 300)}"
        lines.append(f"[{number}] {_brief(masker.mask(cell.source), 400)}{ending}")
    return replace(seen, cells=lines)


def _brief(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width // 2]} … {text[-width // 2 :]}"


def _missing(lane: Lane, scene: str) -> list[str]:
    """The variables that the model knew of and the new kernel lacks, the newest first."""
    present = variables_in(scene)
    return [name for name in reversed(lane.variables) if name not in present]
