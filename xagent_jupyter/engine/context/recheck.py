"""Finds what has become of the instructions that a recorded run went by.

An input that still holds comes back with its recorded digest, and any other with its new one. It
holds if only this cell or a later one has changed it, so that an unchanged notebook replays. What
is a matter of the machine, such as a colleague's own text or a narrower root, is no change either.
"""

import asyncio
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from ...protocol import limits
from ...protocol.instructions import PERSONAL, only_instructions, reach
from ...protocol.observed import ABSENT, Change, Gap, Input
from ...protocol.record.script import Check
from ...protocol.secrets import Masker
from ...tools.instructions import reading, skills
from ...tools.instructions.skills import HOME, Skill
from ...tools.places import Places
from ..journal import Journal

# Anyone can have written a record, so only a file with such a name is looked at.
_FILE = re.compile(r"(?:\.\./)*+(?i:(?:agents|claude)\.md)")
_PART = r"[^./\\\0][^/\\\0]*"
_OF_A_SKILL = re.compile(
    rf"(~/|(?:\.\./)*+)(\.(?:agents|claude)/skills/{_PART})/({_PART}(?:/{_PART})*)"
)


async def rechecked(
    journal: Journal, in_force: list[Input], known: dict[str, Skill]
) -> list[Input]:
    task, host = journal.task, journal.host
    replay = task.replay
    if not (replay and isinstance(replay.beat, Check)):
        return []
    recorded = only_instructions(replay.beat.run.given)[: limits.CHECKED_FILES]
    if not reach(recorded):  # The run is from before instructions were read.
        return []
    own = [change for call in replay.script.calls for change in call.file_changes]
    now = _Now(host.places(task), host.masker, in_force, known, task.foreign, own)
    found = await asyncio.to_thread(now.of_all, recorded)
    if [each.digest for each in found] == [each.digest for each in recorded]:
        return found
    now.changes += await host.changes_below(task)
    return await asyncio.to_thread(now.of_all, recorded)


@dataclass
class _Now:
    places: Places
    masker: Masker
    in_force: list[Input]
    skills: dict[str, Skill]
    foreign: bool
    changes: list[Change]  # This cell and those below it have made these to files.

    def of_all(self, recorded: list[Input]) -> list[Input]:
        new = [found for found in self.in_force if self._is_new(found, recorded)]
        return [*map(self._of, recorded), *new]

    def _is_new(self, found: Input, recorded: list[Input]) -> bool:
        if not found.digest or any(
            found.name == r.name or found.digest == r.digest for r in recorded
        ):
            return False
        if found.key == PERSONAL.key:
            return not self.foreign
        in_reach = _FILE.fullmatch(found.name) and found.name.count("../") < reach(recorded)
        return bool(in_reach) and ABSENT not in self._earlier(found)

    def _of(self, then: Input) -> Input:
        now = self._look(then) if then.name else then
        if not then.digest:  # The run did not read it, so it matters only if it can now be read.
            return then if now.digest in ("", ABSENT) else now
        # A file can have been renamed, or the notebook moved to a folder beside or below its own.
        if then.digest in {*self._earlier(now), *(found.digest for found in self.in_force)}:
            return replace(then, gap=None)
        gap = self._excuse(then, now)
        return replace(then, gap=gap) if gap else replace(now, label=then.label)

    def _excuse(self, then: Input, now: Input) -> Gap | None:
        """Why a file that is not as it was recorded cannot be said to have changed."""
        if then.name.startswith(PERSONAL.name):
            return "personal" if self.foreign else None
        if now.digest == ABSENT:
            is_outside = then.name.count("../") >= len(reading.folders(self.places))
            return "outside" if is_outside else None
        # Another machine may not know a value as a secret, and an effect on a secret has no digest.
        hidden = (self.foreign and then.maker != now.maker) or "" in self._earlier(now)
        return "secret" if hidden and now.digest else None

    def _look(self, then: Input) -> Input:
        """A file above the server's root is looked at too, though the model is not told it."""
        places, name = self.places, then.name
        if _FILE.fullmatch(name):
            folder = places.resolve(posixpath.dirname(name))
            path = folder / posixpath.basename(name)
            return reading.read(path, folder, name, places, self.masker).source
        if match := _OF_A_SKILL.fullmatch(name):
            start, place, file = match.groups()
            folder = self._folder(start, place)
            return skills.read_bundled(folder / file, folder, name, places, self.masker).source
        return next((i for i in self.in_force if i.name == name), Input(*then.key, digest=ABSENT))

    def _folder(self, start: str, place: str) -> Path:
        """The folder of the skill that would be loaded now, or else the recorded one."""
        for skill in self.skills.values():
            # A colleague's own skill does not stand in for the project's.
            stands_in = start == HOME or not skill.place.startswith(HOME)
            if stands_in and posixpath.basename(skill.place) == posixpath.basename(place):
                return skill.folder
        return self.places.resolve(start) / place

    def _earlier(self, now: Input) -> set[str]:
        """The digests that a file had before the changes of this cell and those below it."""
        names = {posixpath.basename(now.name)}
        if _FILE.fullmatch(now.name):
            names.add(self.places.resolve(now.name).name)  # It can be a link.
        changes = [change for change in self.changes if posixpath.basename(change.name) in names]
        digests = {now.digest}
        ends = {"" if now.maker == reading.MASKED else now.digest}
        while ends := {change.before for change in changes if change.after in ends} - digests:
            digests |= ends
        return digests
