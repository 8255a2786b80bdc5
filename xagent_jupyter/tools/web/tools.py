"""The tool that reads a web page. Its libraries are imported when it is first used."""

from typing import TYPE_CHECKING, cast
from uuid import uuid4
from weakref import WeakKeyDictionary

from ...protocol.events import Shown
from ...protocol.task import Task
from ..api import Action, Context, Family, ReviewAgain, Setup, Tool, ToolError, Use, headline

if TYPE_CHECKING:
    from .fetching import Leg


class FetchUrl(Use):
    """Read a web page as text."""

    not_undone = "The request has been sent, and cannot be taken back."
    # Only the model has read the page, so no recorded code needs it, and most pages keep changing.
    replayed = "never"
    judged_by = "inputs_alone"
    url: str

    async def action(self, context: Context) -> Action:
        from .addresses import parsed

        leg, first = self._leg(context), parsed(self.url)
        shown = [Shown(f"GET {first}")]
        if leg.redirects:  # The other server has chosen this address, and may have signed it.
            address = context.masker.mask(str(leg.url))
            shown = [Shown(f"GET {address}", label=f"Redirected from {first}")]
        title = headline(f"Fetch {str(first).partition('://')[2].partition('?')[0].rstrip('/')}")
        return Action(title, shown, cautions=leg.cautions(context.masker))

    async def run(self, context: Context) -> str:
        from .fetching import fetch

        result = await fetch(self._leg(context), context.masker)
        if isinstance(result, str):
            return result
        key = uuid4().hex
        _legs(context)[key] = result
        raise ReviewAgain(key)

    def as_cell(self) -> str:
        return f"# Here the agent read {' '.join(self.url.split())}"

    def _leg(self, context: Context) -> "Leg":
        from .addresses import parsed
        from .fetching import Leg

        if not context.target:
            return Leg(parsed(self.url))
        if context.target not in _legs(context):
            raise ToolError("The fetch was cut short while it waited for approval. Try it again.")
        return _legs(context)[context.target]


class Web(Family):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        # A redirect's address can hold a token, so it waits here and not in the log.
        self.legs: WeakKeyDictionary[Task, dict[str, Leg]] = WeakKeyDictionary()
        self._tools = [Tool.of(FetchUrl, self)]

    async def tools(self) -> list[Tool]:
        return self._tools


def _legs(context: Context) -> "dict[str, Leg]":
    return cast(Web, context.owner).legs.setdefault(context.task, {})
