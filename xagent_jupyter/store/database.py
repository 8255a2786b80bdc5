"""The SQLite file under the event log: its format, its journal, and what its errors mean."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from ..protocol.errors import Unusable
from .folder import is_local

# The format's version is the number of these that a file has had, kept in `user_version`.
MIGRATIONS = [
    (
        """CREATE TABLE tasks (
            key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
            revision INTEGER NOT NULL, writer TEXT, owner TEXT, deleted TEXT,
            state TEXT, outcome TEXT, notebook TEXT, cell_id TEXT, prompt TEXT, created REAL,
            turn INTEGER, done INTEGER, total INTEGER, waits INTEGER, words TEXT
        )""",
        "CREATE INDEX tasks_by_revision ON tasks (revision)",
        "CREATE INDEX tasks_by_owner ON tasks (owner) WHERE owner IS NOT NULL",
        "CREATE INDEX tasks_by_notebook ON tasks (notebook)",
        "CREATE INDEX unfinished_tasks ON tasks (key) WHERE deleted IS NULL AND outcome IS NULL",
        "CREATE INDEX deleted_tasks ON tasks (deleted) WHERE deleted IS NOT NULL",
        """CREATE TABLE events (
            task INTEGER NOT NULL REFERENCES tasks, seq INTEGER NOT NULL,
            data NOT NULL, PRIMARY KEY (task, seq)
        )""",
    ),
    (),  # The tables stay, but there are events that a server of format 1 could not read.
]
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB


def connect(path: Path, patience: float = 10) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=patience, check_same_thread=False)
    db.row_factory = sqlite3.Row
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA wal_autocheckpoint = 0")  # `Upkeep` does checkpoints, which are slow.
    # In WAL mode a commit then survives the death of the process, and does not wait for the disk.
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA fullfsync = ON")  # A Mac's plain fsync leaves the data in the drive's cache.
    return db


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fsync(descriptor)


class Database:
    """Everything here raises `Unusable`, with what to do about it, in place of SQLite's errors."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.quiet = Path(f"{path}-quiet")  # A scrub makes this file, and a write removes it.
        self.condemned = ""  # Once set, this says why nothing more may be written.
        # SQLite refuses, and does not wait, when two connections choose a journal at once.
        with FileLock(f"{path}.lock", mode=0o600), self.explained():
            path.touch(0o600)
            path.chmod(0o600)  # SQLite gives its other files the same mode.
            self._db = connect(path)
            version = self.check_version()
            # WAL needs shared memory, which two machines do not have. Only a new file gets it, or
            # the machine that exports a folder would undo the choice of those that mount it.
            if not is_local(path):
                self._db.execute("PRAGMA journal_mode = DELETE")
            elif not version:
                self._db.execute("PRAGMA journal_mode = WAL")
            if self.read("PRAGMA journal_mode")[0][0] != "wal":
                self._db.execute("PRAGMA synchronous = EXTRA")  # Each commit waits for the disk.
            for number, statements in enumerate(MIGRATIONS[version:], version + 1):
                with self.writing() as db:
                    for statement in ("BEGIN", *statements, f"PRAGMA user_version = {number}"):
                        db.execute(statement)

    def check_version(self) -> int:
        version: int = self.read("PRAGMA user_version")[0][0]
        if version > len(MIGRATIONS):
            self.condemned = f"{self.path} is from a newer xagent_jupyter. Upgrade to open it."
            raise Unusable(self.condemned)
        return version

    def read(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self.explained():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Run the block as one transaction."""
        if self.condemned:
            raise Unusable(self.condemned)
        with suppress(OSError):
            self.quiet.unlink()
        with self.explained(), self._db:
            yield self._db

    def sync(self) -> None:
        """Wait until every commit so far would survive a power cut. It is safe in any thread.

        This is what SQLite does after a commit with `synchronous = FULL`, but it holds no lock. If
        there is no write-ahead log, the commits are in the main file, which SQLite syncs itself.
        """
        try:
            with suppress(FileNotFoundError), Path(f"{self.path}-wal").open("r+b", 0) as wal:
                _flush(wal.fileno())
        except OSError as error:
            raise Unusable(
                f"The event log {self.path} cannot be written to the disk ({error.strerror})."
            ) from error

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # Python's own errors have none.
            if code in _DAMAGE:
                self.condemned = (
                    f"The event log {self.path} is damaged ({error}), and is kept as it is. "
                    "To start a new one, stop the server and move it away."
                )
                raise Unusable(self.condemned) from error
            hint = "Try again." if code == sqlite3.SQLITE_BUSY else "Is the disk full?"
            raise Unusable(f"The event log {self.path} cannot be used ({error}). {hint}") from error
