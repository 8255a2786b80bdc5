"""The event log, which every server of a user shares.

`events` is the truth. `tasks` is an index over it, written in the same transaction, so that
listing tasks and finding the live ones never folds a log. A live task has an `owner`, the one
server that may add to it. Each change to a row gives it the next `revision`, by which the other
servers hear of it.
"""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import msgspec

from ..protocol import events as e
from ..protocol import fold
from ..protocol.answers import TaskRow
from ..protocol.errors import Conflict, NotFound, Unusable
from ..protocol.events import Event
from ..protocol.task import Task
from .database import Database

SEARCHED_CHARACTERS = 2000  # A search covers this much of a task's first prompt.
# Events of these sizes are compressed. A shorter would not shrink, and a longer would be slow.
COMPRESSED = range(2**9, 2**18)
_LISTED = (
    *(e.Created, e.Moved, e.TurnStarted, e.StatusChanged, e.Listed, e.Planned, e.StepEnded),
    *(e.CallReviewed, e.Decided, e.Asked, e.Answered),
)
_COLUMNS = [name for name in TaskRow.__annotations__ if name != "task_id"]
_KEY = "(SELECT key FROM tasks WHERE id = ?)"
_REVISION = "(SELECT ifnull(max(revision), 0) FROM tasks)"
_decode = msgspec.json.Decoder(Event).decode


class Damaged(Unusable):
    """One task's events cannot be read. The rest of the log is sound."""


def _changes_row(task: Task, events: Sequence[Event]) -> bool:
    return not task.live or any(
        isinstance(event, _LISTED) or (isinstance(event, e.CallProposed) and event.review.asks)
        for event in events
    )


