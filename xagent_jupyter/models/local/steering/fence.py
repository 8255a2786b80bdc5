"""Splits a streamed reply into its prose and its first block of Python."""

import re

OPEN = "```python\n"
CLOSE = "\n```"
# These match a whole fence line, and the start of a line that may yet become one.
_FENCE = re.compile(r"^```(?P<language>[^`\n]*)\n", re.MULTILINE)
_UNDECIDED = re.compile(r"^(`{1,2}|```[^`\n]*)\Z", re.MULTILINE)
_PYTHON = {"python", "python3", "py", "ipython"}


class FenceParser:
    """However a reply is cut into chunks, the same prose and code come out.

    What follows the code is dropped: the model has not seen a result yet, so it is invented.
    """

    def __init__(self) -> None:
        self.prose = self.code = ""
        self.closed = False
        self._reply = ""

    def feed(self, chunk: str, *, last: bool = False) -> tuple[str, str]:
        """Return the prose and the code that this chunk settled."""
        self._reply += chunk
        prose, code = self._split(last)
        news = prose[len(self.prose) :], code[len(self.code) :]
        self.prose, self.code = prose, code
        return news

    def _split(self, last: bool) -> tuple[str, str]:
        reply = self._reply.lstrip()
        # Hold back a line that may become a fence, and (by stripping) the space before it.
        settled = reply if last else _UNDECIDED.sub("", reply)
        for fence in _FENCE.finditer(reply):
            if fence["language"].strip().lower() in _PYTHON:
                start = fence.end() - 1
                self.closed = CLOSE in reply[start:]
                code = settled[start:].partition(CLOSE)[0]
                return reply[: fence.start()].rstrip(), code.lstrip("\n").rstrip()
        return settled.rstrip(), ""
