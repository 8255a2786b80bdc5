"""What a kernel knows of a task that it watches, and how it sends that task a command."""

import msgspec

from ...protocol.commands import Command
from ...protocol.errors import Refusal
from ...protocol.kernel import messages as m
from ...protocol.kernel.messages import Json
from .. import messaging, session
from ..errors import AgentError


class WatchedTask:
    def __init__(self, task_id: str, first_turn: int, caller: m.Caller) -> None:
        self.task_id, self.first_turn = task_id, first_turn
        self.session = here = session.current()
        self.head: Json = {}
        self.runs: list[Json] = []
        self.approvals: list[Json] = []
        self._view_head: Json = {}
        self._tables: dict[str, dict[object, Json]] = {}
        self.attended = caller.asks != "nobody"
        # VS Code draws widgets in a page of its own, even when a Jupyter server runs the kernel.
        unreachable = bool(here.address and here.address.private)
        unreachable |= str(caller.cell_id).startswith("vscode")
        # When the page cannot reach the server, the kernel relays the view and the clicks.
        self.relayed = self.attended and unreachable
        # A console has a kernel, but no cells and no widgets.
        in_console = self.relayed and not caller.cell_id
        self.in_terminal = in_console or not messaging.kernel_of(here.shell)
        self.watch = m.Watch(task_id, first_turn, streaming=self.relayed or self.in_terminal)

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
        """The last run's answer, once that run has ended."""
        answer: str | None = self.runs[-1]["answer"] if self.runs else None
        return answer

    @property
    def view(self) -> Json:
        """All that the card draws. Only a streaming watch fills it."""
        tables = {name: list(rows.values()) for name, rows in self._tables.items()}
        return {"head": self._view_head, **tables}

    @property
    def can_work_alone(self) -> bool:
        """Whether the task could go on, and be answered, with no cell waiting for it."""
        return self.attended and not self.in_terminal

    def command(self, command: Json) -> None:
        """Send any command that the REST route takes."""
        try:
            checked = msgspec.convert(command, Command)
        except (Refusal, msgspec.ValidationError) as error:
            raise AgentError(str(error)) from None
        self.session.connection().ask(m.Control(self.task_id, checked))

    def record(self) -> Json:
        """Return the MIME bundle that a notebook saves."""
        return self.session.connection().ask(m.Record(self.task_id, self.first_turn))

    def update(self, update: m.Update) -> None:
        for name, rows in (update.patch or {}).items():
            if name == "head":
                self._view_head = rows
            else:
                self._tables[name] = self._tables.get(name, {}) | {row["id"]: row for row in rows}
        self.runs, self.approvals, self.head = update.runs, update.approvals, update.head
