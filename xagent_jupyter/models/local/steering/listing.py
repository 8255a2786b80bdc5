"""Reads back what the engine has told the model of the kernel.

A model is given only messages, so this is the one place that knows their wording. It is written
by `kernel/variables.py` and `engine/prompts.py`.
"""

import ast
import re
from dataclasses import dataclass

from ....protocol.chat import Message, UserMessage
from ....protocol.task import variables_in

_HEADINGS = ("Variables in the kernel:", "The kernel has no variables.")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# A name, and then in brackets its type, and labels that may hold anything.
_COLUMN = re.compile(rf"""({_QUOTED}|\w+) \((?:{_QUOTED}|[^'"])*?\)(?:, |$)""")


@dataclass(frozen=True)
class Variable:
    kind: str  # Such as "int" or "pandas DataFrame".
    columns: list[str]


@dataclass(frozen=True)
class Listing:
    variables: dict[str, Variable]  # Those that matter most come first.

    @property
    def tables(self) -> list[str]:
        return [name for name, found in self.variables.items() if found.kind.endswith("DataFrame")]

    @property
    def names(self) -> set[str]:
        """Of the variables and their columns."""
        return set(self.variables).union(*(found.columns for found in self.variables.values()))


def listing(messages: list[Message]) -> Listing:
    """The latest. An earlier one may be from before a restart, or a deletion."""
    said = (m.text for m in reversed(messages) if isinstance(m, UserMessage) and not m.typed)
    text = next((text for text in said if text.startswith(_HEADINGS)), "")
    summaries = variables_in(text.partition("\n\n")[0])
    return Listing({name: _variable(summary) for name, summary in summaries.items()})


def _variable(summary: str) -> Variable:
    kind, _, details = summary.partition(", ")
    return Variable(kind, [*map(_unquoted, _COLUMN.findall(details.partition(": ")[2]))])


def _unquoted(name: str) -> str:
    try:
        return str(ast.literal_eval(name)) if name[0] in "'\"" else name
    except SyntaxError:  # It was cut short in the middle of an escape.
        return name[1:-1]
