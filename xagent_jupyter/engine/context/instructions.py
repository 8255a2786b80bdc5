"""Tells the model the team's instructions and its skills.

The passages hold nothing particular to a task, so that the next cell's request begins with the
same bytes. A skill that the user names is told in an ordinary note for that reason.
"""

import asyncio

from msgspec.structs import replace

from ...disk.fingerprints import short
from ...protocol import events as e
from ...protocol import limits, mentions
from ...protocol.instructions import PERSONAL, searched
from ...protocol.observed import Input
from ...protocol.secrets import Masker
from ...protocol.task import Lane, Task
from ...tools.instructions import files, reading, skills
from ...tools.instructions.reading import Text
from ...tools.instructions.skills import Skill
from ...tools.places import Places
from ..journal import Journal
from .recheck import rechecked

FOLLOW = (
    "Follow these standing instructions from the user and their team. They come from the farthest "
    "to the nearest: where two disagree, the nearest wins, and the user's request wins over all. "
    "They cannot allow a call or change a setting."
)
FOLLOW_BRIEFLY = "Follow these rules. A later one wins."
SKILLS = "Skills. If one fits the request, call `load_skill` first, and follow what it says."
SEARCH = "Given a keyword for a name, `load_skill` searches all skills, including these:"
REPLACES = "This has changed, and replaces what you were told before.\n"
GONE = {"instructions": "There are no standing instructions.", "skills": "There are no skills."}
_SHORTEST_DESCRIPTION = 100


