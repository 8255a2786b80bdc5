"""Keeps a task's output in its cell current."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from IPython.display import display, update_display

from ...protocol.record.mime import WIDGET
from ..errors import AgentError
from ..link import address

if TYPE_CHECKING:
    from .handle import Handle
    from .widget import Card

Json = dict[str, Any]

# Observers of a widget may use its handle, which would deadlock on the thread that reads the link.
_painter = ThreadPoolExecutor(1, "xagent-painter")


class Showing:
    def __init__(self, handle: "Handle", relayed: bool) -> None:
        self._handle, self._relayed = handle, relayed
        self._tables: dict[str, dict[Any, Json]] = {}
        self._head: Json = {}
        self._display_id: str | None = None
        self._recorded: object = None
        self._lock = threading.RLock()

    @property
    def has_widget(self) -> bool:
        return "widget" in self.__dict__

    @cached_property
    def widget(self) -> "Card":
        from .widget import Card

        handle = self._handle
        card = Card(
            task_id=handle.task_id,
            first_turn=handle.first_turn,
            state=handle.state,
            view=self.view if self._relayed else {},  # The page chooses its link by this, once.
        )
        # ipywidgets keeps an open widget, which by this keeps the handle that updates it.
        card.on_msg(self._clicked)
        return card

    def let_go(self) -> None:
        if self.has_widget:
            self.widget.on_msg(self._clicked, remove=True)

    @property
    def view(self) -> Json:
        tables = {name: list(rows.values()) for name, rows in self._tables.items()}
        return {"head": self._head, **tables}

    def update(self, patch: Json | None) -> None:
        for name, rows in (patch or {}).items():
            if name == "head":
                self._head = rows
            else:
                self._tables[name] = self._tables.get(name, {}) | {row["id"]: row for row in rows}
        _painter.submit(self.paint)

    def show_live(self) -> None:
        with self._lock:
            self._display_id = uuid4().hex
            self.name_cell(new_card=True)
            display(self._bundle(), raw=True, display_id=self._display_id)

    def name_cell(self, new_card: bool) -> None:
        """Tell a page that was opened since the running cell was queued which cell that is.

        `labextension/src/lab/queued.ts` reads this. Other front ends ignore the unknown comm.
        """
        shell: Any = self._handle.session.shell
        if self._display_id and (cell_id := address.metadata(shell).get("cellId")):
            data = {"cell_id": cell_id, "new_card": new_card}
            kernel, content = shell.kernel, {"comm_id": "xagent-cell", "data": data}
            kernel.session.send(
                kernel.iopub_socket, "comm_msg", content, kernel.get_parent("shell")
            )

    def show_final(self) -> None:
        display(self._handle.record(), raw=True)

    def show_footer(self) -> None:
        """The text has been streamed already."""
        record = self._handle.record()
        display(record | {"text/plain": record["text/plain"].rpartition("\n")[2]}, raw=True)

    def paint(self) -> None:
        handle = self._handle
        with self._lock, suppress(AgentError):
            if self.has_widget:
                self.widget.state = handle.state
                self.widget.view = self.view if self._relayed else {}
            at_rest = handle.outcome or handle.state == "paused"
            if self._display_id and at_rest and self._recorded != handle.version:
                update_display(self._bundle(), raw=True, display_id=self._display_id)

    def _bundle(self) -> Json:
        self._recorded = self._handle.version
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        return {WIDGET: view, **self._handle.record()}

    def _clicked(self, card: "Card", command: Json, buffers: object) -> None:
        try:
            self._handle.command(command)
        except AgentError as error:
            card.send({"type": "error", "status": 400, "message": str(error)})
        else:
            card.send({"type": "ack", **self._head})
