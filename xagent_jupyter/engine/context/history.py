"""A lane's history as messages that fit the model's context.

Each entry of the history is sent in one of three ways: in full, shortened, or dropped. Only a
`Compacted` event moves the two borders between them, so between compactions each request extends
the last one unchanged, and the provider's cache holds.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from ...protocol import limits
from ...protocol.chat import (
    Message,
    ModelMessage,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from ...protocol.events import Compacted, NoteKind
from ...protocol.observed import in_one_line
from ...protocol.outputs import Image, Plain, as_text
from ...protocol.task import Call, Lane, Note, Reply
from ...tools.declared import declared
from . import prompts

SHORT = 200  # A shortened result keeps this many characters.
IMAGE_TOKENS = 800
MOST_PLOTS = 10  # Every request sends its plots again, and each is tens of kilobytes.
_RENEWED = ("rules", "places", "scene")
_ABOUT: dict[NoteKind, Literal["background", "places"]] = {
    "rules": "background",
    "notebook": "background",
    "places": "places",
}


def tokens(text: str) -> int:
    """Estimate a text's tokens, on the high side. Some tokenizers spend one on every digit."""
    data = text.encode()
    digits = len(data) - len(data.translate(None, b"0123456789"))
    return (len(data) + 2 * digits) // 3 + 4


def affordable(system: str, tools: list[ToolSpec], window: int) -> tuple[list[ToolSpec], int]:
    """The first tools that fit in 40% of the window, and their tokens with the system prompt's."""
    spent = tokens(system)
    for count, tool in enumerate(tools):
        size = len(msgspec.json.encode(tool)) // 4 + 8
        if count and spent + size > window * 2 // 5:
            return tools[:count], spent
        spent += size
    return tools, spent


