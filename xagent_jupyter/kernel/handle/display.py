"""Keeps a task's output in its cell current."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING
from uuid import uuid4

from IPython.display import display, update_display

from ...protocol.kernel.messages import Json
from ...protocol.record.mime import WIDGET
from .. import messaging
from ..errors import AgentError
from .task import WatchedTask

if TYPE_CHECKING:
    from .widget import Card

# Observers of a widget may use its handle, which would deadlock on the thread that reads the link.
_painter = ThreadPoolExecutor(1, "xagent-painter")


class Display:
    def __init__(self, task: WatchedTask) -> None:
        self._task = task
        self._display_id: str | None = None
        self._recorded: object = None
        self._lock = threading.RLock()

    @property
    def has_widget(self) -> bool:
        return "widget" in self.__dict__

    @cached_property
    def widget(self) -> "Card":
        from .widget import Card

        task = self._task
        card = Card(
            task_id=task.task_id,
            first_turn=task.first_turn,
            state=task.state,
            view=task.view if task.relayed else {},  # The page chooses its link by this, once.
        )
        # ipywidgets keeps an open widget, and this callback makes the widget keep its handle.
        card.on_msg(self._clicked)
        return card

    def let_go(self) -> None:
        if self.has_widget:
            self.widget.on_msg(self._clicked, remove=True)

    def show(self) -> None:
        if not self._task.can_work_alone:
            display(self._task.record(), raw=True)
            return
        with self._lock:
            self._display_id = uuid4().hex
            self.name_cell(new_card=True)
            display(self._bundle(), raw=True, display_id=self._display_id)

    def name_cell(self, new_card: bool) -> None:
        """Tell a page that was opened since the running cell was queued which cell that is.

        `labextension/src/notebook/queued.ts` reads this.
        """
        shell = self._task.session.shell
        if self._display_id and (cell_id := messaging.metadata(shell).get("cellId")):
            data = {"cell_id": cell_id, "new_card": new_card}
            messaging.broadcast(shell, "xagent-cell", data, in_cell=True)

    def show_footer(self) -> None:
        """Show the record with only its last line as text, since a terminal has the rest."""
        record = self._task.record()
        display(record | {"text/plain": record["text/plain"].rpartition("\n")[2]}, raw=True)

    def paint_soon(self) -> None:
        _painter.submit(self.paint)

    def paint(self) -> None:
        task = self._task
        with self._lock, suppress(AgentError):
            if self.has_widget:
                self.widget.state = task.state
                self.widget.view = task.view if task.relayed else {}
            at_rest = task.outcome or task.state == "paused"
            if self._display_id and at_rest and self._recorded != task.version:
                update_display(self._bundle(), raw=True, display_id=self._display_id)

    def _bundle(self) -> Json:
        self._recorded = self._task.version
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        return {WIDGET: view, **self._task.record()}

    def _clicked(self, card: "Card", command: Json, buffers: object) -> None:
        try:
            self._task.command(command)
        except AgentError as error:
            card.send({"type": "error", "status": 400, "message": str(error)})
        else:
            card.send({"type": "ack", **self._task.view["head"]})
