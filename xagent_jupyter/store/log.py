"""The event log: one SQLite file that every server of a user shares.

`events` is the truth. `tasks` is an index over it, written in the same transaction, so that
listing tasks and finding the unfinished ones never folds a log.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..protocol import events as e
from ..protocol import fold
from ..protocol.errors import Conflict, NotFound, UnreadableLog, Unusable
from ..protocol.events import Event
from ..protocol.task import Task

# The format's version is the number of these that a file has had, kept in `user_version`.
MIGRATIONS = [
    (
        """CREATE TABLE tasks (
            key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, created REAL NOT NULL,
            owner TEXT, state TEXT, outcome TEXT, notebook TEXT, cell_id TEXT, prompt TEXT,
            turn INTEGER, done INTEGER, total INTEGER, waits INTEGER
        )""",
        "CREATE INDEX tasks_by_owner ON tasks (owner) WHERE owner IS NOT NULL",
        "CREATE INDEX tasks_by_notebook ON tasks (notebook)",
        """CREATE TABLE events (
            task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE, seq INTEGER NOT NULL,
            data TEXT NOT NULL, PRIMARY KEY (task, seq)
        )""",
    ),
]
_LISTED = (
    *(e.Created, e.Moved, e.TurnStarted, e.StatusChanged, e.Listed, e.Planned, e.StepEnded),
    *(e.CallReviewed, e.Decided, e.Asked, e.Answered),
)
_KEY = "(SELECT key FROM tasks WHERE id = ?)"
_decode = msgspec.json.Decoder(Event).decode


def changes_listing(events: Sequence[Event]) -> bool:
    return any(
        isinstance(event, _LISTED) or (isinstance(event, e.CallProposed) and event.review.asks)
        for event in events
    )


class Log:
    def __init__(self, path: Path, owner: str) -> None:
        self.owner = owner  # This server, to which a task belongs while it is active.
        path.touch(0o600)
        self._db = sqlite3.connect(path, timeout=10)
        self._db.row_factory = sqlite3.Row
        try:
            self._migrate(path)
        except sqlite3.DatabaseError as error:
            raise UnreadableLog(
                f"The event log {path} cannot be read ({error}). Move it away to start a new one."
            ) from error

    def _migrate(self, path: Path) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > len(MIGRATIONS):
                raise UnreadableLog(f"{path} is from a newer xagent_jupyter. Upgrade to open it.")
            for number, statements in enumerate(MIGRATIONS[version:], version + 1):
                for statement in (*statements, f"PRAGMA user_version = {number}"):
                    self._db.execute(statement)
        # With these a commit survives the death of the process, and does not wait for the disk.
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("PRAGMA foreign_keys = ON")

    def append(self, task: Task, events: Sequence[Event]) -> None:
        """Store events that have just been applied to the task: all of them, or none."""
        rows = [(task.id, event.seq, msgspec.json.encode(event).decode()) for event in events]
        try:
            with self._db:
                if isinstance(events[0], e.Created):
                    self._db.execute(
                        "INSERT INTO tasks (id, created) VALUES (?, ?)", (task.id, events[0].time)
                    )
                self._db.executemany(f"INSERT INTO events VALUES ({_KEY}, ?, ?)", rows)
                if changes_listing(events):
                    self._index(task)
        except sqlite3.IntegrityError as error:
            raise Conflict("Another server has changed this task. Try again.") from error
        except sqlite3.Error as error:
            raise Unusable(
                f"The event log cannot be written ({error}). Is the disk full?"
            ) from error

    def _index(self, task: Task) -> None:
        run = task.run if task.runs else None
        progress = (
            [s.status == "done" for s in run.plan] or [i.done for i in run.checklist] if run else []
        )
        self._db.execute(
            "UPDATE tasks SET owner = ?, state = ?, outcome = ?, notebook = ?, cell_id = ?,"
            " prompt = ?, turn = ?, done = ?, total = ?, waits = ? WHERE id = ?",
            (
                self.owner if task.active or task.transition else None,
                task.state,
                task.outcome,
                task.origin.notebook,
                task.origin.cell_id,
                task.runs[0].prompt[:200] if task.runs else "",
                task.turn,
                sum(progress),
                len(progress),
                len(task.approvals) + len(task.questions),
                task.id,
            ),
        )

    def read(self, task_id: str, after: int = 0, limit: int = -1) -> list[str]:
        """Events as the JSON that was stored."""
        rows = self._db.execute(
            f"SELECT data FROM events WHERE task = {_KEY} AND seq > ? ORDER BY seq LIMIT ?",
            (task_id, after, limit),
        )
        return [data for (data,) in rows]

    def catch_up(self, task: Task) -> bool:
        """Apply the events that the task has not had yet, and say whether there were any."""
        events = self.read(task.id, task.seq)
        for data in events:
            fold.apply(task, _decode(data))
        return bool(events)

    def owner_of(self, task_id: str) -> str | None:
        row = self._db.execute("SELECT owner FROM tasks WHERE id = ?", (task_id,)).fetchone()
        if row is None:
            raise NotFound(f"There is no task {task_id!r}.")
        owner: str | None = row[0]
        return owner

    def owned(self) -> Iterator[tuple[str, str]]:
        """The id and the owner of every active task."""
        yield from self._db.execute(
            "SELECT id, owner FROM tasks WHERE owner IS NOT NULL"
        ).fetchall()

    def take_over(self, task_id: str, old_owner: str) -> bool:
        with self._db:
            changed = self._db.execute(
                "UPDATE tasks SET owner = ? WHERE id = ? AND owner = ?",
                (self.owner, task_id, old_owner),
            )
        return changed.rowcount == 1

    def listing(
        self, search: str = "", limit: int = -1, offset: int = 0, **equal: str | None
    ) -> list[dict[str, Any]]:
        """`equal` can give a `notebook`, a `cell_id` or a `task_id`."""
        tests = {f"{name} = ?": value for name, value in equal.items() if value is not None}
        if search:
            tests["instr(lower(prompt || ' ' || ifnull(notebook, '')), lower(?))"] = search
        rows = self._db.execute(
            "SELECT id AS task_id, state, outcome, notebook, cell_id, prompt, created, turn, done,"
            f" total, waits FROM tasks WHERE {' AND '.join(tests) or 1}"
            " ORDER BY key DESC LIMIT ? OFFSET ?",
            (*tests.values(), limit, offset),
        )
        return [dict(row) for row in rows]

    def ids_starting(self, start: str) -> list[str]:
        rows = self._db.execute("SELECT id FROM tasks WHERE instr(id, ?) = 1 LIMIT 2", (start,))
        return [task_id for (task_id,) in rows]

    def under(self, path: str) -> list[tuple[str, str]]:
        """The id and notebook of each task of a notebook, or of the notebooks in a folder."""
        return self._db.execute(
            "SELECT id, notebook FROM tasks WHERE notebook = ?1 OR instr(notebook, ?1 || '/') = 1",
            (path,),
        ).fetchall()

    def delete(self, task_id: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM tasks WHERE id = ?", (task_id,))

    def close(self) -> None:
        self._db.close()
