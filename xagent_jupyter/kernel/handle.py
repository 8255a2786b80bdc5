"""A task, from Python."""

import json
import os
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from IPython.display import display

from ..protocol import commands
from ..protocol.commands import Approve, Delivery, Mode
from ..protocol.errors import Refusal
from ..protocol.link import CHUNK_BYTES
from ..protocol.states import ACTIVE
from . import address, cells, session, variables
from .errors import AgentError
from .link import Link
from .showing import Showing
from .waiting import wait

if TYPE_CHECKING:
    from .widget import Card

Json = dict[str, Any]
File = str | os.PathLike[str]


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
        _upload(self.session.link(), [_attachable(path)])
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


def start(
    prompt: str,
    *,
    mode: Mode | None = None,
    approve: Approve | None = None,
    model: str | None = None,
    attach: Iterable[File] = (),
    budget: float | None = None,
    max_tokens: int | None = None,
) -> Handle:
    """Start a task in this kernel, and return at once."""
    files = [attach] if isinstance(attach, str | os.PathLike) else attach
    with stopping_on_interrupt():
        return begin(
            prompt,
            files,
            mode=mode,
            approve=approve,
            model=model,
            budget=budget,
            max_tokens=max_tokens,
        )


def begin(
    prompt: str,
    attach: Iterable[File],
    follow_up: bool = False,
    out: str | None = None,
    fresh: bool | None = None,
    **options: Any,
) -> Handle:
    """`fresh` is None for a task that is not a cell's own, and so is never replayed."""
    try:
        commands.check_text(prompt, "prompt")
    except Refusal as error:
        raise AgentError(str(error)) from None
    files = [_attachable(path) for path in attach]
    here = session.current()
    if here.executor.busy:
        raise AgentError("The agent's own code cannot start another task.")
    if follow_up and here.last and here.last.state in ACTIVE:
        with suppress(AgentError):  # How that run ends is its own cell's business.
            here.last.wait()
    link, origin = here.link(), _origin(here)
    here.share()
    task = {name: value for name, value in options.items() if value is not None}
    cell = None
    if fresh is not None:
        # The card's button sets it.
        fresh = fresh or bool(address.metadata(here.shell).get("xagent_fresh"))
        shaping = [prompt, task.get("mode"), task.get("model"), follow_up, [f.name for f in files]]
        cell = here.cell_run(sha256(json.dumps(shaping).encode()).hexdigest()[:32], origin, fresh)
    _upload(link, files)
    link.tell("scene", scene=variables.scene(here.shell, prompt))
    last = here.last.task_id if here.last else None
    task["prompt"] = prompt
    begun = link.ask("begin", task=task, origin=origin, cell=cell, follow_up=follow_up, last=last)
    if "refused" in begun:
        display(begun["kept"], raw=True)  # Or the notebook would lose it.
        raise AgentError(begun["refused"])
    here.last = Handle(begun["task_id"], begun["first_turn"], origin, out)
    if cell:
        key, count = here.last.output_of = cells.running(), here.shell.execution_count
        # A cell that is run again has lost its cards.
        here.let_go(
            lambda old: (
                old.output_of is not None and old.output_of[0] == key and old.output_of[1] != count
            )
        )
    return here.last


@contextmanager
def stopping_on_interrupt() -> Iterator[None]:
    """Until a wait has taken over, an interrupt would leave the new task working unseen."""
    try:
        yield
    except KeyboardInterrupt:
        session.current().abort()
        raise AgentError("Stopped.") from None


def _upload(link: Link, files: list[Path]) -> None:
    link.tell("forget")  # Whatever an interrupt left of an earlier one.
    for path in files:
        link.ask("upload", name=path.name, data="")
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                link.ask("upload", name=None, data=b64encode(chunk).decode())


def _origin(here: session.Session) -> Json:
    kernel = getattr(here.shell, "kernel", None)
    # Programs that run notebooks unattended say so by refusing input requests.
    attended = os.isatty(0) if kernel is None else kernel._allow_stdin
    origin = {
        "asks": "card" if attended else "nobody",
        "cell_id": address.metadata(here.shell).get("cellId"),
    }
    with suppress(OSError):
        origin["folder"] = str(Path.cwd())
    return origin


def _attachable(path: File) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise AgentError(f"There is no file {os.fspath(path)!r} to attach.")
    try:
        commands.check_upload(file.stat().st_size)
    except Refusal as error:
        raise AgentError(f"{file.name}: {error}") from None
    return file
