"""A change to a text, as an approval shows it."""

import difflib
import os
import re

DIFF_LINES = 4000  # Past this, matching changed lines up could take minutes.


def unified_diff(label: str, old: str, new: str) -> str:
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    # Only the changed middle is compared, so a small edit to a large file is quick.
    same = _shared(before, after)
    tail = _shared(before[same:][::-1], after[same:][::-1])
    start, keep = max(same - 3, 0), max(tail - 3, 0)
    before, after = before[start : len(before) - keep], after[start : len(after) - keep]
    if len(before) > DIFF_LINES and len(after) > DIFF_LINES:
        lines = [f"@@ -1,{len(before)} +1,{len(after)} @@\n"]
        lines += [*(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    else:
        lines = list(difflib.unified_diff(before, after))[2:]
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


def _shared(one: list[str], other: list[str]) -> int:
    """How many lines both begin with."""
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (these are not paths)
