"""What a server does by itself, once a second: for its tasks, and for the data folder."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ...protocol.errors import Unusable
from ...store.folder import remove_folder
from ...store.log import Log
from ...store.presence import Presence
from ...store.upkeep import LARGE_BYTES, Upkeep
from .records import Records
from .roster import Roster

log = logging.getLogger(__name__)

TICK_SECONDS = 1
ERASED_AT_ONCE = 100  # Events.


class Housekeeping:
    def __init__(
        self,
        folder: Path,
        events: Log,
        roster: Roster,
        records: Records,
        activity: dict[str, datetime],
    ) -> None:
        self._folder, self._log, self._roster, self._records = folder, events, roster, records
        self._activity = activity  # JupyterHub's culler goes by this.
        self._upkeep = Upkeep(events.database)
        self._early = asyncio.Event()
        self._erasing = asyncio.Lock()
        self._ticking = asyncio.create_task(self._tick())

    def drop_dead_uploads(self, presence: Presence) -> None:
        for file in list((self._folder / "staging").iterdir()):
            if not presence.is_alive(file.stem):
                file.unlink(missing_ok=True)

    def run_ended(self) -> None:
        if self._upkeep.backlog > LARGE_BYTES:
            self._early.set()

    async def tidy(self, now: bool = False) -> None:
        """Remove what is left of deleted tasks, also of those whose server died in the middle."""
        async with self._erasing:
            for task_id in self._log.hidden():
                await asyncio.to_thread(self._remove_files, task_id)
                while self._log.erase(task_id, ERASED_AT_ONCE):  # noqa: ASYNC110 (it is no wait)
                    await asyncio.sleep(0)
        await self._upkeep.run(now)

    async def close(self) -> None:
        self._ticking.cancel()
        with suppress(Unusable):
            await self.tidy(now=True)

    def _remove_files(self, task_id: str) -> None:
        for area in "workspaces", "backups":
            try:
                remove_folder(self._folder / area / task_id)
            except OSError as error:
                log.error("Not all of the deleted task %s could be removed: %s", task_id, error)
        self._records.forget(task_id)

    async def _tick(self) -> None:
        told = ""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK_SECONDS):
                    await self._early.wait()
            self._early.clear()
            if self._roster.working:
                self._activity["xagent"] = datetime.now(UTC)
            try:
                self._roster.look_around()
                await self.tidy()
            except Exception as error:  # Such as a full disk, which may pass.
                if repr(error) != told:
                    told = repr(error)
                    log.error("The data folder cannot be looked after: %s", told)
