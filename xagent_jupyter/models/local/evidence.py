"""Holds what the model writes against what the conversation has shown."""

import re
from difflib import get_close_matches

from xagent_jupyter.protocol.chat import Message, ModelMessage, ToolCall, ToolResult, UserMessage

_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_FIGURE = re.compile(r"(?<![\w.])(\d+(?:,\d{3})*(?:\.(\d+))?)( ?%| percent)?")
_LIST_MARK = re.compile(r"^\s*\d+[.)] ", re.MULTILINE)


def invented(prose: str, messages: list[Message]) -> list[str]:
    """The figures in `prose` that no user, code or output gave, allowing for rounding."""
    sources = [message.text for message in messages if not isinstance(message, ModelMessage)]
    sources += [message.call.arguments for message in messages if isinstance(message, ToolResult)]
    text = "\n".join(sources)
    ungrouped = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    known = {float(number) for number in re.findall(_NUMBER, f"{text}\n{ungrouped}")}

    def given(figure: str, decimals: str, percent: str) -> bool:
        value, slack = float(figure.replace(",", "")), 0.999 * 10 ** -len(decimals)
        # A share may be given in percent, and grams as kilograms.
        scales = (1, 100) if percent else (1, 0.001) if decimals else (1,)
        return any(abs(number * scale - value) < slack for number in known for scale in scales)

    return [found[0] for found in _FIGURE.findall(_LIST_MARK.sub("", prose)) if not given(*found)]


def misspelt(call: ToolCall, messages: list[Message]) -> dict[str, str]:
    """Names quoted in a call that the engine never listed, each with the nearest that it did."""
    listed = {
        word
        for message in messages
        if isinstance(message, UserMessage) and not message.typed
        for word in re.findall(r"\w+", message.text)
    }
    quoted = re.findall(r"""\[\\?['"](\w+)\\?['"]""", call.arguments)
    return {
        name: nearest[0]
        for name in quoted
        if name not in listed and (nearest := get_close_matches(name, listed, 1, 0.7))
    }
