"""When two results, from two runs, are the same result."""

import re
from collections.abc import Collection, Iterable
from datetime import date
from hashlib import sha256
from math import ceil, isqrt
from zlib import crc32

import msgspec
from msgspec.structs import replace

from ..kernel.state import Variable
from ..outputs import Image, Output, Plain, as_text
from ..secrets import MASK
from . import format1, loose
from .folders import swapped

_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,16}\b")
_WARNED_AT = re.compile(r"^\S.*?:\d+: (?=\w*Warning: )", re.M)
_GAP = re.compile(r"\n\[… [\d,]+ lines \([\d,]+ characters\) left out …\]\n")
_GRID_LINES, _GRID_SIDE = 10, 64


def comparable(outputs: Iterable[Output], folder: str, workspace: str) -> str:
    """The result without addresses and places, which say nothing of the data.

    Warnings come last, since two streams are interleaved by chance.
    """
    printed, warned = apart(outputs)
    text = as_text(printed)
    if warned:
        text += "\n" * bool(text) + _WARNED_AT.sub("", as_text(warned))
    return _ADDRESS.sub("0x…", swapped(text, {workspace: "<workspace>", folder: "<folder>"}))


def apart(outputs: Iterable[Output]) -> tuple[list[Output], list[Output]]:
    """The outputs that are not on standard error, and those that are."""
    both: tuple[list[Output], list[Output]] = [], []
    for output in outputs:
        both[isinstance(output, Plain) and output.style == "stderr"].append(output)
    return both


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def loose_digest(
    outputs: Iterable[Output],
    folder: str,
    workspace: str,
    timings: Iterable[float] = (),
    own: Collection[str] = (),
) -> str:
    text = comparable(apart(outputs)[0], folder, workspace)
    return digest(loose.wiped(text, date.today(), timings, own))


def grid(text: str) -> str:
    """Checksums by which a change can be placed in a text that the record has only the ends of.

    The lines are laid out in a square, and each row and each column of it gets a checksum.
    """
    lines = text.split("\n")
    return f"{len(lines)} {' '.join(_sums(lines, len(lines)))}" if len(lines) > _GRID_LINES else ""


def differing_lines(recorded_grid: str, text: str) -> list[int]:
    """The indexes of the lines among which the first change lies."""
    count, _, rest = recorded_grid.partition(" ")
    if not (count.isdecimal() and len(count) < 9 and (old := rest.split(" "))[1:]):
        return []
    lines = text.split("\n")
    side, length = _shape(int(count))
    rows, columns = (
        [at for at in range(side) if then[4 * at : 4 * at + 4] != now[4 * at : 4 * at + 4]]
        for then, now in zip(old, _sums(lines, int(count)), strict=False)
    )
    row = range(rows[0] * length, min((rows[0] + 1) * length, len(lines))) if rows else ()
    return [index for index in row if index % side in columns]


def _shape(count: int) -> tuple[int, int]:
    side = min(isqrt(count) + 1, _GRID_SIDE)
    return side, ceil(count / side)


def _sums(lines: list[str], count: int) -> tuple[str, str]:
    def checksum(some: list[str]) -> str:
        return f"{crc32(chr(10).join(some).encode()) & 0xFFFF:04x}"

    side, length = _shape(count)
    rows = (checksum(lines[at * length : (at + 1) * length]) for at in range(side))
    return "".join(rows), "".join(checksum(lines[at::side]) for at in range(side))


def same_but_for_masks(recorded: str, whole_digest: str, text: str) -> bool:
    """Whether a result has the recorded digest once its lines are masked as the record's are.

    Both texts are `comparable`. The recorded one may have only its head and its tail.
    """
    if digest(text) == whole_digest:
        return True  # The record has been masked further since its digest was made.
    lines, parts = text.split("\n"), _GAP.split(recorded)
    head, tail = parts[0].split("\n"), parts[-1].split("\n") if len(parts) > 1 else []
    for place, line in (*enumerate(head), *enumerate(tail, len(lines) - len(tail))):
        if 0 <= place < len(lines) and _alike(line, lines[place]):
            lines[place] = line
    text = "\n".join(lines)
    return digest(text) == whole_digest or (MASK in recorded and not tail and text == recorded)


def same_lines(recorded: list[str], lines: list[str]) -> bool:
    return len(recorded) == len(lines) and all(map(_alike, recorded, lines))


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
    """Whether a variable is unchanged, in all that both descriptions tell of it.

    How much one tells depends on the release, the model's context and the other variables.
    """
    if recorded.kind == "worded":
        old, new, plain = recorded.summary, now.plain.summary, format1.without_content
        return _alike(old, new) or _alike(old, plain(new)) or _alike(plain(old), new)
    if recorded.by_schema != now.by_schema:
        return recorded.type == now.type
    return _alike(_facts(recorded, now), _facts(now, recorded))


def _facts(variable: Variable, other: Variable) -> str:
    """What a description tells, without what the other one is silent on."""
    columns = [
        column if twin.content else replace(column, content=None)
        for column, twin in zip(variable.columns, other.columns, strict=False)
    ]
    value = variable.value if other.value else ""
    pointed = variable.pointed if other.pointed else []
    told = replace(variable, columns=columns, value=value, in_full=False, pointed=pointed)
    return msgspec.json.encode(told).decode()
