"""What a kernel says about itself. It is logged as it is here, so these are part of the format.

Whatever needs to know about a variable reads these fields. Nothing reads a `summary` back.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

COLUMNS = 60  # So many of a table's columns are described, unless the user points at it.
UNKNOWN = -1  # In a shape, this is a length that it would take a computation to find.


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


class Profile(_Value, frozen=True):
    """The values of a column that the user has pointed at."""

    rows: int  # So many were looked at.
    distinct: int
    least: str = ""
    most: str = ""
    commonest: list[tuple[str, int]] = []  # Each is a value as Python writes it, and its count.

    @property
    def summary(self) -> str:
        text = f"{self.distinct} distinct in {self.rows} rows"
        text += f", from {self.least} to {self.most}" if self.least else ""
        counts = ", ".join(f"{value} ({count})" for value, count in self.commonest)
        return f"{text}, most often {counts}" if counts else text


class Column(_Value, frozen=True):
    name: str
    dtype: str
    literal: str = ""  # How Python writes a name that is not a plain word, such as ' a' or 2020.
    content: Content | None = None  # None if it was not looked at.
    dimensions: list[str] = []  # A dataset's variables count as its columns, and have these.
    profile: Profile | None = None

    @property
    def summary(self) -> str:
        content = self.content.summary if self.content else ""
        over = f" over {' × '.join(self.dimensions)}" if self.dimensions else ""
        text = f"{self.literal or self.name} ({self.dtype}{over}{content})"
        if not self.profile:
            return text
        sampled = "in a sample, " if self.content and self.content.sampled else ""
        return f"{text}: {sampled}{self.profile.summary}"


class Variable(_Value, frozen=True):
    name: str
    type: str  # Such as "int" or "pandas DataFrame".
    # The first release kept only a summary. A `worded` variable has all of that as its `type`.
    kind: Literal["table", "series", "array", "dataset", "sized", "function", "other", "worded"] = (
        "other"
    )
    shape: list[int] = []  # A dataset's is the number of its variables.
    dtype: str = ""
    value: str = ""  # A number, a truth value, None or a short string, or more if `in_full`.
    columns: list[Column] = []  # A table's first ones.
    index: list[str] = []  # The names of a table's index, or of xarray's coordinates.
    parameters: list[str] = []
    sizes: dict[str, int] = {}  # These are xarray's dimensions.
    by_schema: bool = False  # Earlier releases gave only the type of such an object.
    in_full: bool = False  # The user has pointed at it, or at some of its columns.
    pointed: list[Column] = []  # These are those columns. A series or an array is its own.

    @property
    def is_table(self) -> bool:
        return self.kind == "table" or (self.kind == "worded" and "DataFrame" in self.type)

    @property
    def plain(self) -> "Variable":
        """What earlier releases said of it, which is also what a small context is told."""
        if self.by_schema:
            return Variable(self.name, self.type)
        value = self.value if self.type in ("bool", "int", "float", "NoneType") else ""
        return replace(self, value=value, columns=self.columns[:COLUMNS], in_full=False, pointed=[])

    @property
    def summary(self) -> str:
        return self.summary_with(", ".join(column.summary for column in self.columns))

    def summary_with(self, columns: str) -> str:
        """The summary, with these words for the columns that it has."""
        if self.kind in ("table", "dataset") and self.shape:
            rest = self.shape[-1] - len(self.columns)
            text = f"{self._outline}: {columns}{f', and {rest} more' if rest else ''}"
        else:
            text = f"{self._outline}, {self.value}" if self.value else self._outline
        return "\n  - ".join([text, *(column.summary for column in self.pointed)])

    @property
    def _outline(self) -> str:
        indexed = f", indexed by {', '.join(self.index)}" if self.index else ""
        sizes = ", ".join(f"{name}: {size}" for name, size in self.sizes.items())
        match self.kind, self.shape:
            case "table", [rows, width] if rows == UNKNOWN:
                return f"{self.type}, not computed, {width} columns{indexed}"
            case "table", [rows, width]:
                return f"{self.type}, {rows} rows × {width} columns{indexed}"
            case "series", [length]:
                count = "not computed" if length == UNKNOWN else f"{length} values"
                return f"{self.type}, {count} ({self.dtype})"
            case "array", shape:
                lengths = f"({sizes})" if sizes else str(tuple(shape)).replace(str(UNKNOWN), "?")
                return f"{self.type}, shape {lengths} ({self.dtype}){indexed}"
            case "dataset", [count]:
                return f"{self.type}, dimensions ({sizes}){indexed}, {count} variables"
            case "sized", [length]:
                return f"{self.type}, length {length}"
            case "function", _:
                return f"{self.type} ({', '.join(self.parameters)})"
        return self.type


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
    versions: dict[str, str] = {}  # These are Python's and those of the libraries in use.
    # A mention is completed from these, which are all the variables. No model or log gets them.
    names: list[Variable] = []
    # The key is a source's digest. This and `cells` are worded with the notebook, and not logged.
    hidden: dict[str, Hidden] = {}