class History:
    def __init__(self, lane: Lane, window: int) -> None:
        self.lane = lane
        self.window = window
        self.memo: dict[object, Any] = {}
        self._compaction = lane.compaction
        self._messages: list[Message] = []
        self._size = 0
        self._drawn = 0
        self._plots = 0

    def messages(self) -> list[Message]:
        self._draw()
        return list(self._messages)

    def size(self) -> int:
        self._draw()
        return self._size

    def _draw(self) -> None:
        """Add messages for the new entries of the history, or start over after a compaction."""
        history, cut = self.lane.history, self.lane.compaction
        if cut is not self._compaction:
            self._compaction, self._messages, self._size, self._drawn = cut, [], 0, 0
            self._plots = 0
        new: list[Message] = []
        if cut and not self._drawn:
            new, self._drawn = self._before(cut), cut.shortened
        for index, entry in enumerate(history[self._drawn :], self._drawn):
            fresh = isinstance(entry, Reply) and entry.cut is cut
            new += self._full(entry, fresh, plots=not cut or index >= cut.plotless)
        self._messages += new
        self._size += _size(new)
        self._plots += sum(len(m.images) for m in new if isinstance(m, ToolResult))
        self._drawn = len(history)

    def compaction(self, fixed: int) -> Compacted | None:
        """The compaction that a request with `fixed` tokens of its own needs, if any.

        It aims to free half of the room, so that the next one is far off. Dropping any call voids
        the provider's whole cache, so all the shortened calls are dropped together.
        """
        room = max(self.window - min(self.window // 5, 16_000) - fixed, 0)
        history, old = self.lane.history, self.lane.compaction or Compacted(self.lane.number, 0, 0)
        if self.size() <= room:
            return self._without_plots(old) if self._plots > MOST_PLOTS else None
        sizes = [0] * old.shortened + [_size(self._full(e)) for e in history[old.shortened :]]
        tails = [*accumulate(reversed(sizes), initial=0)][::-1]
        replies = [index for index, entry in enumerate(history) if isinstance(entry, Reply)]
        # The model has yet to read the newest results, so they are the last to be shortened.
        newest = replies[-1] if replies else 0
        recent = min(newest, next(i for i, tail in enumerate(tails) if tail <= room // 4))

        def size(cut: Compacted) -> int:
            return _size(self._before(cut)) + tails[cut.shortened]

        def cuts() -> Iterator[Compacted]:
            """The compactions to try, from the gentlest to the hardest."""
            for shortened in (max(recent, old.shortened), len(history)):
                cut = replace(old, shortened=shortened)
                if size(cut) > room // 2:
                    cut.dropped = max(min(shortened, newest), old.dropped)
                yield cut
                yield from self._clippings(cut)

        for cut in cuts():
            if size(cut) <= room:
                break
        return None if _borders(cut) == _borders(old) else cut

    def _without_plots(self, old: Compacted) -> Compacted | None:
        """All but the newest results lose their plots at once, so that this is seldom needed."""
        history = self.lane.history
        newest = max(index for index, entry in enumerate(history) if isinstance(entry, Reply))
        return replace(old, plotless=newest) if newest > old.plotless else None

    def _clippings(self, cut: Compacted) -> Iterator[Compacted]:
        """Cuts that also clip earlier user messages, or a long one would fail every later turn."""
        history = self.lane.history
        opens = (i for i, entry in enumerate(history) if isinstance(entry, Note) and entry.opens)
        request = max(opens, default=0)
        longest = max(
            (len(text) for entry in history[:request] for text in _said(entry)), default=0
        )
        for characters in self.window // 2, 2 * SHORT:
            if characters < longest and characters <= (cut.characters or characters):
                shortened = max(cut.shortened, request)
                yield replace(cut, shortened=shortened, clipped=request, characters=characters)

    def _full(self, entry: Note | Reply, fresh: bool = False, plots: bool = True) -> list[Message]:
        """An entry's messages, in full. `fresh` says that no compaction has happened since."""
        if isinstance(entry, Note):
            if entry.kind == "scene" and not entry.text:  # A replay has only compared this one.
                return []
            about = None if entry.passage and not entry.passage.shared else _ABOUT.get(entry.kind)
            return [UserMessage(entry.text, entry.kind == "user", entry.kernel, about)]
        whole = limits.result_characters(self.window)
        share = max(min(whole, self.window // 2 // max(len(entry.calls), 1)), SHORT)
        # In a small context, long reasoning would crowd out the results.
        thinks = fresh or tokens(entry.reasoning) <= self.window // 16
        parts = [part for part in entry.parts if thinks or not isinstance(part, Reasoning)]
        results = [_result(call, share, images=plots and share > 2 * SHORT) for call in entry.calls]
        return [ModelMessage(parts, entry.model), *results] if entry.text or entry.calls else []

    def _before(self, cut: Compacted) -> list[Message]:
        entries, dropped = self.lane.history[: cut.shortened], cut.dropped
        # Of the notes that replace each other, only the last is kept.
        notes = (entry for entry in entries if isinstance(entry, Note) and entry.kind in _RENEWED)
        latest = {(note.kind, note.passage and note.passage.subject): note for note in notes}
        messages: list[Message] = []
        gone: list[Call] = []
        for index, entry in enumerate(entries):
            most = cut.characters if index < cut.clipped else None  # This limits the user's words.
            if isinstance(entry, Note):
                if entry.kind == "user" and most:
                    messages.append(UserMessage(as_text([Plain(entry.text)], most)))
                elif (
                    entry.kind in ("user", "briefing")
                    or any(entry is note for note in latest.values())
                    or (entry.kind == "notebook" and not dropped)
                ):
                    messages += self._full(entry)
                elif entry.kind == "note" and index >= dropped:
                    messages.append(UserMessage(entry.text[: self.window // 2], typed=False))
            elif not entry.calls:
                messages += [ModelMessage([Text(entry.text[: 2 * SHORT])])] if entry.text else []
            elif index < dropped and not any(call.answer for call in entry.calls):
                gone += entry.calls
            else:
                messages.append(ModelMessage([call.part for call in entry.calls], entry.model))
                messages += [_result(call, SHORT, False, most) for call in entry.calls]
            if gone and index == dropped - 1:
                messages.append(_gone(gone))
        return messages


def _borders(cut: Compacted) -> tuple[int, ...]:
    return cut.dropped, cut.shortened, cut.clipped, cut.characters


def _said(entry: Note | Reply) -> list[str]:
    """The user's own words in an entry."""
    if isinstance(entry, Reply):
        return [call.answer for call in entry.calls if call.answer]
    return [entry.text] if entry.kind == "user" else []


def _result(call: Call, characters: int, images: bool, of_answer: int | None = None) -> ToolResult:
    text = as_text(call.outputs, of_answer if call.answer else None)
    if not text or text.isspace():  # Some providers refuse a blank result.
        text = "(no output)"
    elif len(text) > characters and not call.answer:  # The user's own words stay whole.
        text = as_text(call.outputs, characters) + prompts.fetch_hint(call.id)
    # A tool that writes a file or a cell says so in its result.
    effects = [effect for effect in call.effects if effect.kind != "cell"]
    if effects and not declared(call.part.tool).writes:
        text += prompts.effects(in_one_line(effects)[: max(characters // 4, SHORT)])
    if not images and characters > SHORT and any(isinstance(o, Image) for o in call.outputs):
        text += prompts.plot_hint(call.id)
    if call.edited is not None:
        text = prompts.edited(call.review.editable, call.edited[:characters]) + text
    uris = [output.uri for output in call.outputs if isinstance(output, Image)] if images else []
    uris, failed = uris[: max(characters // 2000, 1)], call.status != "done"
    silent = all(isinstance(o, Image) or not o.text.strip() for o in call.outputs)
    denied = call.status == "denied"
    return ToolResult(call.part, text, failed, uris, denied, call.failed_line, silent)


def _gone(calls: list[Call]) -> UserMessage:
    recent = [f"{call.id} {call.review.title} ({call.status})" for call in calls[-5:]]
    lists = [call.part.arguments for call in calls if call.part.tool == "update_checklist"]
    text = prompts.dropped([call.id for call in calls], recent, lists[-1] if lists else None)
    return UserMessage(text, typed=False)


def _size(messages: list[Message]) -> int:
    total = 0
    for message in messages:
        if isinstance(message, ModelMessage):
            for part in message.parts:
                total += (
                    tokens(part.arguments) + 24 if isinstance(part, ToolCall) else tokens(part.text)
                )
        else:
            total += tokens(message.text) + 8
        if isinstance(message, ToolResult):
            total += IMAGE_TOKENS * len(message.images)
    return total
