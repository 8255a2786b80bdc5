"""Looks after the server's tasks and its data folder, once a second."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime

from ...disk.backups import trim
from ...protocol import limits
from ...protocol.errors import Unusable
from ...store.folder import DataFolder, remove_folder
from ...store.upkeep import LARGE_BYTES, Upkeep
from .manager import TaskManager
from .records import Records

log = logging.getLogger(__name__)

TICK_SECONDS = 1
EVENTS_AT_ONCE = 100


class Housekeeping:
    def __init__(
        self, folder: DataFolder, tasks: TaskManager, records: Records, active: dict[str, datetime]
    ) -> None:
        self._folder, self._log, self._tasks, self._records = folder.root, tasks.log, tasks, records
        self._activity = active  # JupyterHub's culler goes by these times.
        self._upkeep = Upkeep(tasks.log.database)
        self._early = asyncio.Event()
        self._erasing = asyncio.Lock()
        self._backups_grew = False
        self._ticking = asyncio.create_task(self._tick())

    def run_ended(self) -> None:
        if self._upkeep.backlog > LARGE_BYTES:
            self._early.set()

    def backed_up(self) -> None:
        self._backups_grew = True

    async def clean_up(self, now: bool = False) -> None:
        """Remove what is left of deleted tasks, also of those whose server died in the middle."""
        async with self._erasing:
            for task_id in self._log.hidden():
                await asyncio.to_thread(self._remove_files, task_id)
                while self._log.erase(task_id, EVENTS_AT_ONCE):  # noqa: ASYNC110 (it is no wait)
                    await asyncio.sleep(0)
            if self._backups_grew and not self._tasks.working():
                self._backups_grew = False
                await asyncio.to_thread(trim, self._folder / "backups", limits.ALL_BACKUP_BYTES)
        await self._upkeep.run(now)

    async def close(self) -> None:
        self._ticking.cancel()
        with suppress(Unusable):
            await self.clean_up(now=True)

    def _remove_files(self, task_id: str) -> None:
        for area in "workspaces", "backups":
            try:
                remove_folder(self._folder / area / task_id)
            except OSError as error:
                log.error("Not all of the deleted task %s could be removed: %s", task_id, error)
        self._records.forget(task_id)

    async def _tick(self) -> None:
        reported = ""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK_SECONDS):
                    await self._early.wait()
            self._early.clear()
            if self._tasks.working():
                self._activity["xagent"] = datetime.now(UTC)
            try:
                self._tasks.poll()
                await self.clean_up()
            except Exception as error:  # The cause, such as a full disk, may pass.
                if repr(error) != reported:
                    reported = repr(error)
                    log.error("The data folder cannot be looked after: %s", reported)
