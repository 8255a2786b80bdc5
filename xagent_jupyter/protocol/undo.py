"""What Undo offers, is asked for, and has done."""

from typing import Literal

from msgspec import Struct


class Item(Struct, frozen=True):
    kind: Literal["variable", "file"]
    name: str


class Change(Item, frozen=True):
    action: Literal["restore", "remove"]
    changed_since: bool  # The user or another run changed it later, and Undo would lose that work.


class Obstacle(Struct, frozen=True):
    name: str
    reason: str


class Offer(Struct, frozen=True):
    restores: list[Change] = []
    cannot: list[Obstacle] = []
    seen: list[str] = []  # The kernel has tracked these variables for the run.


class Result(Struct, frozen=True):
    restored: list[Item]
    skipped: list[Item]
    cannot: list[Obstacle]


class Request(Struct, frozen=True, forbid_unknown_fields=True):
    turn: int | None = None
    overwrite: list[Item] = []