class Log:
    def __init__(self, path: Path, owner: str) -> None:
        self.owner = owner  # This is the id of the server that writes through this object.
        self.database = Database(path)
        self._read, self._writing = self.database.read, self.database.writing
        self._heard = self._read(f"SELECT {_REVISION}")[0][0]

    def append(self, task: Task, events: Sequence[Event]) -> bool:
        """Store events that have just been applied to a claimed task: all of them, or none.

        Returns whether the task's row has changed.
        """
        rows = [(task.id, event.seq, _packed(event)) for event in events]
        with self._writing() as db:
            if isinstance(events[0], e.Created):
                db.execute(
                    "INSERT INTO tasks (id, created, revision) VALUES (?, ?, 0)",
                    (task.id, events[0].time),
                )
            db.executemany(f"INSERT INTO events VALUES ({_KEY}, ?, ?)", rows)
            if changed := _changes_row(task, events):
                self._revise(db, task.id, owner=self.owner if task.live else None, **_row(task))
        return changed

    def _revise(self, db: sqlite3.Connection, task_id: str, **values: object) -> None:
        db.execute(
            f"UPDATE tasks SET revision = {_REVISION} + 1, writer = ?,"
            f" {', '.join(f'{name} = ?' for name in values)} WHERE id = ?",
            (self.owner, *values.values(), task_id),
        )

    def read(self, task_id: str, after: int = 0, limit: int = -1) -> list[str]:
        """Return a task's events as JSON."""
        query = f"SELECT data FROM events WHERE task = {_KEY} AND seq > ? ORDER BY seq LIMIT ?"
        rows = self._read(query, task_id, after, limit)
        with self._intact(task_id):
            return [d if isinstance(d, str) else zlib.decompress(d).decode() for (d,) in rows]

    def catch_up(self, task: Task, limit: int = -1) -> int:
        """Apply the events that the task has not had yet, and count them."""
        events = self.read(task.id, task.seq, limit)
        with self._intact(task.id):
            for data in events:
                fold.apply(task, _decode(data))
        return len(events)

    @contextmanager
    def _intact(self, task_id: str) -> Iterator[None]:
        try:
            yield
        except (msgspec.DecodeError, zlib.error) as error:
            raise Damaged(
                f"An event of the task {task_id} is damaged ({error}). "
                f"It is kept as it is, in {self.database.path}, until you delete the task."
            ) from error

    def is_at_rest(self, task_id: str, seq: int) -> bool:
        """Say whether the task is not live, and `seq` is the number of its last event."""
        query = f"SELECT max(seq) FROM events WHERE task = {_KEY}"
        return not self.owner_of(task_id) and self._read(query, task_id)[0][0] == seq

    def owner_of(self, task_id: str) -> str | None:
        for (owner,) in self._read(
            "SELECT owner FROM tasks WHERE id = ? AND deleted IS NULL", task_id
        ):
            return str(owner) if owner else None
        raise NotFound(f"There is no task {task_id!r}.")

    def owned_by_others(self) -> dict[str, str]:
        query = "SELECT id, owner FROM tasks WHERE owner IS NOT NULL AND owner != ?"
        return {row["id"]: row["owner"] for row in self._read(query, self.owner)}

    def claim(self, task: Task) -> None:
        """Become the owner of a task at rest, unless another server has got there first."""
        with self._writing() as db:
            claimed = db.execute(
                "UPDATE tasks SET owner = ?1 WHERE id = ?2 AND ifnull(owner, ?1) = ?1"
                " AND deleted IS NULL"
                " AND NOT EXISTS (SELECT 1 FROM events WHERE task = key AND seq > ?3)",
                (self.owner, task.id, task.seq),
            )
        if not claimed.rowcount:
            self.owner_of(task.id)
            raise Conflict("Another server has changed this task. Try again.")

    def hand_over(self, task_id: str, old: str, new: str | None) -> bool:
        with self._writing() as db:
            query = "UPDATE tasks SET owner = ? WHERE id = ? AND owner = ?"
            return db.execute(query, (new, task_id, old)).rowcount == 1

    def news(self) -> list[str]:
        """Return the tasks whose rows other servers have changed since the last call."""
        self.database.check_version()
        rows = self._read("SELECT id, writer, revision FROM tasks WHERE revision > ?", self._heard)
        self._heard = max((row["revision"] for row in rows), default=self._heard)
        return [row["id"] for row in rows if row["writer"] != self.owner]

    def listing(
        self,
        search: str = "",
        limit: int = -1,
        offset: int = 0,
        unfinished: bool = False,
        **equal: str | None,
    ) -> list[TaskRow]:
        """List tasks, newest first. `equal` can give a `notebook`, a `cell_id` or a `task_id`."""
        tests = {f"{name} = ?": value for name, value in equal.items() if value is not None}
        if search:
            tests["instr(words, ?)"] = search.lower()
        conditions = ["deleted IS NULL", *["outcome IS NULL"] * unfinished, *tests]
        query = (
            f"SELECT id AS task_id, {', '.join(_COLUMNS)} FROM tasks"
            f" WHERE {' AND '.join(conditions)} ORDER BY key DESC LIMIT ? OFFSET ?"
        )
        return [
            cast(TaskRow, dict(row)) for row in self._read(query, *tests.values(), limit, offset)
        ]

    def ids_starting(self, start: str) -> list[str]:
        query = "SELECT id FROM tasks WHERE instr(id, ?) = 1 AND deleted IS NULL LIMIT 2"
        return [task_id for (task_id,) in self._read(query, start)]

    def under(self, path: str) -> list[sqlite3.Row]:
        """Return the id and notebook of each task whose notebook is this path, or is under it."""
        return self._read(  # "0" is the character after "/".
            "SELECT id, notebook FROM tasks"
            " WHERE notebook = ?1 OR (notebook > ?1 || '/' AND notebook < ?1 || '0')",
            path,
        )

    # Deleting goes from "hidden" to "erased" to "scrubbed", and any server can carry it on.

    def hide(self, task_id: str) -> None:
        """Blank a claimed task's row, so that only its id is left."""
        blank = dict.fromkeys([*_COLUMNS, "words", "owner"])
        with self._writing() as db:
            self._revise(db, task_id, deleted="hidden", **blank)

    def hidden(self) -> list[str]:
        return [row["id"] for row in self._read("SELECT id FROM tasks WHERE deleted = 'hidden'")]

    def erase(self, task_id: str, most: int) -> bool:
        """Remove some of a hidden task's events, and say whether there may be more."""
        with self._writing() as db:
            some = f"SELECT rowid FROM events WHERE task = {_KEY} LIMIT ?"
            if db.execute(f"DELETE FROM events WHERE rowid IN ({some})", (task_id, most)).rowcount:
                return True
            db.execute("UPDATE tasks SET deleted = 'erased' WHERE id = ?", (task_id,))
            return False

    def close(self) -> None:
        self.database.close()


def _packed(event: Event) -> str | bytes:
    data = msgspec.json.encode(event)
    return zlib.compress(data, 1) if len(data) in COMPRESSED else data.decode()


def _row(task: Task) -> dict[str, object]:
    run = task.run if task.runs else None
    progress = (
        [s.status == "done" for s in run.plan] or [i.done for i in run.checklist] if run else []
    )
    prompt = task.runs[0].prompt if task.runs else ""
    return {
        "state": task.state,
        "outcome": task.outcome,
        "notebook": task.origin.notebook,
        "cell_id": task.origin.cell_id,
        "prompt": prompt[:200],
        "turn": task.turn,
        "done": sum(progress),
        "total": len(progress),
        "waits": len(task.approvals) + len(task.questions),
        "words": f"{prompt[:SEARCHED_CHARACTERS]} {task.origin.notebook or ''}".lower(),
    }
