"""Chooses the variables that a model has room for, and gives each its line."""

from msgspec.structs import replace

from ...protocol.kernel.state import Column, Variable


def lines(variables: list[Variable]) -> list[str]:
    listing = _Listing()
    return [listing.add(variable) for variable in variables]


def fitted(variables: list[Variable], characters: int, small: bool) -> list[Variable]:
    """What the user has pointed at has as much room again, except in a `small` context.

    A small context is slow to read. So it gets no values of strings and no schemas unasked, and
    what shared columns save is not spent on more variables.
    """
    kept: list[Variable] = []
    listing, extra = _Listing(), 0 if small else characters
    pointed = sum(variable.in_full for variable in variables)
    for variable in variables:
        if variable.in_full:
            variable = _within(variable, (extra or characters) // pointed)
        elif small:
            variable = variable.plain
        size = len(_line(variable) if small else listing.line(variable))
        if variable.in_full and extra:
            size = max(size - extra // pointed, 0)
        if size <= characters:
            kept.append(variable)
            listing.add(variable)
            characters -= size
    return kept


def _within(variable: Variable, characters: int) -> Variable:
    """Leave out its last columns, and if need be all that pointing at it has added."""
    over, columns = len(_line(variable)) - characters, list(variable.columns)
    if over <= 0:
        return variable
    over += len(f", and {len(columns)} more")
    while over > 0 and len(columns) > 1:
        over -= len(f", {columns.pop().summary}")
    return replace(variable, columns=columns) if over <= 0 else variable.plain


def _line(variable: Variable) -> str:
    return f"- {variable.name}: {variable.summary}"


class _Listing:
    """Remembers the tables whose columns are written out, so that others can refer to them."""

    def __init__(self) -> None:
        self._tables: list[Variable] = []

    def line(self, variable: Variable) -> str:
        likenesses = (_likeness(variable, other) for other in self._tables if variable.columns)
        shared = [f"- {variable.name}: {variable.summary_with(t)}" for t in likenesses if t]
        return min([_line(variable), *shared], key=len)

    def add(self, variable: Variable) -> str:
        line = self.line(variable)
        if variable.columns and line == _line(variable):
            self._tables.append(variable)
        return line


def _likeness(table: Variable, other: Variable) -> str:
    """A table's columns in terms of another's, if most are the same and in the same order."""
    own, others = ({c.literal or c.name: c for c in each.columns} for each in (table, other))
    shared = [name for name in own if name in others]
    unique = (len(own), len(others)) == (len(table.columns), len(other.columns))
    if 2 * len(shared) < len(own) or not unique or shared != [n for n in others if n in own]:
        return ""
    # What was found in the other table's rows says nothing of this one's.
    unseen = any(others[name].content and not own[name].content for name in shared)
    text = f"the {'column names and types' if unseen else 'columns'} listed for {other.name}"
    if dropped := [name for name in others if name not in own]:
        text += f", without {', '.join(dropped)}"
    differing = [c.summary for name, c in own.items() if _differs(c, others.get(name))]
    return f"{text}, but with {', '.join(differing)}" if differing else text


def _differs(column: Column, twin: Column | None) -> bool:
    if twin and not column.content:
        return (column.dtype, column.dimensions) != (twin.dtype, twin.dimensions)
    return not twin or column.summary != twin.summary
