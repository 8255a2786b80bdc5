"""What a call was seen to read and to change. These are logged and saved, so they are a format.

Their `summary` is for a person or a model to read. Nothing reads it back.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

ABSENT = "absent"  # This is the digest of something that does not exist.
FOLDER = "folder"  # This is the digest of a folder that stands where a file could.

# A file's name is relative to the notebook's folder if it is near it, and a `workspace` file's to
# the workspace. A `folder` stands for a listing of it, and a cell's name is its id.
Kind = Literal["variable", "file", "workspace", "folder", "cell", "instructions", "other"]
Key = tuple[Kind, str]
Gap = Literal[
    "secret",
    "large",
    "opaque",
    "unreadable",
    "unread",
    "output",
    "listing",
    "notebook",
    "connection",
    "network",
    "process",
    "native",
    "dynamic",
    "environment",
    "many",
    "cut_short",
    "tool",
    "guarded",
    "outside",
    "personal",
]
_GAPS: dict[Gap, str] = {
    "secret": "it holds a secret",
    "large": "it is too large",
    "opaque": "this kind of object cannot be looked into",
    "unreadable": "it cannot be read",
    "unread": "it was not read again",
    "output": "its present output cannot be seen",
    "listing": "it has other files now",
    "notebook": "it holds this run",
    "connection": "a database connection",
    "network": "the network",
    "process": "a child process",
    "native": "files that a function reads in native code",
    "dynamic": "variables that are looked up by a computed name",
    "environment": "environment variables",
    "many": "further files, of which there are too many",
    "cut_short": "a call that was cut short",
    "tool": "what it works on cannot be observed",
    "guarded": "it leads to a guarded file",
    "outside": "it was above this server's root",
    "personal": "it is its author's own",
}
# What lies behind these can be changed as well as read.
CHANGEABLE: set[Gap | None] = {
    *("large", "opaque", "dynamic"),
    *("connection", "network", "process", "cut_short"),
}
_NAMED = 6  # A summary names this many things of one kind.


class _Thing(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    name: str
    label: str = ""  # A person knows it by this, if not by its name.

    @property
    def key(self) -> Key:
        return self.kind, self.name

    @property
    def title(self) -> str:
        return self.label or f"`{self.name}`"


class Input(_Thing, frozen=True):
    """Something that a call read, with a fingerprint of the content that it had."""

    digest: str = ""  # This covers as much as could be checked. It is empty if nothing could.
    gap: Gap | None = None  # This says why the digest does not cover all of it.
    size: int | None = None
    unit: Literal["rows", "items"] = "rows"
    # These are short digests of a table's columns, a listing's entries or a cell's output.
    parts: dict[str, str] = {}
    value: str = ""  # Only a number or a truth value is given.
    maker: str = ""  # If the digest depends on a library's version, this names it.

    @classmethod
    def unchecked(cls, gap: Gap, name: str = "") -> "Input":
        return cls("other", name, gap=gap)

    @property
    def why(self) -> str:
        return _GAPS[self.gap or "unread"]

    @property
    def summary(self) -> str:
        """What was not checked, and why."""
        return f"{self.title} ({self.why})" if self.name else self.why


class Change(_Thing, frozen=True):
    """How something differs between two moments: around a call, or since a run."""

    before: str = ""  # This and `after` are digests, and empty where there is none.
    after: str = ""
    sizes: list[int] = []  # These are the old size and the new, if they differ.
    unit: Literal["rows", "items"] = "rows"
    added: list[str] = []  # These and the next ones name a table's columns, or a folder's entries.
    dropped: list[str] = []
    # This counts the values that differ in each column. It is 0 where they cannot be counted.
    values: dict[str, int] = {}
    missing: dict[str, int] = {}  # This counts those of them that have become missing.
    reindexed: bool = False
    numbers: list[str] = []  # For a number, these are its old value and its new.

    @classmethod
    def between(cls, then: Input, now: Input) -> "Change":
        """All that two fingerprints of one thing can tell."""
        change = cls(now.kind, now.name, now.label, then.digest, now.digest)
        if then.value and now.value:
            return replace(change, numbers=[then.value, now.value])
        if then.size is not None and now.size is not None and then.size != now.size:
            change = replace(change, sizes=[then.size, now.size], unit=now.unit)
        if not (then.parts and now.parts) or now.kind == "cell":
            return change
        shared = [] if change.sizes else [name for name in now.parts if name in then.parts]
        return replace(
            change,
            added=[name for name in now.parts if name not in then.parts],
            dropped=[name for name in then.parts if name not in now.parts],
            values={name: 0 for name in shared if then.parts[name] != now.parts[name]},
        )

    @property
    def summary(self) -> str:
        """The change as something that a call did."""
        if ABSENT in (self.before, self.after):
            return f"{self.title}: {'made' if self.before == ABSENT else 'removed'}"
        if self.before and self.before == self.after:
            return f"{self.title}: {'set' if self.kind == 'variable' else 'written'}, as it was"
        return f"{self.title}: {', '.join(self._details()) or 'changed'}"

    @property
    def news(self) -> str:
        """The change as something that has happened since a run."""
        if ABSENT in (self.before, self.after):
            return f"{self.title} is {'new' if self.before == ABSENT else 'missing'}"
        return self.summary if self._details() else f"{self.title} has changed"

    def _details(self) -> list[str]:
        details = [f"{self.sizes[0]:,} → {self.sizes[-1]:,} {self.unit}"] if self.sizes else []
        details += [" → ".join(self.numbers)] if self.numbers else []
        details += ["other row labels or order"] * self.reindexed
        for verb, names in ("gains", self.added), ("loses", self.dropped):
            details += [f"{verb} {listed(f'`{name}`' for name in names)}"] if names else []
        return details + ([listed(map(self._values_in, self.values))] if self.values else [])

    def _values_in(self, name: str) -> str:
        if self.kind == "folder":
            return f"`{name}` differs"
        count, missing = self.values[name], self.missing.get(name)
        text = f"{count:,} value{'s' * (count > 1)} in `{name}`" if count else f"values in `{name}`"
        return f"{text} ({missing:,} now missing)" if missing else text


def listed(things: Iterable[str], separator: str = ", ", most: int = _NAMED) -> str:
    things = list(things)
    more = [f"and {len(things) - most:,} more"] if len(things) > most else []
    return separator.join([*things[:most], *more])


def in_one_line(effects: list[Change]) -> str:
    """A call's effects. What it only made comes last, since that loses nothing."""
    made = [effect.title for effect in effects if effect.before == ABSENT]
    others = [effect.summary for effect in effects if effect.before != ABSENT]
    return "; ".join(
        filter(None, [listed(others, "; ", 12), f"made {listed(made, most=12)}" * bool(made)])
    )
