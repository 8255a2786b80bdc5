"""The route that lists a notebook's skills, and saves a run as one."""

import asyncio
import re
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from ...protocol import commands, limits
from ...protocol.errors import Conflict, Refusal
from ...sharing import record, skill
from ...tools import ToolError
from ...tools.files import disk
from ...tools.instructions import reading, skills
from ...tools.places import Places
from .base import may_execute, parse, permitted
from .sharing import TakesRecord

_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")  # The Agent Skills format requires this.


class NewSkill(msgspec.Struct, forbid_unknown_fields=True):
    data: dict[str, Any]  # This is an output's MIME bundle.
    name: str
    description: str
    notebook: commands.Folder | None = None
    personal: bool = False  # It goes into the user's home, and not into the project.
    overwrite: bool = False


class Skills(TakesRecord):
    @permitted
    async def get(self) -> None:
        places = self._places(self.get_query_argument("notebook", "", strip=False))
        mask = self.service.masker.mask

        def listing() -> list[dict[str, str]]:
            found = skills.find(places).values()
            return [{"name": mask(s.name), "description": mask(s.description)} for s in found]

        self.answer({"skills": await asyncio.to_thread(listing)})

    @may_execute
    async def post(self) -> None:
        new: NewSkill = parse(self.request.body, NewSkill)
        if not _NAME.fullmatch(new.name):
            raise Refusal(
                "A skill's name has up to 64 lower-case letters and digits, with single hyphens "
                "between them."
            )
        if not 0 < len(new.description.strip()) <= limits.DESCRIPTION_CHARACTERS:
            most = f"{limits.DESCRIPTION_CHARACTERS:,}"
            raise Refusal(f"Say when to use the skill, in up to {most} characters.")
        places, mask = self._places(new.notebook or ""), self.service.masker.mask
        data, description = record.standing(new.data), mask(new.description)
        text = await asyncio.to_thread(skill.text, data, new.name, description)
        try:
            path = await asyncio.to_thread(_save, new, mask(text), places)
        except (OSError, ToolError) as error:
            raise Refusal(f"The skill cannot be written: {error}") from error
        self.answer({"path": path})

    def _places(self, notebook: str) -> Places:
        path = PurePosixPath(notebook.replace("\\", "/").lstrip("/"))
        if ".." in path.parts or "\0" in notebook or len(notebook) > limits.NAME_CHARACTERS:
            raise Refusal("`notebook` must be a path below the server's root.")
        return self.service.settings.places_in(str(path.parent))


def _save(new: NewSkill, text: str, places: Places) -> str:
    """Write the skill, and return the path of its file as the user would type it."""
    start, base = (skills.HOME, skills.home()) if new.personal else _project(places)
    place = f"{start}{skills.FOLDERS[0]}/{new.name}"
    folder = base / skills.FOLDERS[0] / new.name
    there = reading.spelt(folder, "SKILL")
    path = there or folder / "SKILL.md"
    real = reading.resolved(path)
    if not new.personal and real != path and places.is_guarded(real):
        raise Refusal(f"{place} leads to a guarded folder, so nothing was saved.")
    if not places.folder.is_dir():
        raise Refusal("The notebook's folder does not exist.")
    if there and not new.overwrite:
        raise Conflict(f"There is already a skill in {place}.")
    if (other := skills.find(places).get(new.name)) and other.place != place:
        raise Refusal(f"The skill in {other.place} has that name. Choose another.")
    disk.write_atomically(real, text.encode())
    return f"{place}/{path.name}"


def _project(places: Places) -> tuple[str, Path]:
    """The nearest folder that keeps skills already, or else the notebook's."""
    for up, folder in enumerate(reading.folders(places)):
        if folder != skills.home() and (folder / skills.FOLDERS[0]).is_dir():
            return "../" * up, folder
    return skills.HOME * (places.folder == skills.home()), places.folder
