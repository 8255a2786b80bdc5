"""Splits code at the statement that failed."""

import ast
import re

from . import limits

_BEGINS_ONE = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#]")
_PARSES = 10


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
            ast.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", ran))
            return ran, lines[start]
        except SyntaxError as error:  # That line was inside a bracket or a string.
            starts = [number for number in starts if number < (error.lineno or 0)]
        except (ValueError, RecursionError, MemoryError):
            break
    return "", ""
