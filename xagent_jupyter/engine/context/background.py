"""What a model is told before the request: the team's rules, and the notebook above its cell."""

from ..journal import Journal
from . import instructions


async def update(journal: Journal, window: int) -> None:
    """Call this at the start of a turn. It records what the task has not been told yet."""
    await instructions.update(journal, window)
