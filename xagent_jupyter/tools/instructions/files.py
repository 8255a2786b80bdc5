"""Finds the `AGENTS.md` files that are in force for a notebook."""

from pathlib import Path

from ...protocol.secrets import Masker
from ..places import Places
from . import reading

STEMS = "AGENTS", "CLAUDE"  # The second counts only in a folder that lacks the first.


def paths(places: Places) -> dict[str, Path]:
    """Each file by its name from the notebook's folder, the nearest first."""
    found = (reading.spelt(folder, *STEMS) for folder in reading.folders(places))
    return {"../" * up + path.name: path for up, path in enumerate(found) if path}


def in_force(places: Places, masker: Masker) -> list[reading.Text]:
    """The nearest file comes first."""
    named = paths(places).items()
    return [reading.read(path, path.parent, name, places, masker) for name, path in named]
