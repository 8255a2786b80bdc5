"""Parses HTML into a tree of bounded depth, in a thread that can be stopped."""

import threading
import warnings
from typing import Any

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning

_DEEPEST = 120  # The tree is walked by recursion, so deeper elements become siblings.
# HTML lets some end tags be left out. Each key ends the first elements, inside the second.
_CELL = {"td", "th"}, {"tr", "table"}
_ROWS = {"thead", "tbody", "tfoot", "caption", "tr", "td", "th"}, {"table"}
_TERM = {"dt", "dd"}, {"dl"}
_ENDS = {
    "li": ({"li"}, {"ul", "ol", "menu"}),
    "tr": ({"tr", "td", "th", "caption"}, {"table"}),
    "body": ({"head"}, {"html"}),
    **dict.fromkeys(["td", "th"], _CELL),
    **dict.fromkeys(["thead", "tbody", "tfoot"], _ROWS),
    **dict.fromkeys(["dt", "dd"], _TERM),
}

# Beautiful Soup has advice for programmers whose text looks like XML or like a file's name.
warnings.filterwarnings("ignore", category=UnusualUsageWarning, module=__name__)


class Stopped(Exception):
    """Nobody waits for the page any more."""


def parse(html: str, stop: threading.Event) -> BeautifulSoup:
    # The parser rejects a whole page for one marked section of a kind that it does not know.
    return _Soup(html.replace("<![", "<! ["), stop)


class _Soup(BeautifulSoup):
    def __init__(self, html: str, stop: threading.Event) -> None:
        self._stop = stop
        super().__init__(html, "html.parser")

    def handle_starttag(self, name: str, *arguments: Any, **options: Any) -> Tag | None:
        self._check()
        self.endData()
        depth = min(self._depth_for(name), _DEEPEST)
        while len(self.tagStack) > depth:
            self.popTag()
        return super().handle_starttag(name, *arguments, **options)

    def handle_data(self, data: str) -> None:
        self._check()
        super().handle_data(data)

    def _depth_for(self, name: str) -> int:
        """How many of the open elements stay open when this one starts."""
        depth = len(self.tagStack)
        if name == "p" and self.tagStack[-1].name == "p":
            return depth - 1
        if name in _ENDS:
            ended, inside = _ENDS[name]
            for place in reversed(range(depth)):
                if self.tagStack[place].name in inside:
                    break
                if self.tagStack[place].name in ended:
                    depth = place
        return depth

    def _check(self) -> None:
        if self._stop.is_set():
            raise Stopped
