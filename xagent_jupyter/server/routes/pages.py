"""The JupyterLab pages that are open, which read and edit their notebooks for the agent."""

import asyncio
from itertools import count
from typing import Any

import msgspec
from jupyter_server.auth.decorator import ws_authenticated
from tornado.websocket import WebSocketClosedError

from ...protocol.answers import Presence
from ...protocol.errors import Refusal
from ...tools import ToolError
from .base import may_execute, parse
from .revocation import Socket

ANSWER_SECONDS = 15


class Copy(msgspec.Struct, order=True):
    """Of the pages' copies of a notebook, the user is working in the one that sorts last."""

    saved: float  # This is the time of the file that the page last loaded or saved.
    dirty: bool


class Announcement(msgspec.Struct, tag="open"):
    notebooks: dict[str, Copy]


class Answer(msgspec.Struct, tag="answer"):
    id: int
    cells: list[dict[str, Any]] = []
    error: str | None = None


class Standing(msgspec.Struct, tag="standing"):
    """A page asks who else has a notebook open, before it opens or saves it unasked."""

    path: str


class Pages:
    def __init__(self) -> None:
        self.open: dict[PageSocket, dict[str, Copy]] = {}

    def holding(self, path: str) -> "PageSocket | None":
        """Choose the page with the newest copy, since one older than the file cannot be saved."""
        pages = [page for page, notebooks in self.open.items() if path in notebooks]
        return max(pages, key=lambda page: self.open[page][path], default=None)

    def standing(self, page: "PageSocket", path: str) -> Presence:
        elsewhere = any(path in held for other, held in self.open.items() if other is not page)
        return {"type": "standing", "elsewhere": elsewhere, "leads": self.holding(path) is page}


class PageSocket(Socket):
    @ws_authenticated
    @may_execute  # What a page answers goes to the model, so it is a way to steer.
    async def get(self) -> None:
        self._pages: Pages = self.settings["xagent"].pages
        self._ids = count()
        self._waiting: dict[int, asyncio.Queue[Answer | None]] = {}
        await super().get()

    async def ask(self, request: dict[str, Any]) -> list[dict[str, Any]]:
        number = next(self._ids)
        answers = self._waiting[number] = asyncio.Queue[Answer | None]()
        try:
            self.send(request | {"id": number})
            answer = await asyncio.wait_for(answers.get(), ANSWER_SECONDS)
        except (TimeoutError, WebSocketClosedError):
            answer = None
        finally:
            del self._waiting[number]
        if answer is None:
            doubt = " Read it to see whether the edit was made." * ("edit" in request)
            raise ToolError(f"The page that has the notebook open did not answer.{doubt}")
        if answer.error is not None:
            raise ToolError(answer.error)
        return answer.cells

    def on_message(self, message: str | bytes) -> None:
        try:
            said = parse(message, Announcement | Answer | Standing)
        except Refusal:
            self.close(1007, "The message is malformed.")
            return
        if isinstance(said, Announcement):
            self._pages.open[self] = said.notebooks
        elif isinstance(said, Standing):
            self.send(self._pages.standing(self, said.path))
        elif said.id in self._waiting:
            self._waiting[said.id].put_nowait(said)

    def on_close(self) -> None:
        self._pages.open.pop(self, None)
        for answers in self._waiting.values():
            answers.put_nowait(None)
