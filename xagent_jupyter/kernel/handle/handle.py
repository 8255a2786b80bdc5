"""A task, from Python."""

from typing import TYPE_CHECKING, Any

from ...protocol.commands import Delivery
from .. import session
from ..describe import cells
from ..magic.attachments import File, attachable, upload
from .showing import Showing
from .waiting import wait

if TYPE_CHECKING:
    from .widget import Card

Json = dict[str, Any]


class Handle:
    """The controls of a task. Its attributes keep up with the task by themselves."""

    def __init__(self, task_id: str, first_turn: int, origin: Json, out: str | None) -> None:
        self.task_id, self.first_turn = task_id, first_turn
        self.attended = origin["asks"] != "nobody"
        self.session = here = session.current()
        self.head: Json = {}
        self.runs: list[Json] = []
        self.approvals: list[Json] = []
        self._out, self._cell = out, cells.running()
        # VS Code draws widgets in a page of its own, even when a Jupyter server runs the kernel.
        unreachable = bool(here.address and here.address.private)
        unreachable |= str(origin["cell_id"]).startswith("vscode")
        self.relayed = self.attended and unreachable
        # A console has a kernel, but no cells and no widgets.
        self.in_terminal = not hasattr(here.shell, "kernel") or (
            self.relayed and not origin["cell_id"]
        )
        self.showing = Showing(self, self.relayed)
        streaming = self.relayed or self.in_terminal
        self.watched = {"task_id": task_id, "first_turn": first_turn, "streaming": streaming}
        self.output_of: tuple[str, int] | None = None  # For a magic's: the cell, and which run.
        here.follow(self)

    @property
    def state(self) -> str:
        return str(self.head["state"])

    @property
    def outcome(self) -> str | None:
        outcome: str | None = self.head["outcome"]
        return outcome

    @property
    def version(self) -> int:
        return int(self.head["version"])

    @property
    def answer(self) -> str | None:
        """Of the last run, once it has ended."""
        answer: str | None = self.runs[-1]["answer"] if self.runs else None
        return answer

    @property
    def widget(self) -> "Card":
        return self.showing.widget

    @property
    def can_work_alone(self) -> bool:
        """Whether the task could go on, and be answered, with no cell waiting for it."""
        return self.attended and not self.in_terminal

    def wait(self, timeout: float | None = None) -> str | None:
        """Block until the run and its queued turns have ended, and return the answer.

        Raises `AgentError` unless they completed, and `TimeoutError`, which leaves them running.
        """
        wait(self, timeout)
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
        upload(self.session.link(), [attachable(path)])
        self._ask("attach")

    def command(self, command: Json) -> None:
        """Send any command that the REST route takes."""
        self._ask("command", command=command)

    def record(self) -> Json:
        """The MIME bundle that a notebook saves."""
        bundle: Json = self._ask("record", first_turn=self.first_turn)
        return bundle

    def show(self) -> None:
        if self.can_work_alone:
            self.showing.show_live()
        else:
            self.showing.show_final()

    _ipython_display_ = show

    def __repr__(self) -> str:
        return f"<xagent task {self.task_id}: {self.state}>"

    def _ask(self, op: str, **fields: Any) -> Any:
        return self.session.link().ask(op, task_id=self.task_id, **fields)

    def update(self, frame: Json) -> None:
        if (
            frame["runs"]
            and frame["head"]["outcome"] == "completed"
            and not frame["head"]["continued"]
        ):
            answer = frame["runs"][-1]["answer"]
            cells.set_ending(self._cell, f"the agent answered: {answer}")
            if self._out and frame["head"]["version"] != self.head.get("version"):
                self.session.shell.user_ns[self._out] = answer
        self.runs, self.approvals, self.head = frame["runs"], frame["approvals"], frame["head"]
        self.showing.update(frame.get("patch"))
