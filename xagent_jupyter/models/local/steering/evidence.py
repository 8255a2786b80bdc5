"""Checks what the model writes against what the conversation has shown."""

import re
from difflib import get_close_matches

from ....protocol.chat import Message, ToolCall, ToolResult, UserMessage
from ....protocol.figures import Source, find
from ....protocol.kernel.state import Variable
from ....protocol.mentions import words_among
from .prompt import code_of

_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_ROW = re.compile(rf"^(\S+(?: \S+)*) {{2,}}(-?{_NUMBER})$", re.MULTILINE)
_SUPERLATIVE = re.compile(r"\b(\w{2,}est|most|least|best|worst|top)\b", re.IGNORECASE)


def invented(prose: str, messages: list[Message]) -> list[str]:
    """The figures in `prose` that no user, code or output gave."""
    # The engine's notes count too. A plan's summary is written from them, and sees no output.
    sources = [Source("message", m.text) for m in messages if isinstance(m, UserMessage)]
    for result in (message for message in messages if isinstance(message, ToolResult)):
        sources += Source("code", code_of(result.call)), Source("output", result.text)
    return [figure.text for figure in find(prose, sources) if not figure.source]


def extremes(question: str, output: str) -> str:
    """A note that names a printed series' extremes. Without it, the model picks the first row."""
    rows = [(float(number), label, number) for label, number in _ROW.findall(output)]
    whole = len(rows) > 1 and ".." not in output and output.count("dtype:") == 1
    if not (whole and _SUPERLATIVE.search(question)):
        return ""
    (*_, high, most), (*_, low, least) = max(rows), min(rows)
    return f"In that output the largest is {high} ({most}), and the smallest is {low} ({least})."


def variables(messages: list[Message]) -> list[Variable]:
    """The variables in the kernel's latest description. An older one may predate a restart."""
    states = (message.kernel for message in reversed(messages) if isinstance(message, UserMessage))
    return next((state.variables for state in states if state), [])


def _names(messages: list[Message]) -> set[str]:
    found = variables(messages)
    return {v.name for v in found} | {column.name for v in found for column in v.columns}


def concerns_data(question: str, messages: list[Message]) -> bool:
    names = [*_names(messages), "column", "columns", "dataset", "rows"]
    return bool(words_among(filter(None, names), question)) or any(
        re.search(rf"(?<!\w){re.escape(name)}(?!\w)", question, re.I) for name in names if name
    )


def misspelt(call: ToolCall, messages: list[Message]) -> dict[str, str]:
    """The unknown names that a call uses as keys, each with the nearest variable or column."""
    names = _names(messages)
    quoted = re.findall(r"""\[\\?['"]([^'"\\\]]+)\\?['"](?!\] =[^=])""", call.arguments)
    return {
        name: nearest[0]
        for name in quoted
        if name not in names and (nearest := get_close_matches(name, names, 1, 0.7))
    }
