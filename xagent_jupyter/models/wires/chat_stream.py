"""Puts a reply together from a Chat Completions stream, however its server bends the format."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

import msgspec
from msgspec import Struct

from ...protocol.chat import Listener, Part, Reasoning, Text, ToolCall
from .. import failures
from ..prices import Counts
from .chat_text import ThinkTags, unopened_thought, written_calls
from .sse import joined

_CUT_OFF = {"length", "max_tokens", "model_length", "model_context_window_exceeded"}
_CUT_OFF |= {"content_filter", "safety", "recitation", "sensitive", "refusal"}
_FAILED = ("error", "abort", "network_error", "insufficient_system_resource")


class _Function(Struct):
    name: str | None = None
    arguments: Any = None  # Most servers send text, but some send the object itself.


class _Fragment(Struct):
    index: int | None = None
    id: str | int | None = None
    function: _Function | None = None
    extra_content: Any = None  # Gemini puts its signature here.


class _Delta(Struct):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    reasoning_text: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None  # OpenRouter signs its reasoning here.
    tool_calls: list[_Fragment] | None = None
    function_call: _Function | None = None  # This is the form that came before `tool_calls`.


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None  # A server that does not stream sends this.
    finish_reason: str | None = None
    usage: dict[str, Any] | None = None
    error: Any = None


class _Counts(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: dict[str, Any] | None = None
    prompt_cache_hit_tokens: int | None = None
    cached_tokens: int | None = None


class Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: dict[str, Any] | None = None
    model: str | None = None
    system_fingerprint: Any = None
    error: Any = None
    # Some servers put an error's fields here, with no `error` around them.
    message: Any = None
    detail: Any = None
    code: Any = None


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
    model: str | None = None
    fingerprint: Any = None
    cut_off: bool = False
    _finish: str = ""
    _false_finish: bool = False  # The stream went on after a finish reason, so none is trusted.
    _usage: dict[str, Any] = field(default_factory=dict)
    _text: list[str] = field(default_factory=list)
    _tags: ThinkTags = field(default_factory=ThinkTags)
    _reasoning: list[str] = field(default_factory=list)
    _back: dict[str, Any] = field(default_factory=dict)  # The reasoning is sent back with this.
    _calls: list[_Call] = field(default_factory=list)

    def add(self, chunk: Chunk) -> bool:
        if chunk.error or (chunk.choices is None and (chunk.message or chunk.detail)):
            bare = {"message": chunk.message or chunk.detail, "code": chunk.code}
            raise failures.in_stream(chunk.error or bare)
        self.model = chunk.model or self.model
        self.fingerprint = chunk.system_fingerprint or self.fingerprint
        self._usage = chunk.usage or self._usage
        if not chunk.choices:
            return False
        choice = chunk.choices[0]
        self._usage = choice.usage or self._usage
        if choice.delta:
            self._add_delta(choice.delta)
        elif choice.message and not (self._text or self._calls):
            self._add_delta(choice.message)
            self._finish = "stop"
        if choice.finish_reason or choice.error:
            self._finish = (choice.finish_reason or "").lower()
            self.cut_off |= self._finish in _CUT_OFF
            if choice.error or self._finish in _FAILED:
                words = f"The reply ended with {self._finish}"
                raise failures.in_stream(choice.error or words)
        return False

    @property
    def finished(self) -> bool:
        return self.cut_off or (bool(self._finish) and not self._false_finish)

    def is_whole(self, over: bool) -> bool:
        """`over` is whether the server marked the end of its stream."""
        if self._finish == "tool_calls" and not (self._calls or self._text):
            return False
        said = self._finish or self._text or self._calls or self._reasoning
        return self.finished or (over and bool(said))

    def _add_delta(self, delta: _Delta) -> None:
        if delta.reasoning_content or delta.reasoning or delta.reasoning_text:
            for name in "reasoning_content", "reasoning", "reasoning_text":
                if (thought := getattr(delta, name)) and isinstance(thought, str):
                    self._back["field"] = name
                    self._think(thought)
                    break
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
        if isinstance(delta.content, list):
            for block in delta.content:
                self._think(_words(block.get("thinking")))
                self._say(_words(block.get("text")))
        elif text := delta.content or delta.refusal:
            self._say(text)
        for fragment in delta.tool_calls or ():
            self._add_fragment(fragment)
        if delta.function_call and not delta.tool_calls:
            self._add_fragment(_Fragment(function=delta.function_call))

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """The text of a reasoning detail comes in pieces, and its signature comes after them."""
        if "field" not in self._back:
            self._think(_words(detail.get("text") or detail.get("summary")))
        details = self._back.setdefault("details", [])
        last = details[-1] if details else {}
        same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not (last and same) or "data" in detail or last.get("signature"):
            details.append(detail)
            return
        for key, value in detail.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in ("text", "summary") else value

    def _think(self, text: str) -> None:
        if text:
            self._reasoning.append(text)
            self.listener.reasoning(text)

    def _say(self, text: str) -> None:
        if not self._tags.decided:
            thought, text = self._tags.feed(text)
            self._think(thought)
        if text:
            self._false_finish |= bool(self._finish)
            self._text.append(text)
            self.listener.text(text)

    def _add_fragment(self, fragment: _Fragment) -> None:
        function = fragment.function or _Function()
        given, name = function.arguments or "", function.name or ""
        arguments = given if isinstance(given, str) else json.dumps(given)
        call_id = "" if fragment.id in (None, "null") else str(fragment.id)
        if not (call_id or name or arguments or fragment.extra_content):
            return
        self._false_finish |= bool(self._finish)
        call = self._continued(fragment.index, call_id, name, arguments)
        if call is None:
            self._calls.append(call := _Call(fragment.index))
        call.id, call.extra = call.id or call_id, fragment.extra_content or call.extra
        if name != call.name:  # Some servers repeat the name in each fragment, and some split it.
            call.name += name
        # Some servers send `{}` before the real arguments, and some repeat them in each fragment.
        again = len(call.arguments) > 2 and arguments.startswith(call.arguments)
        if arguments and (again or call.arguments == "{}"):
            call.arguments = arguments
        elif arguments != "{}" or not _is_whole(call.arguments):  # Some send `{}` afterwards.
            call.arguments += arguments
            self.listener.code(arguments)

    def _continued(
        self, index: int | None, call_id: str, name: str, arguments: str
    ) -> _Call | None:
        """Neither index nor id can be relied on: each may be absent, constant, or always new."""
        same_place = [call for call in self._calls if call.index == index]
        if not same_place:
            known = [call for call in self._calls if call_id in ("", call.id)]
            return known[-1] if known and not name else None
        same_id = [call for call in same_place if call.id and call.id == call_id]
        call = (same_id or same_place)[-1]
        if not (name and call.name):
            return call
        if call_id and call.id and call_id != call.id:
            return None
        repeats = same_id and name == call.name and arguments in ("", call.arguments)
        return None if _is_whole(call.arguments) and not repeats else call

    def parts(self, tools: list[str]) -> list[Part]:
        held = self._tags.flush()
        thought, text = joined([*self._reasoning, held[0]]), joined([*self._text, held[1]])
        if not thought:
            thought, text = unopened_thought(text)
        calls = [
            ToolCall(
                joined([call.name]) or "unnamed",
                _unwrapped(joined([call.arguments])),
                call.id,
                opaque={"extra_content": call.extra} if call.extra else {},
            )
            for call in self._calls
        ]
        if not calls:
            text, calls = written_calls(text, tools)
        for detail in self._back.get("details", ()):
            detail |= {key: joined([text]) for key, text in detail.items() if isinstance(text, str)}
        reasoning = [Reasoning(thought, opaque=self._back)] if thought or self._back else []
        return [*reasoning, *([Text(text)] if text else []), *calls]

    def counts(self) -> Counts:
        try:
            counts = msgspec.convert(self._usage, _Counts, strict=False)
        except ValueError:
            return Counts()
        prompt, details = counts.prompt_tokens or 0, counts.prompt_tokens_details or {}
        cached = details.get("cached_tokens") or counts.prompt_cache_hit_tokens
        return Counts(
            input_tokens=prompt,
            # Some servers leave reasoning out of the completion's count, though it is paid for.
            output_tokens=max(counts.completion_tokens or 0, (counts.total_tokens or 0) - prompt),
            cache_read_tokens=int(cached or counts.cached_tokens or 0),
        )

    def cost(self) -> float | None:
        stated = self._usage.get("cost")
        return float(stated) if isinstance(stated, int | float) and isfinite(stated) else None


def _words(content: Any) -> str:
    if isinstance(content, list):
        return "".join(_words(block.get("text")) for block in content if isinstance(block, dict))
    return content if isinstance(content, str) else ""


def _unwrapped(arguments: str) -> str:
    """Some servers encode the arguments twice, and some say `null` for none."""
    if arguments.startswith('"'):
        with suppress(ValueError):
            return msgspec.json.decode(arguments, type=str)
    return "" if arguments.strip() in ("", "null") else arguments


def _is_whole(arguments: str) -> bool:
    try:
        msgspec.json.decode(arguments, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True
