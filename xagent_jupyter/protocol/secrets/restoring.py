"""Puts the real values back where an edit of a masked text still has their masks."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import Refusal
from .masker import Masker, joined, masked
from .values import MASK

# While a text is edited, each secret is this one character, which no decoded text holds. So
# nothing can match a part of a secret, or of its mask.
HOLE = "\udc00"
_MOST_RIVALS = 200
_LABEL = re.compile(r"\W*[\w-]*")  # It is matched backwards, from a hole.
_OPENING = re.compile(rf"""(["']?){HOLE}""")
_TAIL = re.compile(rf"{HOLE}([^\w{HOLE}]*+[^\r\n{HOLE}]*+)")
_HEADING = re.compile(r"\n\[|[:{] ?\Z")

_UNCLEAR = (
    f"{MASK} stands for a secret that you cannot see, and it is not clear which one is meant "
    "here. A mask can only stay where it is, after its own name. Change just the text around it, "
    "or have your code read the real value."
)
_REQUOTED = "Other quotes would change the value of a masked secret. Keep its quotes as they are."
_EXPOSED = (
    "This change would leave a masked secret where it is no longer known for one. Keep the name "
    "and the marks around it as they are."
)


@dataclass(frozen=True)
class Hidden:
    """A text with a hole for each of its secrets."""

    text: str
    secrets: list[str]

    @classmethod
    def of(cls, masker: Masker, text: str, spares: Callable[[str], bool] | None = None) -> "Hidden":
        literal = [match.span() for match in re.finditer(re.escape(MASK), text)]
        found = [s for s in masker.find(text) if not (spares and spares(text[slice(*s)]))]
        spans = joined([*found, *literal])
        return cls(masked(text, spans, HOLE), [text[start:end] for start, end in spans])

    @property
    def shown(self) -> str:
        return self.text.replace(HOLE, MASK)

    def changed(self, start: int, end: int, new: str) -> "Hidden":
        """A copy with a part replaced. Each hole in `new` must be one of that part's secrets."""
        text = self.text
        first, last = text.count(HOLE, 0, start), text.count(HOLE, 0, end)
        kept = []
        if HOLE in new:
            lead = text[max(text.rfind("\n", 0, start), text.rfind(HOLE, 0, start)) + 1 : start]
            kept = _matched(lead + text[start:end], self.secrets[first:last], lead + new)
            quoted = _quotings(lead + text[start:end], self.secrets[first:last])
            if not _quotings(lead + new, kept) <= quoted:
                raise Refusal(_REQUOTED)
        secrets = [*self.secrets[:first], *kept, *self.secrets[last:]]
        return Hidden(text[:start] + new + text[end:], secrets)

    def filled(self, masker: Masker) -> str:
        """The real text. Raises if reading it again would show one of the secrets."""
        first, *others = self.text.split(HOLE)
        pieces, wanted, at = [first], [], len(first)
        for secret, after in zip(self.secrets, others, strict=True):
            pieces += secret, after
            wanted += [(at, at + len(secret))] if secret != MASK else []
            at += len(secret) + len(after)
        text = "".join(pieces)
        if wanted and joined([*(found := masker.find(text)), *wanted]) != found:
            raise Refusal(_EXPOSED)
        return text


def restored(masker: Masker, old: str, new: str) -> str:
    """`new`, with each mask replaced by the secret of `old` that it stands for.

    Raises `Refusal` if that is not clear, or if the secret would not be masked where it now stands.
    """
    if MASK not in new:
        return new
    hidden = Hidden.of(masker, old)
    return hidden.changed(0, len(hidden.text), new.replace(MASK, HOLE)).filled(masker)


def _matched(old: str, secrets: list[str], new: str) -> list[str]:
    """The secret for each hole in `new`, told by the name before it, then by the lines above.

    The words after a hole must not come from another hole, as when a table's row is deleted.
    """
    before, after = old.split(HOLE)[:-1], new.split(HOLE)[:-1]
    if list(map(str.split, before)) == list(map(str.split, after)):
        return secrets
    labelled = defaultdict(list)
    for number, lead in enumerate(before):
        labelled[_label(lead)].append(number)
    lines, labels = list(map(_lines, before)), set(map(_label, after))
    old_tails, new_tails = _tails(old), _tails(new)
    owners = dict(zip(zip(map(_label, before), old_tails, strict=True), secrets, strict=True))
    copies = Counter(new_tails)
    taken: set[int] = set()
    result, last = [], -1
    for place, lead in enumerate(after):
        # A name that is new can only be a renaming, if every other mask is in its place.
        renamed = len(before) == len(after) and _label(before[place]) not in labels
        rivals = labelled.get(_label(lead)) or [place] * renamed
        if last + 1 in rivals[:_MOST_RIVALS] and before[last + 1].split() == lead.split():
            rivals = [last + 1]
        if not 0 < len(rivals) <= _MOST_RIVALS:
            raise Refusal(_UNCLEAR)
        if len({secrets[n] for n in rivals}) > 1:
            own = _lines(lead)
            best = max(len(own & lines[n]) for n in rivals)
            rivals = [n for n in rivals if len(own & lines[n]) == best]
            if len({secrets[n] for n in rivals}) > 1 or all(n in taken for n in rivals):
                raise Refusal(_UNCLEAR)
        last = next((n for n in rivals if n not in taken), rivals[0])
        tail = new_tails[place]
        owner = owners.get((_label(lead), tail), secrets[last])
        if tail and tail != old_tails[last] and copies[tail] == 1 and owner != secrets[last]:
            raise Refusal(_UNCLEAR)
        taken.add(last)
        result.append(secrets[last])
    return result


def _quotings(text: str, secrets: list[str]) -> set[tuple[str, str]]:
    """Each secret that other quotes would read differently, with the quote that opens it."""
    pairs = zip(_OPENING.findall(text), secrets, strict=True)
    return {(quote, secret) for quote, secret in pairs if set(secret) & set("\"'\\")}


def _label(lead: str) -> str:
    found = _LABEL.match(lead[:-200:-1].partition("\n")[0])
    return re.sub(r"\W", "", found[0]) if found else ""


def _tails(text: str) -> list[str]:
    """The words after each hole, to the end of their line, unless they begin a new section."""
    tails = ("" if _HEADING.search(tail) else tail for tail in _TAIL.findall(text))
    return [" ".join(re.findall(r"\w+", tail)) for tail in tails]


def _lines(lead: str) -> set[str]:
    return set(map(str.strip, lead.splitlines())) - {""}
