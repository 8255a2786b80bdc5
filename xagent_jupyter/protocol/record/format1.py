"""Reads what the first release logged and saved only as English.

This is the one place that parses our own wording. It is the wording of that release, which can no
longer change.
"""

import re

from ..kernel.state import KernelState, Variable
from .loose import without_timings

_CONTENT = re.compile(r"""(?:: ['"]|, \w+ missing|, numbers as text)[^()]*\)""")


def kernel_state(note: str) -> KernelState:
    lines = re.findall(r"^- (\w+): (.*)$", note.partition("\n\n")[0], re.M)
    return KernelState(variables(dict(lines)))


def variables(summaries: dict[str, str]) -> list[Variable]:
    return [Variable(name, summary, "worded") for name, summary in summaries.items()]


def without_content(summary: str) -> str:
    return _CONTENT.sub(")", summary)


def digested(text: str) -> str:
    """What that release took a digest of. `text` has no warnings, addresses or places."""
    text = re.sub(r"(?m)(?<=\.ipynb) \d+$", "", text)  # A notebook's size changes with each save.
    return "\n".join(map(without_timings, text.split("\n")))


def left_out(printed: str, warned: str) -> list[str]:
    """The lines of a result in which that release's digest would miss a changed figure."""
    lines = (line.rpartition("\r")[2] for line in printed.split("\n"))
    return [*(line for line in lines if without_timings(line) != line), *warned.splitlines()]


def failed_line(traceback: str) -> int:
    place = re.search(r"^  line (\d{1,9}), in <module>", traceback, re.M)
    return int(place[1]) if place else 0
