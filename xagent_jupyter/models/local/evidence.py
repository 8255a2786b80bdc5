"""Holds what the model writes against what the conversation has shown."""

import re
from difflib import get_close_matches

from xagent_jupyter.models.local.listing import listing
from xagent_jupyter.protocol.chat import Message, ModelMessage, ToolCall, ToolResult

_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_FIGURE = re.compile(r"(?<![\w.])(\d+(?:,\d{3}(?!\d))*(?:\.(\d+))?(?:e[-+]?\d+)?)( ?%| percent)?")
_ROW = re.compile(rf"^(\S+(?: \S+)*) {{2,}}(-?{_NUMBER})$", re.MULTILINE)
_SUPERLATIVE = re.compile(r"\b(\w{2,}est|most|least|best|worst|top)\b", re.IGNORECASE)
_LIST_MARK = re.compile(r"^\s*\d+[.)] ", re.MULTILINE)


def invented(prose: str, messages: list[Message]) -> list[str]:
    """The figures in `prose` that no user, code or output gave, allowing for rounding."""
    known = _known(messages)
    figures = _FIGURE.finditer(_LIST_MARK.sub("", prose))
    return [figure[1] for figure in figures if _source(figure, known) is None]


def rounded(prose: str, messages: list[Message]) -> str:
    """`prose` with each figure that was cut short, not rounded, put right."""
    known = _known(messages)

    def put_right(figure: re.Match[str]) -> str:
        source, places = _source(figure, known), len(figure[2] or "")
        if source is None or not places or "e" in figure[1]:
            return figure[0]
        if source not in known and not figure[3]:  # In other units, it may be chance.
            return figure[0]
        if abs(source - _value(figure)) <= 0.5001 * 10**-places:
            return figure[0]
        return f"{source:{',' * (',' in figure[1])}.{places}f}{figure[3] or ''}"

    return _FIGURE.sub(put_right, prose)


def _known(messages: list[Message]) -> set[float]:
    sources = [message.text for message in messages if not isinstance(message, ModelMessage)]
    sources += [message.call.arguments for message in messages if isinstance(message, ToolResult)]
    text = "\n".join(sources)
    ungrouped = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    return {float(number) for number in re.findall(_NUMBER, f"{text}\n{ungrouped}")}


def _value(figure: re.Match[str]) -> float:
    return float(figure[1].replace(",", ""))


def _source(figure: re.Match[str], known: set[float]) -> float | None:
    """The nearest known number that a figure could stand for."""
    value, decimals = _value(figure), figure[2] or ""
    # A share may be given in percent, and grams as kilograms.
    scales = (1, 100) if figure[3] else (1, 0.001) if decimals else (1,)
    slack = 0.999 * 10 ** -len(decimals) * (value if "e" in figure[1] else 1)
    near = (n * scale for n in known for scale in scales if abs(n * scale - value) < slack)
    return min(near, key=lambda number: abs(number - value), default=None)


def extremes(question: str, output: str) -> str:
    """For "which is highest?", of one printed series. Left alone, the model takes its first row."""
    rows = [(float(number), label, number) for label, number in _ROW.findall(output)]
    whole = len(rows) > 1 and ".." not in output and output.count("dtype:") == 1
    if not (whole and _SUPERLATIVE.search(question)):
        return ""
    (*_, high, most), (*_, low, least) = max(rows), min(rows)
    return f"In that output the largest is {high} ({most}), and the smallest is {low} ({least})."


def concerns_data(question: str, messages: list[Message]) -> bool:
    names = [*listing(messages).names, "column", "columns", "dataset", "rows"]
    return any(
        re.search(rf"(?<!\w){re.escape(name)}(?!\w)", question, re.I) for name in names if name
    )


def misspelt(call: ToolCall, messages: list[Message]) -> dict[str, str]:
    """Names quoted in a call that the engine never listed, each with the nearest that it did."""
    names = listing(messages).names
    quoted = re.findall(r"""\[\\?['"]([^'"\\\]]+)\\?['"](?!\] =[^=])""", call.arguments)
    return {
        name: nearest[0]
        for name in quoted
        if name not in names and (nearest := get_close_matches(name, names, 1, 0.7))
    }
