"""The tools that add to the instructions, and that load a skill."""

import asyncio
import re
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import Annotated

from msgspec import Meta

from ...protocol import limits
from ...protocol.events import Shown
from ...protocol.observed import ABSENT
from ...protocol.outputs import Output, Plain
from ...protocol.previews import Preview
from ...protocol.task import Task
from ..api import Action, Context, Tool, ToolError, Use, headline, page_size
from ..files import disk, editing, readers
from ..files.diffs import unified_diff
from . import files, reading, skills

_BULLET = re.compile(r"^\s*[-*+]\s+")
_MATCHES = 10  # A name that is no skill's is answered with this many that it could mean.


class Remember(Use):
    """Add a line to AGENTS.md, when the user asks you to remember something."""

    writes = observed = builds_on_file = True
    judged_by = "inputs"
    line: Annotated[str, Meta(max_length=limits.REMEMBERED_CHARACTERS)]

    async def action(self, context: Context) -> Action:
        if not _gist(self.line):
            raise ToolError("The line is empty.")
        return await asyncio.to_thread(self._action, context)

    def _action(self, context: Context) -> Action:
        places = context.places
        name, path = _nearest(context)
        old = disk.read_existing(context, path)
        if self._is_in(editing.shown(old or b"", context.masker)):
            raise ToolError(f"{name} says that already, so nothing was added.")
        edit = self._added(old, context)
        context.planned[path] = edit.data
        diff, where = unified_diff(name, edit.before, edit.after), str(path)
        blind = unified_diff(name, "", f"{self._bullet}\n")
        shown = (
            Shown(diff, "diff", f"{where} (new)")
            if old is None
            else Preview(diff, "diff", where, stored=Shown(blind, "diff", where))
        )
        title = headline(f"Remember in {name}")
        return Action(title, [shown], [path], disk.digest(old), places.is_scratch(path), "line")

    async def run(self, context: Context) -> str:
        ((path, data),) = context.planned.items()
        await asyncio.to_thread(disk.write_atomically, path, data)
        context.changed(path)
        return "Remembered."

    async def already_done(self, context: Context) -> bool:
        """The recorded run may have had another root, and so another nearest file."""
        replay, places = context.task.replay, context.places
        calls = (c for c in replay.script.calls if c.tool == "remember") if replay else ()
        written = [places.resolve(change.name) for call in calls for change in call.file_changes]
        if any(map(places.is_guarded, written)):
            return True
        in_force = await asyncio.to_thread(files.in_force, places, context.masker)
        return any(self._is_in(file.text) for file in in_force)

    @property
    def _bullet(self) -> str:
        return f"- {' '.join(_BULLET.sub('', self.line).split())}"

    def _is_in(self, text: str) -> bool:
        return _gist(self.line) in map(_gist, text.splitlines())

    def _added(self, old: bytes | None, context: Context) -> editing.Edit:
        last = editing.shown(old or b"", context.masker).splitlines()[-1:]
        gap = "\n" if last and last[0].strip() and not _BULLET.match(last[0]) else ""
        return editing.append(old or b"", f"{gap}{self._bullet}\n", context.masker)


def _gist(line: str) -> str:
    return " ".join(_BULLET.sub("", line).split()).rstrip(".").casefold()


def _nearest(context: Context) -> tuple[str, Path]:
    """This can be a `CLAUDE.md`, which a new `AGENTS.md` beside it would put out of force."""
    places, new = context.places, f"{files.STEMS[0]}.md"
    name, path = next(iter(files.paths(places).items()), (new, places.folder / new))
    try:
        return name, reading.permitted(path, path.parent, places)
    except reading.NotRead:
        raise ToolError(f"{name} leads to a guarded file, so it is not in force.") from None


class LoadSkill(Use):
    """Read a skill, or one of its files."""

    access = "free"
    observed = True
    replayed = (
        "never"  # What a run loaded is compared with its other instructions, before any call.
    )
    name: str
    file: str = ""
    line: Annotated[int, Meta(ge=1, lt=2**31)] = 1

    @classmethod
    def is_offered(cls, task: Task) -> bool:
        return any(note.passage and note.passage.subject == "skills" for note in task.background)

    async def action(self, context: Context) -> Action:
        what = f"Load {self.file} of the skill" if self.file else "Load the skill"
        return Action(headline(f"{what} {self.name}"))

    async def run(self, context: Context) -> None:
        context.show(*await asyncio.to_thread(self._page, context))

    def _page(self, context: Context) -> list[Output]:
        places, masker = context.places, context.masker
        known = skills.find(places)
        skill = known.get(self.name.removeprefix("@"))
        if not skill:
            raise ToolError(f"There is no skill {self.name!r}.{_meant(self.name, known)}")
        file = PurePosixPath(self.file.replace("\\", "/") or skill.main)
        if file.is_absolute() or ".." in file.parts or "\0" in self.file:
            raise ToolError("`file` must be a path inside the skill's folder.")
        source = skill.read(str(file), places, masker).source
        if source.digest == ABSENT:
            raise ToolError(f"There is no file {file}. {skill.heading()}")
        with suppress(reading.NotRead):
            path = reading.permitted(skill.folder / file, skill.folder, places)
            page, _ = readers.read(path, self.line, page_size(context.task), masker.mask)
            context.read(source)
            is_start = str(file) == skill.main and self.line == 1
            return [Plain(f"{skill.heading()}\n\n", "value"), page] if is_start else [page]
        raise ToolError(f"{file} is guarded, so it is not loaded with the skill.")


def _meant(name: str, known: dict[str, skills.Skill]) -> str:
    offered = {key: skill for key, skill in known.items() if skill.listed}
    words = re.findall(r"[^\W_]+", name.casefold())
    texts = {key: f"{key} {skill.description}".casefold() for key, skill in offered.items()}
    fitting = [key for key, text in texts.items() if all(word in text for word in words)]
    names = [*dict.fromkeys([*fitting, *get_close_matches(name, offered)])][:_MATCHES]
    lines = "".join(f"\n- {key}: {offered[key].description}" for key in names)
    return f" These are like it:{lines}" if lines else ""


tools = [Tool.of(Remember), Tool.of(LoadSkill)]
