"""Lets a small model go on from the statement at which its code failed."""

import ast
import re

_PLACE = re.compile(r"^  line (\d+), in <module>", re.MULTILINE)


def resumption(code: str, error: str) -> str:
    """The statements that ran before an error, and a comment that asks for the rest another way.

    A model that starts afresh tends to write the very same code, and so does its first part twice.
    """
    place = _PLACE.search(error)
    try:
        statements = ast.parse(code).body
    except SyntaxError:  # Or IPython's own syntax.
        return ""
    begun = [statement for statement in statements if place and statement.lineno <= int(place[1])]
    if not begun:
        return ""
    lines = code.splitlines(keepends=True)[: begun[-1].lineno]
    failed = lines.pop().strip()
    return f"{''.join(lines)}# This fails: {failed}\n# The rest, done another way:\n"
