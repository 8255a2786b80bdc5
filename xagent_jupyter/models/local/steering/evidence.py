"""Checks what the model writes against what the conversation has shown."""

import re
from difflib import get_close_matches

from ....protocol.chat import Message, ToolCall, ToolResult, UserMessage
from ....protocol.kernel.state import Variable

_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_MINUS = r"(?<![\w)\]%-])[-\u2212\u2013][$€£]?"  # The dash in 10-12 or COVID-19 is no minus.
_FIGURE = re.compile(
    rf"(?P<minus>{_MINUS})?(?<![\w.])"
    r"(?P<size>\d+(?:,\d{3}(?!\d))*(?:\.(?P<decimals>\d+))?(?:e[-+]?\d+)?)"
    r"(?P<percent> ?%| percent)?"
)
# These words stand in for a minus, or say that only the size is meant.
_DIRECTION = re.compile(
    r"\b((by|than|down|below|under|less|fewer|lower|smaller|minus|fell|gaps?)\b|los[est]|short|fall"
    r"|drop|declin|decreas|reduc|shr[aiu]nk|deficit|negativ|invers|differ|absolut|magnitud)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n\n")
_ROW = re.compile(rf"^(\S+(?: \S+)*) {{2,}}(-?{_NUMBER})$", re.MULTILINE)
_SUPERLATIVE = re.compile(r"\b(\w{2,}est|most|least|best|worst|top)\b", re.IGNORECASE)
_LIST_MARK = re.compile(r"^\s*\d+[.)] ", re.MULTILINE)


def invented(prose: str, messages: list[Message]) -> list[str]:
    """The figures in `prose` that no user, code or output gave, allowing for rounding."""
    known = _known(messages)
    figures = _FIGURE.finditer(_LIST_MARK.sub("", prose))
    return [figure[0] for figure in figures if not _is_among(figure, _sizes(figure, known))]


def _known(messages: list[Message]) -> set[float]:
    results = [message for message in messages if isinstance(message, ToolResult)]
    given = [message.text for message in messages if isinstance(message, UserMessage)]
    given += [result.call.arguments for result in results]
    # Only in an output is a minus sure to be a sign: `rows[-5:]` is "the last 5".
    numbers = _numbers(given)
    return _numbers([result.text for result in results]) | numbers | set(map(abs, numbers))


def _numbers(texts: list[str]) -> set[float]:
    text = "\n".join(texts)
    ungrouped = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    found = re.findall(f"({_MINUS})?({_NUMBER})", f"{text}\n{ungrouped}")
    return {-float(number) if minus else float(number) for minus, number in found}


def _sizes(figure: re.Match[str], known: set[float]) -> set[float]:
    """The known numbers, with the signs that the figure's digits would have to match."""
    if figure["minus"]:
        return {-number for number in known}
    before = _SENTENCE_END.split(figure.string[: figure.start()])[-1]
    after = _SENTENCE_END.split(figure.string[figure.end() :])[0]
    return set(map(abs, known)) if _DIRECTION.search(f"{before} {after}") else known


def _is_among(figure: re.Match[str], sizes: set[float]) -> bool:
    """Whether the figure could be one of `sizes`, rounded or cut short."""
    size, decimals = float(figure["size"].replace(",", "")), figure["decimals"] or ""
    # A share may be given in percent, and grams as kilograms.
    scales = (1, 100) if figure["percent"] else (1, 0.001) if decimals else (1,)
    slack = 0.999 * 10 ** -len(decimals) * (size if "e" in figure["size"] else 1)
    return any(abs(n * scale - size) < slack for n in sizes for scale in scales)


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
    return any(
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
