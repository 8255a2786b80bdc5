"""Which of the servers that share a data folder are alive.

Each holds a lock on a file of its own. The system drops a lock when its process dies, however
that happens, so a lock that can be taken is a dead server's.
"""

import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

STARTING_SECONDS = 600  # A file as new as this may be one that its server is about to lock.


class Presence:
    def __init__(self, folder: Path) -> None:
        self.id = uuid4().hex
        self._folder = folder
        for file in list(folder.iterdir()):
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - STARTING_SECONDS:
                    self.is_alive(file.name)
        self._lock = FileLock(folder / self.id, mode=0o600)
        self._lock.acquire()

    def is_alive(self, server: str) -> bool:
        """If the server is dead, this also removes its file."""
        try:
            with FileLock(self._folder / server, mode=0o600, blocking=False):
                pass
        except Timeout:
            return True
        (self._folder / server).unlink(missing_ok=True)
        return False

    def close(self) -> None:
        self._lock.release()
        (self._folder / self.id).unlink(missing_ok=True)
