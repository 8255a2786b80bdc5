"""Takes a prompt out of IPython's hands before it reads `?`, `>>>` or indentation into it."""

import re
import tokenize
from typing import Self

from IPython.core.inputtransformer2 import TokenTransformBase

from .options import split_line

_GAP = r"[^\S\r\n]"  # A Japanese keyboard types a wide space, and a Mac a no-break one.
_FIRST_LINE = re.compile(rf"{_GAP}*(%%?)xagent(?:{_GAP}+(.*?))?{_GAP}*\r?\n?", re.S)
_LINE = re.compile(rf"%xagent{_GAP}+(.*?)\r?\n?", re.S)


def cell_prompt(lines: list[str]) -> list[str]:
    """`%%xagent`, or `%xagent` with no prompt on its line, takes the rest of the cell."""
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    match = _FIRST_LINE.fullmatch(lines[start]) if lines else None
    if not match or (match[1] == "%" and split_line(match[2] or "")[1]):
        return lines
    body = "".join(lines[start + 1 :]) or "\n"
    return [f"get_ipython().run_cell_magic('xagent', {match[2] or ''!r}, {body!r})\n"]


# Without this, a console would take the cell as complete after its first line.
cell_prompt.has_side_effects = True  # type: ignore[attr-defined]


class LinePrompt(TokenTransformBase):
    """Matches `%xagent` and a prompt, at the start of any statement."""

    priority = 0

    @classmethod
    def find(cls, tokens_by_line: list[list[tokenize.TokenInfo]]) -> Self | None:
        for tokens in tokens_by_line:
            layout = (tokenize.INDENT, tokenize.DEDENT)
            first = next((token for token in tokens if token.type not in layout), None)
            if first and first.string == "%" and _LINE.match(first.line[first.start[1] :]):
                return cls(first.start)
        return None

    def transform(self, lines: list[str]) -> list[str]:
        line = lines[self.start_line]
        match = _LINE.fullmatch(line[self.start_col :])
        assert match
        call = f"{line[: self.start_col]}get_ipython().run_line_magic('xagent', {match[1]!r})\n"
        return [*lines[: self.start_line], call, *lines[self.start_line + 1 :]]
