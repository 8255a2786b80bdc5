"""A change to a text, as an approval shows it."""

import difflib
import re
from collections.abc import Callable

DIFF_LINES = 4000  # Past this, matching changed lines up could take minutes.
DIFF_CHARACTERS = 400_000
SAMPLE_LINES = 20  # A removed part that is over either limit is shown by this many lines.
_CONTEXT_LINES = 3
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def unified_diff(label: str, old: str, new: str) -> str:
    # Only the changed middle is split into lines, so a small edit to a large file is cheap.
    head, tail = _unchanged(old, new)
    removed, start = old[head : len(old) - tail], old.count("\n", 0, head)
    after = _LINE.findall(new[head : len(new) - tail])
    if len(removed) > DIFF_CHARACTERS or removed.count("\n") > DIFF_LINES:
        count = removed.count("\n") + (not removed.endswith("\n"))
        sample = _LINE.findall(removed[: DIFF_CHARACTERS // 100])[:SAMPLE_LINES]
        lines = [
            f"@@ -1,{count} +1,{len(after)} @@\n",
            *(f"-{line.rstrip()}\n" for line in sample),
            f"\\ These are the first of {count:,} lines that are replaced.\n",
            *(f"+{line}" for line in after),
        ]
    else:
        lines = list(difflib.unified_diff(_LINE.findall(removed), after))[2:]
    # Line ends show only when they are what changes.
    hide_returns = ("\r\n" in old) == ("\r\n" in new) or not old or not new
    shown = [f"--- {label}", f"+++ {label}"]
    for line in lines:
        if line.startswith("@@"):
            line = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + start), line)
        ending = "" if line.endswith("\n") else "\n\\ No newline at end of file"
        line = line.removesuffix("\r\n") if hide_returns else line
        shown.append(line.removesuffix("\n") + ending)
    return "\n".join(shown)


def _unchanged(old: str, new: str) -> tuple[int, int]:
    """How many characters at the start and at the end are left out: whole lines that both have."""
    same = _longest(lambda a, b: old[a:b] == new[a:b], min(len(old), len(new)))
    same = old.rfind("\n", 0, same) + 1
    ending = _longest(
        lambda a, b: old[len(old) - b : len(old) - a] == new[len(new) - b : len(new) - a],
        min(len(old), len(new)) - same,
    )
    head, end = same, len(old) - ending
    for _ in range(_CONTEXT_LINES):
        head = old.rfind("\n", 0, max(head - 1, 0)) + 1
    starts_line = all(text[: len(text) - ending][-1:] in ("", "\n") for text in (old, new))
    for _ in range(_CONTEXT_LINES + (not starts_line)):
        end = old.find("\n", end) + 1 or len(old)
    return head, len(old) - end


def _longest(agree: Callable[[int, int], bool], most: int) -> int:
    """How far two texts agree, given a test of the stretch between two distances."""
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if agree(low, middle) else (low, middle - 1)
    return low
