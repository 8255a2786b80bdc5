"""Finds what a prompt names. The prompt itself is never changed.

A mention is `@df`, `@df.price`, `@df."unit price"`, `@data/sales.csv` or `@"my data.csv"`. It means
something only if there is such a thing, so any other word after an `@` is just a word.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

MOST = 50
LONGEST = 300

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean put no space after a name.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_LETTER = rf"[^\W{_UNSPACED}]"  # Beside a name, this makes it part of a longer word.
_BARE = re.compile(rf"[\w./~-]{{0,{LONGEST}}}+")
# The card's `composer/mentions.ts` has the same rule for where a mention starts.
_START = rf"(?<!{_LETTER})(?<![@`/\\.+-])@({_BARE.pattern})"
_MENTION = re.compile(rf"""{_START}(?![\[@])(?=(?<=[@.])("[^"\n]+"|'[^'\n]+')|)""")
_UNFINISHED = re.compile(rf"""{_START}(?:(?<=[@.])("[^"\n]*|'[^'\n]*))?\Z""")
_CODE = re.compile(
    r"```(?s:.*?)```|`[^`\n]*`"
    r"|^[ \t]*@.*\n(?=(?:[ \t]*@.*\n){0,9}[ \t]*(?:(?:async )?def \w+\(|class \w+[(:]))",
    re.M,
)

Mention = list[str]  # These are the names that it could mean, the longest first.


def find(prompt: str) -> list[Mention]:
    """An address, a decorator, `@name[value]` and whatever is written as code are no mentions."""
    matches = _MENTION.finditer(_CODE.sub(" ", prompt)) if "@" in prompt else ()
    found = (list(_readings(*match.groups(""))) for match in matches)
    return list(islice(filter(None, found), MOST))


def _readings(bare: str, quoted: str) -> Iterator[str]:
    if quoted:
        yield bare + quoted[1:-1]
    for end in range(len(bare), 0, -1):
        is_edge = end == len(bare) or _IS_UNSPACED.search(bare, end - 1, end + 1)
        if is_edge and (name := bare[:end].rstrip(".-")):
            yield name


def unfinished(text: str) -> tuple[str, str] | None:
    """The mention that a text ends in: as it is typed, and without its `@` and its quote."""
    match = _UNFINISHED.search(text, max(len(text) - 2 * LONGEST, 0))
    return (match[0], match[1] + (match[2] or "")[1:]) if match else None


def written(name: str, owner: str = "") -> str | None:
    """How to mention a name, or the column of that name in `owner`. None if it cannot be done."""
    start = f"@{owner}." if owner else "@"
    if _BARE.fullmatch(name) and name == name.rstrip(".-"):
        return start + name if name else None
    quote = "'" if '"' in name else '"'
    if quote in name or "`" in name or not name.replace("\u3000", " ").isprintable():
        return None
    return f"{start}{quote}{name}{quote}"


def words_among(names: Iterable[str], text: str) -> set[str]:
    """The names that stand in a text as words, with an `@` or without."""
    words = set(re.findall(r"\w+", text))
    runs = " ".join(filter(_IS_UNSPACED.search, words))
    return {name for name in names if name in words or (name in runs and _stands_in(name, runs))}


def _stands_in(name: str, text: str) -> bool:
    before = "" if _IS_UNSPACED.match(name) else f"(?<!{_LETTER})"
    after = "" if _IS_UNSPACED.match(name[-1:]) else f"(?!{_LETTER})"
    return re.search(before + re.escape(name) + after, text) is not None
