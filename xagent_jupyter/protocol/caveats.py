"""What a reader has to know before they trust a run, in the words that every view of it uses."""

from collections.abc import Iterator

from . import instructions
from .observed import listed
from .task import Run


def out_of_date(run: Run) -> str:
    """Why the run's answer may no longer hold, or nothing."""
    sentences = []
    if why := listed(run.superseded.values(), "; "):
        sentences.append(
            f"The code was run again, and found: {why}. The answer is still the old one."
        )
    if why := listed((change.news for change in run.outdated), "; "):
        sentences.append(f"Changed since this run: {why}.")
    return "" if run.undone else " ".join(sentences)


def caveats(run: Run) -> Iterator[str]:
    if followed := instructions.in_one_line(run.given):
        yield f"Instructions: {followed}."
    if run.replayed and run.unrecorded and not run.recalled:
        yield "Its inputs were not recorded, so only its results were compared."
    if run.unchecked:
        yield f"Not checked: {listed(run.unchecked, '; ')}."
    if run.not_undone:
        yield f"Not undone: {listed(run.not_undone, '; ')}."
