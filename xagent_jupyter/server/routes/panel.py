"""The routes of the agent panel: a feed of the tasks' rows, and a test of a model."""

import asyncio
from contextlib import suppress

import msgspec
from jupyter_server.auth.decorator import authorized, ws_authenticated
from tornado.websocket import WebSocketClosedError

from ...protocol import commands
from .base import Api, may_execute, parse
from .revocation import Socket
from .sockets import FRAME_SECONDS


class Feed(Socket):
    """Sends `{tasks, deleted}` whenever rows of the listing have changed."""

    _sending: asyncio.Task[None] | None = None

    @ws_authenticated
    @authorized
    async def get(self) -> None:
        self._listeners = self.service.tasks.listeners
        await super().get()

    def open(self, *args: str, **kwargs: str) -> None:
        super().open(*args, **kwargs)
        self._changed: set[str] = set()
        self._listeners.add(self._on_change)

    def _on_change(self, task_id: str) -> None:
        self._changed.add(task_id)
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        with suppress(WebSocketClosedError):
            while self._changed:
                ids, self._changed = self._changed, set()
                rows = [row for name in ids for row in self.service.tasks.log.listing(task_id=name)]
                gone = ids - {row["task_id"] for row in rows}
                await self.send({"tasks": rows, "deleted": sorted(gone)})
                await asyncio.sleep(FRAME_SECONDS)

    def on_message(self, message: str | bytes) -> None:
        """The feed ignores whatever a client sends."""

    def on_close(self) -> None:
        self._listeners.discard(self._on_change)
        if self._sending:
            self._sending.cancel()


class Trial(msgspec.Struct, forbid_unknown_fields=True):
    model: commands.Name


class ModelTest(Api):
    @may_execute
    async def post(self) -> None:
        trial: Trial = parse(self.request.body, Trial)
        works, message = await self.service.models.catalog.try_out(trial.model.strip())
        self.answer({"ok": works, "message": self.service.masker.mask(message)})
