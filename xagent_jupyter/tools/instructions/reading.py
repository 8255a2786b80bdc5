"""Reads the files that reach the model with no approval, and nothing else in their place."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...disk.fingerprints import of_file, short
from ...protocol import limits
from ...protocol.observed import ABSENT, Gap, Input
from ...protocol.secrets import Masker
from ..files.decoding import text_of
from ..places import Places

MASKED = "masked"  # This is the `maker` of a digest that was taken with the secrets masked.


@dataclass(frozen=True)
class Text:
    source: Input  # If the file was not read, this has no digest, and its gap says why.
    text: str = ""  # This is masked.


class NotRead(Exception):
    def __init__(self, gap: Gap) -> None:
        self.gap = gap


def folders(places: Places) -> list[Path]:
    """The notebook's folder, and those above it up to the server's root."""
    above = [folder for folder in places.folder.parents if folder.is_relative_to(places.root)]
    return [places.folder, *above]


def spelt(folder: Path, *stems: str) -> Path | None:
    """The first of these Markdown files that is in a folder, in any usual letter case."""
    for stem in stems:
        for name in f"{stem}.md", f"{stem.lower()}.md", f"{stem.title()}.md", f"{stem}.MD":
            if os.path.lexists(folder / name):
                return folder / name
    return None


def resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises if links lead in a circle.


def permitted(path: Path, base: Path, places: Places) -> Path:
    """Where a path leads. `base` may be hidden or outside the root, but all other guards hold."""
    real = resolved(path)
    with suppress(OSError):  # It can lead into a folder that may not be entered.
        if not (replace(places, root=base).is_guarded(real) and places.is_guarded(real)):
            return real
    raise NotRead("guarded")


def decoded(path: Path) -> str:
    """A file's text, with no byte order mark, and with every line end as a newline."""
    try:
        if not path.is_file():  # Reading a pipe might never end.
            raise NotRead("unreadable")
        if path.stat().st_size > limits.INSTRUCTIONS_BYTES:
            raise NotRead("large")
        text = text_of(path.read_bytes())
    except OSError:
        text = None
    if text is None:
        raise NotRead("unreadable")
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).strip()


def read(path: Path, base: Path, name: str, places: Places, masker: Masker) -> Text:
    """`name` is what the model and the record call the file."""
    if not os.path.lexists(path):
        return Text(Input("instructions", name, digest=ABSENT))
    try:
        real = permitted(path, base, places)
        text = masker.mask(decoded(real))
    except NotRead as refusal:
        return Text(Input("instructions", name, gap=refusal.gap))
    # This is the digest that a call's effects have, so that a replay knows a cell's own work.
    if digest := of_file(real, masker).digest:
        return Text(Input("instructions", name, digest=digest), text)
    return Text(Input("instructions", name, digest=short(text), maker=MASKED), text)
