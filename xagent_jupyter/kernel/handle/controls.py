"""The handle: the controls of a task, for use from Python."""

from typing import TYPE_CHECKING

from ...protocol.commands import Delivery
from ...protocol.kernel import messages as m
from ..describe import cells
from ..link.attachments import File, attachable, upload
from .display import Display
from .task import WatchedTask
from .waiting import wait

if TYPE_CHECKING:
    from .widget import Card


class Handle(WatchedTask):
    """The controls of a task. Its attributes keep up with the task by themselves."""

    def __init__(self, task_id: str, first_turn: int, caller: m.Caller, out: str | None) -> None:
        super().__init__(task_id, first_turn, caller)
        self._out, self._cell = out, cells.running()
        self._display = Display(self)
        self.session.watch(self)

    @property
    def widget(self) -> "Card":
        return self._display.widget

    def wait(self, timeout: float | None = None) -> str | None:
        """Block until the run and its queued turns have ended, and return the answer.

        Raises `AgentError` unless they completed, and `TimeoutError`, which leaves them running.
        """
        wait(self, self._display, timeout)
        return self.answer

    def pause(self) -> None:
        self.command({"type": "pause"})

    def resume(self) -> None:
        self.command({"type": "resume"})

    def cancel(self) -> None:
        """Stop, once the work under way has finished."""
        self.command({"type": "cancel"})

    def stop(self) -> None:
        """Stop now."""
        self.command({"type": "stop"})

    def send(self, text: str, delivery: Delivery = "queue") -> None:
        self.command({"type": "message", "text": text, "delivery": delivery})

    def steer(self, text: str) -> None:
        self.send(text, "steer")

    def hold(self, text: str) -> None:
        self.send(text, "hold")

    def allow(self, *ids: str) -> None:
        """Allow these calls, or with no ids, all that are in `approvals`."""
        self.command({"type": "decide", "ids": ids or self.head["approvals"], "allow": True})

    def deny(self, *ids: str, reason: str | None = None) -> None:
        which = ids or self.head["approvals"]
        self.command({"type": "decide", "ids": which, "allow": False, "reason": reason})

    def attach(self, path: File) -> None:
        upload(self.session.connection(), [attachable(path)])
        self.session.connection().ask(m.Attach(self.task_id))

    def show(self) -> None:
        self._display.show()

    _ipython_display_ = show

    def __repr__(self) -> str:
        return f"<xagent task {self.task_id}: {self.state}>"

    def let_go(self) -> None:
        """Stop the card from keeping this handle alive."""
        self._display.let_go()

    def update(self, update: m.Update) -> None:
        if update.runs and update.head["outcome"] == "completed" and not update.head["continued"]:
            answer = update.runs[-1]["answer"]
            cells.set_answer(self._cell, str(answer))
            if self._out and update.head["version"] != self.head.get("version"):
                self.session.shell.user_ns[self._out] = answer
        super().update(update)
        self._display.paint_soon()
