"""Finds skills in the Agent Skills format: folders that hold a `SKILL.md`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from ...disk.fingerprints import of_file
from ...protocol import limits
from ...protocol.observed import Input, listed
from ...protocol.secrets import Masker
from ..places import Places
from . import front_matter, reading

FOLDERS = ".agents/skills", ".claude/skills"
HOME = "~/"
NAME = re.compile(r"\w(?:[\w-]{0,62}\w)?")  # This is laxer than the format, as real skills are.
_BUNDLED = 50  # The model is told the names of this many of a skill's files.


@dataclass(frozen=True)
class Skill:
    name: str
    description: str  # This is not masked.
    listed: bool  # If this is False, the model hears of the skill only when the user names it.
    place: str  # This is its folder, from the notebook's or from `HOME`.
    folder: Path
    main: str  # This is `SKILL.md`, as it is spelt there.

    def read(self, file: str, places: Places, masker: Masker) -> reading.Text:
        name, path = f"{self.place}/{file}", self.folder / file
        found = read_bundled(path, self.folder, name, places, masker)
        label = "The skill" if file == self.main else f"`{file}` of the skill"
        return reading.Text(replace(found.source, label=f"{label} `{self.name}`"), found.text)

    def heading(self) -> str:
        """What the model needs to know to use the skill's other files."""
        files = listed(islice(self._files(), 10 * _BUNDLED), most=_BUNDLED)
        heading = f"The skill `{self.name}` is in {self.place}, where its paths start."
        return f"{heading} Its other files: {files}" if files else heading

    def _files(self) -> Iterator[str]:
        for folder, inner, names in os.walk(self.folder):
            inner[:] = sorted(n for n in inner if n[0] not in "._" and n != "node_modules")
            paths = (Path(folder, name).relative_to(self.folder) for name in sorted(names))
            yield from (p.as_posix() for p in paths if p.name[0] != "." and str(p) != self.main)


def read_bundled(
    path: Path, folder: Path, name: str, places: Places, masker: Masker
) -> reading.Text:
    """A skill's file is an input even if it is not text, such as an image."""
    found = reading.read(path, folder, name, places, masker)
    if found.source.gap in ("unreadable", "large"):
        seen = of_file(reading.resolved(path), masker)
        return reading.Text(Input("instructions", name, digest=seen.digest, gap=seen.gap))
    return found


def home() -> Path:
    # `Path.home` raises for a user who has none, as in some containers.
    return reading.resolved(Path(os.path.expanduser("~")))  # noqa: PTH111


def find(places: Places) -> dict[str, Skill]:
    """The skills by name, the nearest first. Of two with one name, the nearer one counts."""
    own = home()
    above = enumerate(reading.folders(places))
    bases = {"../" * up: folder for up, folder in above if folder != own} | {HOME: own}
    shelves = {start + name: base / name for start, base in bases.items() for name in FOLDERS}
    found: dict[str, Skill] = {}
    for place, shelf in shelves.items():
        for name in _names_in(shelf):
            folder = reading.resolved(shelf / name)
            # A project can come from anyone, so its links must not open a guarded folder.
            is_open = place.startswith(HOME) or folder.parent in shelves.values()
            with suppress(reading.NotRead, OSError):
                if (is_open or not places.is_guarded(folder)) and len(found) < limits.SKILLS:
                    skill = _skill(folder, f"{place}/{name}", places)
                    found.setdefault(skill.name, skill)
    return found


def _names_in(shelf: Path) -> list[str]:
    try:
        names = sorted(entry.name for entry in shelf.iterdir())
    except OSError:
        return []
    return [name for name in names if name[0] != "." and name.isprintable()]


def _skill(folder: Path, place: str, places: Places) -> Skill:
    if not (main := reading.spelt(folder, "SKILL")):
        raise reading.NotRead("unreadable")
    path = reading.permitted(main, folder, places) if main.is_symlink() else main
    status = path.stat()
    version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    name, description, is_listed = _head(path, version)
    name = name or re.sub(r"\W+", "-", place.rpartition("/")[2]).strip("-")[:64]
    if not (name and description):
        raise reading.NotRead("unreadable")
    return Skill(name, description, is_listed, place, folder, main.name)


@lru_cache(2 * limits.SKILLS)
def _head(path: Path, version: object) -> tuple[str, str, bool]:
    fields, body = front_matter.split(reading.decoded(path))
    name = fields.get("name", "")
    # Other agents let a skill go without a description, and take its first line.
    description = fields.get("description") or body.strip().partition("\n")[0].lstrip("# ")
    if len(description) > limits.DESCRIPTION_CHARACTERS:
        # The cut is between words, since half of a secret could not be masked.
        description = description[: limits.DESCRIPTION_CHARACTERS].rpartition(" ")[0] + "…"
    is_listed = fields.get("disable-model-invocation", "").lower() != "true"
    # YAML's escapes can give a lone surrogate, which JSON cannot carry.
    return (
        name * bool(NAME.fullmatch(name)),
        description.encode(errors="replace").decode(),
        is_listed,
    )
