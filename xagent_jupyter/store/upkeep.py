"""The work on the log's file that waits for the disk, done in a thread."""

import asyncio
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from ..protocol.errors import Unusable
from .database import Database, connect

APPLICATION_ID = 0x78616774  # It spells "xagt".
# The write-ahead log is emptied past these sizes: while nothing runs, as a run ends, at any time.
SMALL_BYTES, LARGE_BYTES, MOST_BYTES = 2**15, 2**18, 2**25
RETRY_SECONDS = 60  # A scrub that did not finish is tried again after this long.
CHECK_STEPS = 1000  # After this many of SQLite's steps, a scrub checks for waiting writers.


class Upkeep:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._wal = Path(f"{database.path}-wal")
        self._lock = asyncio.Lock()
        self._next_scrub = 0.0

    @property
    def backlog(self) -> int:
        try:
            return self._wal.stat().st_size
        except FileNotFoundError:
            return 0

    async def run(self, now: bool = False) -> None:
        """A task that writes meanwhile has to wait, so most of this is left until none runs."""
        async with self._lock:
            quiet = not self._any("owner IS NOT NULL AND state = 'running'")
            may_scrub = quiet and (now or time.monotonic() >= self._next_scrub)
            scrub = may_scrub and self._any("deleted = 'erased'")
            due = self.backlog > (SMALL_BYTES if quiet else MOST_BYTES)
            if (now or scrub or due) and not self._database.condemned:
                if scrub:
                    with suppress(OSError):  # Without the file, the scrub ends at its first check.
                        self._database.quiet.touch(0o600)
                # Whatever is in the way, such as another server or a full disk, it is tried again.
                with suppress(Unusable), self._database.explained():
                    await asyncio.to_thread(self._work, scrub)

    def _any(self, condition: str) -> bool:
        return bool(self._database.read(f"SELECT 1 FROM tasks WHERE {condition} LIMIT 1"))

    def _work(self, scrub: bool) -> None:
        with closing(connect(self._database.path, patience=0.1)) as db:
            try:
                if scrub:
                    self._scrub(db)
            finally:
                self._checkpoint(db)

    def _scrub(self, db: sqlite3.Connection) -> None:
        """`secure_delete` misses the copies that were left when rows moved between pages."""
        erased = db.execute("SELECT key FROM tasks WHERE deleted = 'erased'").fetchall()
        self._next_scrub = time.monotonic() + RETRY_SECONDS
        # No server's write must wait for the whole file to be copied.
        db.set_progress_handler(lambda: not self._database.quiet.exists(), CHECK_STEPS)
        try:
            db.execute("VACUUM")
        finally:
            db.set_progress_handler(None, 0)
        if self._checkpoint(db):
            with db:
                db.executemany("UPDATE tasks SET deleted = 'scrubbed' WHERE key = ?", erased)
            self._next_scrub = 0

    def _checkpoint(self, db: sqlite3.Connection) -> bool:
        db.execute("PRAGMA wal_checkpoint(PASSIVE)")  # This does most of it, and blocks no writer.
        busy = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        # The first write to an empty write-ahead log waits for the disk, so let it be this one.
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        return not busy
