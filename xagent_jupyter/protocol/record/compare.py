"""When two results, from two runs, are the same result."""

import re
from collections.abc import Iterable
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from ..kernel.state import Variable
from ..outputs import Image, Output, Plain, as_text
from ..secrets import MASK
from . import format1
from .folders import swapped

_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,16}\b")
# A duration is a timing only on a line that says so. Anywhere else it may be the data.
_TIMING = re.compile(
    r"wall time|cpu times|per loop|elapsed|\btook\b|it/s|s/it"
    r"|(?:finished|done|completed|passed|ran) in\b|(?:run|execution|fit|training) ?time"
)
_DURATION = re.compile(
    r"(?:\d+(?:d|h|min) (?=\d))*"  # This matches the "1h 2min " of "1h 2min 3s".
    r"\d[\d.,]*(?:e[-+]?\d+)? ?"
    r"(?:it/s|s/it|[nuµμm]?s|secs?|(?:milli)?seconds?|min(?:utes?)?|loops?)\b"
    r"|\d+:\d\d(?::\d\d)?(?:\.\d+)?|(?<=[:=] )\d+\.\d+(?:e-?\d+)?$"
)
_GAP = re.compile(r"\n\[… [\d,]+ lines \([\d,]+ characters\) left out …\]\n")
_NOTEBOOK_SIZE = re.compile(r"(?<=\.ipynb) \d+$", re.M)  # A notebook's size changes with each save.


def comparable(outputs: Iterable[Output], folder: str, workspace: str) -> str:
    """The result without what differs from run to run: addresses, timings, warnings and places."""
    text = as_text(o for o in outputs if not (isinstance(o, Plain) and o.style == "stderr"))
    text = swapped(text, {workspace: "<workspace>", folder: "<folder>"})
    text = _NOTEBOOK_SIZE.sub("", _ADDRESS.sub("0x…", text))
    return "\n".join(map(_without_timings, text.split("\n")))


def _without_timings(line: str) -> str:
    line = line.rpartition("\r")[2]  # Drop what a progress bar has overwritten.
    return _DURATION.sub("…", line) if len(line) < 500 and _TIMING.search(line.lower()) else line


def digest(outputs: Iterable[Output], folder: str, workspace: str) -> str:
    return _digest(comparable(outputs, folder, workspace))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def same_but_for_masks(recorded: str, whole_digest: str, text: str) -> bool:
    """Whether a result has the recorded digest once its lines are masked as the record's are.

    Both texts are `comparable`. The recorded one may have only its head and its tail.
    """
    if _digest(text) == whole_digest:
        return True  # The record has been masked further since its digest was made.
    lines, parts = text.split("\n"), _GAP.split(recorded)
    head, tail = parts[0].split("\n"), parts[-1].split("\n") if len(parts) > 1 else []
    for place, line in (*enumerate(head), *enumerate(tail, len(lines) - len(tail))):
        if 0 <= place < len(lines) and _alike(line, lines[place]):
            lines[place] = line
    text = "\n".join(lines)
    return _digest(text) == whole_digest or (MASK in recorded and not tail and text == recorded)


def _alike(recorded: str, line: str) -> bool:
    """Whether lines are equal but for masks. A recorded mask matches one word, not any text."""
    return recorded == line or _fits(recorded, line, but=" ") or _fits(line, recorded, but=MASK)


def _fits(masked: str, line: str, but: str) -> bool:
    """Whether a line is the masked one, with text that lacks `but` in place of each mask."""
    first, *others = masked.split(MASK)
    if not (others and line.startswith(first)):
        return False
    at = len(first)
    for left, part in zip(reversed(range(len(others))), others, strict=True):
        after = at + (len(MASK) if line.startswith(MASK, at) else 1)
        end = line.find(part, after) if left else len(line) - len(part)
        value = line[at:end]
        if end < after or not line.startswith(part, end) or (value != MASK and but in value):
            return False
        at = end + len(part)
    return True


def same_plots(one: Iterable[Output], other: Iterable[Output]) -> bool:
    """Pixels are compared only between plots from one version of the library that drew them."""
    looks = [
        [o.look.rpartition(" ") for o in some if isinstance(o, Image)] for some in (one, other)
    ]
    return all(a[0] != b[0] or a[2] == b[2] for a, b in zip(*looks, strict=False))


def same_variable(recorded: Variable, now: Variable) -> bool:
    """Whether a variable is unchanged. Content counts if both have it, as only a few tables do."""
    if recorded.kind == "worded":
        old, new, plain = recorded.summary, now.summary, format1.without_content
        return _alike(old, new) or _alike(old, plain(new)) or _alike(plain(old), new)
    both = all(any(column.content for column in one.columns) for one in (recorded, now))

    def facts(variable: Variable) -> str:
        columns = [c if both else replace(c, content=None) for c in variable.columns]
        return msgspec.json.encode(replace(variable, columns=columns)).decode()

    return _alike(facts(recorded), facts(now))
