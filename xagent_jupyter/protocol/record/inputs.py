"""Compares what a recorded call read with what it reads now."""

import posixpath
from collections.abc import Mapping

from msgspec.structs import replace

from .. import instructions
from ..observed import ABSENT, Change, Input, Key

Own = Mapping[Key, set[str]]  # These are the digests that the run itself gives to what it changes.


def compare_inputs(
    recorded: list[Input], inputs: list[Input], own: Own, shows_listings: bool
) -> tuple[list[Change], list[Input]]:
    """Return what has changed, and what could not be checked.

    Code may use only a few of the files that it lists, so another listing is no change in itself,
    unless the call `shows_listings`.
    """
    changes, unchecked = list[Change](), list[Input]()
    now = {found.key: found for found in inputs}
    # A file can be named from another folder, and an old notebook's cells get new ids.
    alike = {_likeness(found) for found in inputs}
    relisted = False
    for then in recorded:
        found = now.pop(then.key, None)
        if then.kind == "cell" and not found and _likeness(then) not in alike:
            found = replace(then, digest=ABSENT)
        if then.gap:
            unchecked.append(then)
        if not found:
            is_there = then.gap or then.kind == "variable" or _likeness(then) in alike
            unchecked += [] if is_there else [replace(then, gap="unread")]
        elif not _are_comparable(then, found):
            unchecked += [] if then.gap or found.gap else [replace(then, gap="opaque")]
        elif then.kind == "folder":
            change = _in_listing(then, found, own)
            changes += [change] if change and shows_listings else []
            unchecked += [replace(then, gap="listing")] if change and not shows_listings else []
            relisted |= bool(change)
        elif found.digest != then.digest:
            is_own = found.digest in own.get(then.key, ())
            moved = found.digest == ABSENT and _likeness(then) in alike
            changes += [] if is_own or moved else [Change.between(then, found)]
        elif then.kind == "cell" and not then.parts.items() <= found.parts.items():
            if any(found.parts.get(part, digest) != digest for part, digest in then.parts.items()):
                changes.append(Change("cell", then.name, f"The output of {found.label.lower()}"))
            else:
                unchecked.append(replace(then, gap="output"))
    if relisted:
        new = (found for found in now.values() if found.kind == "file" and found.key not in own)
        changes += (Change("file", found.name, "", ABSENT, found.digest) for found in new)
    return changes, unchecked


def compare_given(
    recorded: list[Input], told: list[Input], own: Own
) -> tuple[list[Change], list[Input]]:
    """Do the same for what a run was told before its request."""
    others = [found for found in recorded if found.kind != "instructions"]
    changes, unchecked = compare_inputs(others, told, own, shows_listings=True)
    return [*instructions.changes(recorded, told), *changes], unchecked


def _likeness(found: Input) -> object:
    return found.kind, found.digest, "" if found.kind == "cell" else posixpath.basename(found.name)


def _are_comparable(then: Input, now: Input) -> bool:
    # Whether something is a secret, or too large, can differ for equal data.
    covers_the_same = then.gap == now.gap or {then.gap, now.gap} == {None, "opaque"}
    return bool(then.digest and now.digest) and (
        now.digest == ABSENT or (covers_the_same and then.maker == now.maker)
    )


def _in_listing(then: Input, now: Input, own: Own) -> Change | None:
    if then.digest == now.digest:
        return None
    inside = {
        posixpath.relpath(f"/{name}", f"/{then.name}") for kind, name in own if kind == "file"
    }
    inside |= {name.partition("/")[0] for name in inside}
    if any(found.size != len(found.parts) for found in (then, now)):  # It was too long to keep.
        return Change("folder", now.name)
    old, new = ({k: v for k, v in found.parts.items() if k not in inside} for found in (then, now))
    if old == new:
        return None
    return Change(
        "folder",
        now.name,
        "The notebook's folder" * (now.name == "."),
        added=[name for name in new if name not in old],
        dropped=[name for name in old if name not in new],
        values={name: 0 for name in new if old.get(name, new[name]) != new[name]},
    )
