"""What a model is told before the request: the team's rules, and the notebook above its cell."""

from ...protocol.events import MAIN
from ..journal import Journal
from . import instructions, notebook


async def update(journal: Journal, window: int) -> None:
    """Call this at the start of a turn. It records what the task has not been told yet."""
    await instructions.update(journal, window)
    task, host = journal.task, journal.host
    book, state = await host.notebook(task, frozenset()), host.kernel(task, MAIN).state
    ran = state.cells if state else []
    # A model that takes a replay over is told of the notebook then, to the size of its context.
    journal.record(*notebook.told(task, book, ran, 0 if task.replay else window, host.masker.mask))