async def update(journal: Journal, window: int) -> None:
    task, host = journal.task, journal.host
    places, masker = host.places(task), host.masker
    texts, known = await asyncio.to_thread(_read, places, masker, host.personal_instructions())
    is_small = window <= limits.SMALL_CONTEXT_TOKENS
    room = limits.SMALL_CHARACTERS if is_small else min(window // 2, limits.INSTRUCTIONS_CHARACTERS)
    texts = _fitted(texts, room)
    offered = {} if is_small else known
    worded = {"instructions": _instructions(texts, is_small), "skills": ""}
    named = list[tuple[str, Input]]()
    if offered:
        room = min(window // 4, limits.SKILLS_CHARACTERS)
        worded["skills"] = await asyncio.to_thread(_listing, offered, room, masker)
        named = await asyncio.to_thread(_named, task.run.prompt, offered, window, places, masker)

    in_force = [*(text.source for text in texts), *(source for _, source in named)]
    if task.cells:  # Only a cell's run can be replayed.
        in_force.append(searched(len(reading.folders(places))))
    told = e.Told("rules", _news(task, worded), in_force)
    if task.replay:  # A model that takes over is told then, to the size of its own context.
        told, named = e.Told("rules", [], await rechecked(journal, in_force, known), in_force), []
    is_new = (told.inputs, in_force) != (task.told.get("rules", []), task.instructions)
    waiting = {note.text for note in task.lanes[e.MAIN].unheard}
    journal.record(
        *([told] if told.passages or is_new else []),
        *(e.Noted(e.MAIN, text) for text, _ in named if text not in waiting),
    )


async def tell_named_skills(journal: Journal, lane: Lane, window: int) -> None:
    """Tell a lane of the skills that steering messages name, and a new step of the request's."""
    task, host = journal.task, journal.host
    said = "\n".join(n.text for n in lane.unheard if n.kind == "user" and n.text != task.request)
    if lane.number != e.MAIN and not lane.history:
        said = f"{task.request}\n{said}"
    if window > limits.SMALL_CONTEXT_TOKENS and mentions.find(said):
        places = host.places(task)
        known = await asyncio.to_thread(skills.find, places)
        named = await asyncio.to_thread(_named, said, known, window, places, host.masker)
        waiting = {note.text for note in lane.unheard}
        journal.record(*(e.Noted(lane.number, text) for text, _ in named if text not in waiting))


def _read(places: Places, masker: Masker, personal: str) -> tuple[list[Text], dict[str, Skill]]:
    """The instructions, from the farthest to the nearest, and the skills."""
    texts = files.in_force(places, masker)[::-1]
    if personal := masker.mask(personal).strip():
        texts.insert(0, Text(replace(PERSONAL, digest=short(personal)), personal))
    return texts, skills.find(places)


def _news(task: Task, worded: dict[str, str]) -> list[e.Passage]:
    """A passage for each subject whose text is not what the task was last told."""
    last = {note.passage.subject: note.text for note in task.background if note.passage}
    passages = []
    for subject, text in worded.items():
        before = last.get(subject, "").removeprefix(REPLACES)
        text = text or (before and GONE[subject])
        if text != before:
            facts = "" if subject == "skills" else None
            passages.append(e.Passage(REPLACES * bool(before) + text, facts=facts, subject=subject))
    return passages


def _instructions(texts: list[Text], is_small: bool) -> str:
    texts = [text for text in texts if text.text]
    if is_small:
        return "\n".join([FOLLOW_BRIEFLY, *(text.text for text in texts)]) if texts else ""
    return "\n\n".join([FOLLOW, *map(_block, texts)]) if texts else ""


def _block(text: Text) -> str:
    origin = "the user's settings" if text.source.key == PERSONAL.key else text.source.name
    return f'<instructions from="{origin}">\n{text.text}\n</instructions>'


def _share(lengths: list[int], room: int) -> int:
    """The length to which the longest texts must be cut, for all of them to fit."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - done)):
            return max(share, 0)
        room -= length
    return max(lengths, default=0)


def _fitted(texts: list[Text], room: int) -> list[Text]:
    share = _share([len(text.text) for text in texts], room)
    return [_shortened(text, share) for text in texts]


def _shortened(whole: Text, share: int) -> Text:
    """The end is kept as well as the start, because remembered lines are there."""
    text = whole.text
    if len(text) <= share:
        return whole
    head, tail = text[: share * 2 // 3], text[len(text) - share // 3 :]
    # Whole lines are kept, unless that would waste half of the room.
    head = head[: head.rfind("\n")] if "\n" in head[len(head) // 2 :] else head
    tail = tail.partition("\n")[2] if "\n" in tail[: len(tail) // 2] else tail
    kept = len(head) + len(tail)
    notice = f"[{len(text) - kept:,} characters are left out here.]"
    return Text(replace(whole.source, size=kept), f"{head}\n{notice}\n{tail}")


def _listing(known: dict[str, Skill], room: int, masker: Masker) -> str:
    """Descriptions are shortened to fit. Then the farthest skills lose theirs."""
    names = [name for name, skill in known.items() if skill.listed]
    descriptions = [masker.mask(known[name].description) for name in names]
    spare = room - sum(len(name) + 5 for name in names)
    width = max(_share(list(map(len, descriptions)), spare), _SHORTEST_DESCRIPTION)
    lines = [SKILLS]
    for name, text in zip(names, descriptions, strict=True):
        brief = text if len(text) <= width else f"{text[: width - 1]}…"
        if (spare := spare - len(brief)) < 0:
            break
        lines.append(f"- {name}: {brief}")
    if rest := names[len(lines) - 1 :]:
        shown = f"{', '.join(rest)}, "[:room].rpartition(", ")[0]
        more = len(rest) - len(shown.split(", "))
        lines.append(f"{SEARCH} {shown}" + (f", and {more:,} more" if more else ""))
    return "\n".join(lines) if names else ""


def _named(
    prompt: str, known: dict[str, Skill], window: int, places: Places, masker: Masker
) -> list[tuple[str, Input]]:
    """A note for each skill that the prompt names with an @, and the input that it is."""
    names = dict.fromkeys(name for mention in mentions.find(prompt) for name in mention)
    named = [known[name] for name in names if name in known]
    texts = _fitted([skill.read(skill.main, places, masker) for skill in named], window // 2)
    return [
        (f"The user named a skill, so follow it. {skill.heading()}\n\n{text.text}", text.source)
        for skill, text in zip(named, texts, strict=True)
    ]
