"""Finds the statements in code, such as the one that failed."""

import ast
import re
from contextlib import suppress

from . import limits

_BEGINS_ONE = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#]")
_PARSES = 10
# This finds a magic or a shell command, which may stand on the right of an assignment.
_IPYTHON = re.compile(r"(?m)^([ \t]*)(?:\w[\w, ]*= *)?[%!].*")
_UNREADABLE = SyntaxError, ValueError, RecursionError, MemoryError


def split_at(code: str, failed_line: int) -> tuple[str, str]:
    """The whole statements that ran, and the first line of the one that failed.

    Both are empty if that cannot be told. The code may hold IPython's own syntax.
    """
    lines = code.lstrip("\n").split("\n")[:failed_line]
    starts = [number for number, line in enumerate(lines) if _BEGINS_ONE.match(line)]
    for _ in range(_PARSES if len(code) <= limits.MESSAGE_CHARACTERS else 0):
        if not starts:
            break
        ran = "\n".join(lines[: (start := starts.pop())])
        try:
            _parse(ran)
            return ran, lines[start]
        except SyntaxError as error:  # That line was inside a bracket or a string.
            starts = [number for number in starts if number < (error.lineno or 0)]
        except (ValueError, RecursionError, MemoryError):
            break
    return "", ""


def around(code: str, failed_line: int) -> tuple[str, str]:
    """The whole statements that ran, and all of the one that failed. Either can be empty."""
    ran, first = split_at(code, failed_line)
    lines = code.lstrip("\n").split("\n")
    if not first or failed_line > len(lines):
        return "", ""
    with suppress(*_UNREADABLE):
        body = _parse("\n".join(lines)).body
        ends = [statement.end_lineno or 0 for statement in body]
        if end := next((end for end in ends if end >= failed_line), 0):
            return ran, "\n".join(lines[ran.count("\n") + 1 if ran else 0 : end])
    return ran, ""


def indented(code: str, margin: str = "    ") -> str:
    """Indent code, but not the lines inside its strings, whose values that would change."""
    inside: set[int] = set()
    with suppress(*_UNREADABLE):
        for node in ast.walk(_parse(code)):
            if isinstance(node, ast.Constant | ast.JoinedStr):
                inside.update(range(node.lineno, node.end_lineno or 0))
    lines = enumerate(code.split("\n"))
    return "\n".join(margin + line if line and n not in inside else line for n, line in lines)


def _parse(code: str) -> ast.Module:
    with suppress(SyntaxError):  # In plain Python, a line that starts with % is not a magic.
        return ast.parse(code)
    return ast.parse(_IPYTHON.sub(r"\1pass", code))
