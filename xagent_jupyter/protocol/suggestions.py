"""What an unfinished mention could become, for the cell's completer and for the card's."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from . import mentions
from .kernel.state import Variable

Kind = Literal["variable", "column", "file", "folder", "skill"]


class Suggestion(Struct, frozen=True):
    name: str  # Such as `df.unit price`.
    text: str  # This takes the place of what is typed, such as `@df."unit price"`.
    kind: Kind
    detail: str = ""  # This is a variable's or a column's type.


def of(kind: Kind, name: str, detail: str = "", owner: str = "") -> Iterator[Suggestion]:
    """Yields nothing for a name that no mention can spell."""
    if text := mentions.written(name, owner):
        # A folder's quote stays open, so that a file in it can be completed next.
        text = text.rstrip("\"'") if kind == "folder" else text
        yield Suggestion(f"{owner}.{name}" if owner else name, text, kind, detail)


def of_variables(typed: str, variables: Iterable[Variable]) -> Iterator[Suggestion]:
    """The variables, or after a dot the columns of one."""
    owner, dot, _ = typed.partition(".")
    for variable in variables:
        if not dot:
            yield from of("variable", variable.name, variable.type)
        elif variable.name == owner:
            for column in variable.columns:
                yield from of("column", column.name, column.dtype, owner)


def matching(typed: str, suggestions: Iterable[Suggestion]) -> list[Suggestion]:
    """Those that start as typed, in any letter case. If none does, those that hold the end."""
    whole = typed.casefold()
    split = max(whole.rfind("/"), whole.rfind(".")) + 1
    names = [(one.name.casefold(), one) for one in dict.fromkeys(suggestions)]
    found = [one for name, one in names if name.startswith(whole)] or [
        one
        for name, one in names
        if name.startswith(whole[:split]) and whole[split:] in name[split:]
    ]
    return sorted(found, key=lambda one: one.name != typed)
