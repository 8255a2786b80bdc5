"""Puts a reply together from a Chat Completions stream, however its server bends the format."""

import json
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from ..protocol.chat import Listener, Part, Reasoning, Text, ToolCall


class _Function(Struct):
    name: str | None = None
    arguments: Any = None  # Text, or from some servers the object itself.


class _Fragment(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None  # Gemini's signature.


class _Delta(Struct):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    tool_calls: list[_Fragment] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None  # From a server that does not stream.
    finish_reason: str | None = None


class Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: dict[str, Any] | None = None
    model: str | None = None
    error: Any = None


@dataclass
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: Any = None


@dataclass
class Assembly:
    listener: Listener
    finish_reason: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    _text: list[str] = field(default_factory=list)
    _reasoning: list[str] = field(default_factory=list)
    _reasoning_field: str | None = None
    _calls: list[_Call] = field(default_factory=list)
    _undecided: str | None = ""  # The start of the text, while it may be inside <think> tags.

    def add(self, chunk: Chunk) -> None:
        self.usage, self.model = chunk.usage or self.usage, chunk.model or self.model
        for choice in (chunk.choices or ())[:1]:
            # A later "stop" must not hide an earlier "length".
            if choice.finish_reason and self.finish_reason in (None, "stop", "tool_calls"):
                self.finish_reason = choice.finish_reason
            streamed = self._text or self._calls
            if delta := choice.delta or (None if streamed else choice.message):
                self._add_delta(delta)

    def _add_delta(self, delta: _Delta) -> None:
        thought = delta.reasoning_content or delta.reasoning
        if thought and isinstance(thought, str):
            self._reasoning_field = "reasoning_content" if delta.reasoning_content else "reasoning"
            self._think(thought)
        if isinstance(delta.content, list):
            self._say("".join(block.get("text") or "" for block in delta.content))
        elif text := delta.content or delta.refusal:
            self._say(text)
        for fragment in delta.tool_calls or ():
            self._add_fragment(fragment)

    def _think(self, text: str) -> None:
        self._reasoning.append(text)
        self.listener.reasoning(text)

    def _say(self, text: str) -> None:
        if self._undecided is not None:
            start = (self._undecided + text).lstrip()
            if start.startswith("<think>"):
                thought, closed, text = start.removeprefix("<think>").partition("</think>")
                keep = 0 if closed else min(len(thought), len("</think>"))
                self._think(thought[: len(thought) - keep])
                self._undecided = None if closed else "<think>" + thought[len(thought) - keep :]
            elif "<think>".startswith(start):
                self._undecided, text = start, ""
            else:
                self._undecided, text = None, start
        if text:
            self._text.append(text)
            self.listener.text(text)

    def _add_fragment(self, fragment: _Fragment) -> None:
        function = fragment.function or _Function()
        given, name = function.arguments or "", function.name or ""
        arguments = given if isinstance(given, str) else json.dumps(given)
        if not (fragment.id or name or arguments or fragment.extra_content):
            return
        call = self._continued(fragment, name, arguments)
        if call is None:
            self._calls.append(call := _Call(fragment.index))
        call.id, call.extra = call.id or fragment.id or "", fragment.extra_content or call.extra
        if name != call.name:  # Some servers repeat it in every fragment, and some split it.
            call.name += name
        # Some send `{}` before the real arguments, and some all of them again in each fragment.
        again = len(call.arguments) > 2 and arguments.startswith(call.arguments)
        if arguments and (again or call.arguments == "{}"):
            call.arguments = arguments
        else:
            call.arguments += arguments
            self.listener.code(arguments)

    def _continued(self, fragment: _Fragment, name: str, arguments: str) -> _Call | None:
        """Neither index nor id can be relied on: each may be absent, constant, or always new."""
        same_place = [call for call in self._calls if call.index == fragment.index]
        same_id = [call for call in same_place if call.id and call.id == fragment.id]
        if not same_place:
            return self._calls[-1] if self._calls and not (name or fragment.id) else None
        call = (same_id or same_place)[-1]
        if not (name and call.name):
            return call
        if fragment.id and call.id and fragment.id != call.id:
            return None
        repeats = same_id and name == call.name and arguments in ("", call.arguments)
        return None if _is_whole(call.arguments) and not repeats else call

    def parts(self, source: str) -> list[Part]:
        """`source` names the model, which alone gets its reasoning and signatures back."""
        rest, self._undecided = self._undecided or "", None
        self._think(rest[7:]) if rest.startswith("<think>") else self._say(rest)
        parts: list[Part] = []
        if thought := _joined(self._reasoning):
            back = {"source": source, "field": self._reasoning_field}
            parts.append(Reasoning(thought, opaque=back if self._reasoning_field else {}))
        parts += [Text(_joined(self._text))] if self._text else []
        for call in self._calls:
            back = {"source": source, "extra_content": call.extra} if call.extra else {}
            arguments = _joined([call.arguments])
            parts.append(ToolCall(call.name or "unnamed", arguments, call.id, opaque=back))
        return parts


def _joined(pieces: list[str]) -> str:
    """Through UTF-16, which mends a surrogate pair that two chunks have split."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_whole(arguments: str) -> bool:
    try:
        msgspec.json.decode(arguments, type=msgspec.Raw)
    except ValueError:
        return False
    return True
