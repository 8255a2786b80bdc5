"""What the server tells a page, besides a view. Its TypeScript types are generated from these."""

from typing import Literal, TypedDict

from .states import Outcome, State


class TaskRow(TypedDict):
    """A task as the list of tasks has it. Each field but the id names a column of that table."""

    task_id: str
    state: State
    outcome: Outcome | None
    notebook: str | None
    cell_id: str | None
    prompt: str
    created: float
    turn: int
    done: int
    total: int
    waits: int


class Served(TypedDict):
    path: str
    name: str
    size: int
    url: str


class Presence(TypedDict):
    type: Literal["standing"]
    elsewhere: bool  # Another page has the notebook open.
    leads: bool  # The page that asks has the copy that the user works in.
