"""The kernel's one connection to the agent, made on first need."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4
from weakref import WeakValueDictionary, finalize

import msgspec
from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell

from ..protocol.kernel.link import PROTOCOL, Address
from .describe import cells
from .errors import AgentError
from .execution import functions
from .execution.executor import Executor
from .link import address
from .link.connection import Link
from .secrets import finder

if TYPE_CHECKING:
    from .handle.handle import Handle

_PROVIDER_VARIABLE = re.compile(r"_(API_KEY|BASE_URL|ENDPOINT|API_VERSION)$")


class Session:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.address: Address | None = None
        self.executor = Executor(shell, self.share)
        # By task and first turn. One lives while the user holds it, or a card shows it.
        self.handles: WeakValueDictionary[tuple[str, int], Handle] = WeakValueDictionary()
        self.last: Handle | None = None
        self.replaying: dict[str, Any] = {}  # Set by `jupyter xagent replay`.
        self._asked: dict[str, list[str | None]] = {}  # By a cell's key: the cells that had it.
        self._life = uuid4().hex
        self._link: Link | None = None
        self._shared: dict[str, Any] = {}
        cells.remember(shell)
        shell.events.register("post_execute", self.share)

    def link(self) -> Link:
        if not (self._link and self._link.open):
            self.address = self.address or address.find(self.shell)
            try:
                link = Link(self.address, lambda frame: self._hear(link, frame))
            except AgentError:
                self.address = None
                raise
            self._shared = _offerings()
            link.ask("hello", protocol=PROTOCOL, life=self._life, **self._shared)
            self._link = link
            for handle in list(self.handles.values()):
                link.tell("watch", **handle.watched)
        return self._link

    def follow(self, handle: "Handle") -> None:
        link = self.link()
        self.handles[key := (handle.task_id, handle.first_turn)] = handle
        finalize(handle, self._unfollow, *key).atexit = False
        link.ask("watch", **handle.watched)

    def _unfollow(self, task_id: str, first_turn: int) -> None:
        if self._link:
            self._link.tell("unwatch", task_id=task_id, first_turn=first_turn)

    def let_go(self, done_with: Callable[["Handle"], bool]) -> None:
        for handle in filter(done_with, list(self.handles.values())):
            handle.showing.let_go()

    def cell_run(self, key: str, origin: dict[str, Any], fresh: bool) -> dict[str, Any]:
        """A cell is replayed only the first time that this kernel runs it."""
        others = self._asked.setdefault(key, [])
        first = bool(self.replaying) or not (fresh or origin["cell_id"] in others)
        others.append(origin["cell_id"])
        # nbconvert names the notebook, from wherever it was run, and starts the kernel beside it.
        name = Path(os.environ.get("JPY_SESSION_NAME", "")).name
        file = str(Path(origin.get("folder", ""), name)) if name else None
        cell = {"key": key, "replay": first, "occurrence": len(others) - 1, "file": file}
        return cell | self.replaying

    def abort(self) -> None:
        if self._link:
            self._link.tell("abort")

    def share(self) -> None:
        if self._link and (now := _offerings()) != self._shared:
            self._shared = now
            self._link.tell("offer", **now)

    def _hear(self, link: Link, frame: dict[str, Any]) -> None:
        match frame["type"]:
            case "job":
                self.executor.add(link, frame)
            case "interrupt":
                self.executor.interrupt(link, frame["job"])
            case "closed":  # Nobody could stop the code any more, or would get its result.
                self.executor.interrupt(link, None)
            case "update":
                if handle := self.handles.get((frame["head"]["task_id"], frame["first_turn"])):
                    handle.update(frame)
            case "deleted":
                from .link import mirror
                from .undo import snapshots

                snapshots.of(self.shell).forget(frame["task_id"])
                mirror.remove(frame["workspace"])
                self.let_go(lambda handle: handle.task_id == frame["task_id"])
            case "beat" if frame["needed"]:
                _look_busy(self.shell)
        with self.executor.news:
            self.executor.news.notify_all()


def _look_busy(shell: Any) -> None:
    """A gateway's culler counts this as activity. Pages ignore it, since there is no such comm."""
    content = {"comm_id": "xagent-beat", "data": {}}
    shell.kernel.session.send(shell.kernel.iopub_socket, "comm_msg", content)


def _offerings() -> dict[str, Any]:
    """The notebook's provider keys for the server to use, its secrets to mask, and its tools."""
    now = dict(os.environ)
    providers = {name: value for name, value in now.items() if _PROVIDER_VARIABLE.search(name)}
    secrets = finder.current().values()
    return {"providers": providers, "secrets": secrets, "tools": functions.specs()}


@cache
def current() -> Session:
    shell = get_ipython()
    if shell is None:
        raise AgentError("The agent needs IPython or a Jupyter kernel to work in.")
    return Session(shell)


# The two functions below are what execute requests call.


def connect(handed: dict[str, Any]) -> None:
    session = current()
    session.address = msgspec.convert(handed, Address)
    session.link()


def serve() -> None:
    while current().executor.run_next(in_cell=False):
        pass
