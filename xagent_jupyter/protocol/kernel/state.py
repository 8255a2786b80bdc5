"""What a kernel says about itself. It is logged as it is here, so these are part of the format.

Whatever needs to know about a variable reads these fields. Nothing reads a `summary` back.
"""

from typing import Literal

from msgspec import Struct


class _Value(Struct, frozen=True, omit_defaults=True):
    pass


class Content(_Value, frozen=True):
    """What a model would guess wrongly about a column's values."""

    sampled: bool = False  # Only some of the rows were looked at.
    missing: int = 0  # For a sample, this is 1 if any are missing.
    labels: list[str] = []  # All its values, if they are a few short texts.
    figure: str = ""  # For numbers that are held as text, the shape of one, such as "9,999.99".

    @property
    def summary(self) -> str:
        text = f", {'some' if self.sampled else self.missing} missing" if self.missing else ""
        if self.labels:
            return f"{text}: {', '.join(map(repr, self.labels))}{', …' * self.sampled}"
        return f"{text}, numbers as text, shaped like {self.figure!r}" if self.figure else text


class Column(_Value, frozen=True):
    name: str
    dtype: str
    literal: str = ""  # How Python writes a name that is not a plain word, such as ' a' or 2020.
    content: Content | None = None  # None if it was not looked at.

    @property
    def summary(self) -> str:
        content = self.content.summary if self.content else ""
        return f"{self.literal or self.name} ({self.dtype}{content})"


class Variable(_Value, frozen=True):
    name: str
    type: str  # Such as "int" or "pandas DataFrame".
    # The first release kept only a summary. A `worded` variable has all of that as its `type`.
    kind: Literal["table", "series", "array", "sized", "function", "other", "worded"] = "other"
    shape: list[int] = []
    dtype: str = ""
    value: str = ""  # Only a number, a truth value or None is given.
    columns: list[Column] = []  # A table's first ones.
    index: list[str] = []  # The names of a table's index.
    parameters: list[str] = []

    @property
    def is_table(self) -> bool:
        return self.kind == "table" or (self.kind == "worded" and "DataFrame" in self.type)

    @property
    def summary(self) -> str:
        match self.kind, self.shape:
            case "table", [rows, width]:
                indexed = f", indexed by {', '.join(self.index)}" if self.index else ""
                columns = ", ".join(column.summary for column in self.columns)
                more = f", and {rest} more" if (rest := width - len(self.columns)) else ""
                return f"{self.type}, {rows} rows × {width} columns{indexed}: {columns}{more}"
            case "series", [length]:
                return f"{self.type}, {length} values ({self.dtype})"
            case "array", shape:
                return f"{self.type}, shape {tuple(shape)} ({self.dtype})"
            case "sized", [length]:
                return f"{self.type}, length {length}"
            case "function", _:
                return f"{self.type} ({', '.join(self.parameters)})"
        return f"{self.type}, {self.value}" if self.value else self.type


class RanCell(_Value, frozen=True):
    source: str
    error: str = ""
    answer: str = ""  # The agent's, if the cell asked it something.
    digest: str = ""  # This is of the source as it was typed.


class Hidden(_Value, frozen=True):
    """How to show a cell in which the kernel has found a secret."""

    source: str
    outputs: bool = False  # They may show a secret that is too ordinary a word to be masked.


class KernelState(_Value, frozen=True):
    variables: list[Variable] = []  # Those that matter most come first.
    more_variables: int = 0
    modules: dict[str, str] = {}  # The name of each module, by the variable that holds it.
    cells: list[RanCell] = []  # The last ones that were run, oldest first.
    # The key is a source's digest. This and `cells` are worded with the notebook, and not logged.
    hidden: dict[str, Hidden] = {}
