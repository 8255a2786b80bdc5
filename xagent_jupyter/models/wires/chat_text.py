"""Finds the reasoning and the calls that a server has left in a reply's text."""

import json
import re

from ...protocol.chat import ToolCall

OPEN, CLOSE = "<think>", "</think>"
_CALL = re.compile(r"<tool_call>(.*?)</tool_call>\s*", re.S)


class ThinkTags:
    """Splits text that may start with reasoning in tags, as it streams."""

    def __init__(self) -> None:
        self.decided = False  # Once this is true, all that follows is plain text.
        self._inside = False
        self._held = ""

    def feed(self, text: str) -> tuple[str, str]:
        """Return the reasoning and the plain text that this piece adds."""
        text, self._held = self._held + text, ""
        if not self._inside:
            text = text.lstrip()
            if not text.startswith(OPEN):
                self.decided = not OPEN.startswith(text)
                self._held = "" if self.decided else text
                return "", text if self.decided else ""
            self._inside, text = True, text.removeprefix(OPEN)
        thought, closed, text = text.partition(CLOSE)
        if closed:
            self.decided = True
            return thought, text
        self._held = thought[-len(CLOSE) :]
        return thought[: -len(CLOSE)], ""

    def flush(self) -> tuple[str, str]:
        return (self._held, "") if self._inside else ("", self._held)


def unopened_thought(text: str) -> tuple[str, str]:
    """Split reasoning from text when the chat template has written the opening tag itself."""
    thought, closed, rest = text.partition(f"{CLOSE}\n")
    return (thought, rest) if closed and not _quotes(thought) else ("", text)


def written_calls(text: str, tools: list[str]) -> tuple[str, list[ToolCall]]:
    """Split off the calls in tags at the end of the text, or one call that is the whole text."""
    prose, tag, rest = text.partition("<tool_call>")
    if tools and tag and not _quotes(prose) and not _CALL.sub("", tag + rest):
        # An unreadable call is still a call, so that the model hears of it and can try again.
        found = _CALL.findall(tag + rest)
        return prose, [_call(written) or ToolCall("unnamed", written) for written in found]
    if text.startswith("{") and (call := _call(text)) and call.tool in tools:
        return "", [call]
    return text, []


def _call(written: str) -> ToolCall | None:
    try:
        value = json.loads(written, strict=False)
    except (ValueError, RecursionError):
        return None
    match value:
        case {"name": str(name), "arguments": given} | {"name": str(name), "parameters": given}:
            return ToolCall(name, given if isinstance(given, str) else json.dumps(given))
    return None


def _quotes(before: str) -> bool:
    """Say whether a tag after this text is only being talked about."""
    return OPEN in before or before.count("```") % 2 == 1 or before.endswith("`")
