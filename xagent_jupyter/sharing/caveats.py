"""What a reader has to know before they trust a run. The card's `caveats.tsx` says the same."""

from collections.abc import Iterator

from ..protocol.observed import listed
from ..protocol.view import Json


def caveats(run: Json) -> Iterator[str]:
    if run["superseded"]:
        why = listed(run["superseded"], "; ")
        yield f"This answer is out of date. Its code was run again, and found: {why}."
    if run["outdated"] and not run["undone"]:
        yield f"Out of date since it ran: {listed(run['outdated'], '; ')}."
    if run["replayed"] and run["unrecorded"] and not run["recalled"]:
        yield "Its inputs were not recorded, so only its results were compared."
    if run["unchecked"] and not run["recalled"]:
        yield f"Not checked: {listed(run['unchecked'], '; ')}."
    if run["not_undone"]:
        yield f"Not undone: {listed(run['not_undone'])}."
