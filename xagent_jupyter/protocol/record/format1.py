"""Reads what the first release logged and saved only as English.

This is the one place that parses our own wording. It is the wording of that release, which can no
longer change.
"""

import re

from ..kernel.state import KernelState, Variable

_CONTENT = re.compile(r"""(?:: ['"]|, \w+ missing|, numbers as text)[^()]*\)""")


def kernel_state(note: str) -> KernelState:
    lines = re.findall(r"^- (\w+): (.*)$", note.partition("\n\n")[0], re.M)
    return KernelState(variables(dict(lines)))


def variables(summaries: dict[str, str]) -> list[Variable]:
    return [Variable(name, summary, "worded") for name, summary in summaries.items()]


def without_content(summary: str) -> str:
    return _CONTENT.sub(")", summary)


def failed_line(traceback: str) -> int:
    place = re.search(r"^  line (\d{1,9}), in <module>", traceback, re.M)
    return int(place[1]) if place else 0
