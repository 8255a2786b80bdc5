"""The instructions that a run went by, as its inputs: `AGENTS.md`, the user's own text and skills.

A file's name starts at the notebook's folder, or at `~`. One that was not read has no digest, and
one that was shortened has the `size` that the model got.
"""

from collections.abc import Iterable

from .observed import ABSENT, Change, Input, listed

PERSONAL = Input("instructions", "~", "The text in Settings")


def searched(folders: int) -> Input:
    """This says how far up a run looked, so that a replay can tell a new file from a wider root."""
    return Input("instructions", "", size=folders, unit="items")


def reach(inputs: list[Input]) -> int:
    """How many folders were searched. It is 0 for a run from before instructions were read."""
    return next((found.size or 0 for found in inputs if found.key == searched(0).key), 0)


def only_instructions(inputs: Iterable[Input]) -> list[Input]:
    return [found for found in inputs if found.kind == "instructions"]


def changes(recorded: list[Input], now: list[Input]) -> list[Change]:
    """`now` has each recorded input as it is now, and any that is new."""
    before = {found.name: found.digest for found in only_instructions(recorded)}
    return [
        Change(found.kind, found.name, found.label, before.get(found.name, ABSENT), found.digest)
        for found in only_instructions(now)
        if found.digest != before.get(found.name, ABSENT)
    ]


def in_one_line(inputs: list[Input]) -> str:
    return listed((_worded(found) for found in only_instructions(inputs) if found.name), most=12)


def _worded(found: Input) -> str:
    title = found.title[0].lower() + found.title[1:]
    if found.gap:
        return f"{title} (not {'checked' if found.digest else 'read'}: {found.why})"
    return title if found.size is None else f"{title} (shortened to {found.size:,} characters)"
