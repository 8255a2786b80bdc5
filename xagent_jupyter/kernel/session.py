"""The kernel's one connection to the agent, made on first need."""

import os
import re
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Protocol
from uuid import uuid4
from weakref import WeakValueDictionary, finalize

import msgspec
from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

from ..protocol.kernel import messages as m
from ..protocol.kernel.link import PROTOCOL, Address
from . import messaging
from .describe import cells
from .errors import AgentError
from .execution import functions
from .execution.executor import Executor
from .link import address
from .link.connection import Connection
from .secrets import finder, typed

if TYPE_CHECKING:
    from .observe.outdated import Tracker

_PROVIDER_VARIABLE = re.compile(r"_(API_KEY|BASE_URL|ENDPOINT|API_VERSION)$")


class Watcher(Protocol):
    """What a session needs of a handle."""

    watch: m.Watch

    def update(self, update: m.Update) -> None: ...

    def let_go(self) -> None: ...


class Session:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.address: Address | None = None
        self.executor = Executor(shell, self.share, self._after_change)
        # The key is the task and first turn. A handle lives while the user or a card holds it.
        self.handles: WeakValueDictionary[tuple[str, int], Watcher] = WeakValueDictionary()
        self.replaying: m.Json = {}  # `jupyter xagent replay` puts fields of `CellRun` here.
        self._tracker: Tracker | None = None
        self._changed: set[str] = set()
        self._life = uuid4().hex
        self._connection: Connection | None = None
        self._shared: m.Share | None = None
        self._listen()
        # Tasks go on after the extension is unloaded, and their secrets must still be found.
        shell.events.register("post_execute", self._listen)
        shell.events.register("post_execute", self.share)
        shell.events.register("post_run_cell", self._after_cell)

    def _after_cell(self, result: ExecutionResult | None) -> None:
        self._after_change([str(result.info.raw_cell)] if result and result.info else [], False)

    def _after_change(self, texts: list[str], in_cell: bool) -> None:
        """The texts name what may have changed. While a cell waits, they are only collected."""
        self._changed.update(texts)
        if not in_cell:
            with suppress(Exception):  # The user's own cell must never show a fault of ours.
                if self._tracker:
                    self._tracker.after(" ".join(self._changed))
            self._changed.clear()

    def _listen(self) -> None:
        cells.remember(self.shell)
        typed.listen(self.shell)

    def connection(self) -> Connection:
        if not (self._connection and self._connection.open):
            self.address = self.address or address.find(self.shell)
            try:
                opened = Connection(self.address, lambda message: self._hear(opened, message))
            except AgentError:
                self.address = None
                raise
            shared = self._shared = _to_share()
            opened.ask(
                m.Hello(shared.providers, shared.secrets, shared.tools, PROTOCOL, self._life)
            )
            self._connection = opened
            for handle in list(self.handles.values()):
                opened.tell(handle.watch)
        return self._connection

    def tell(self, request: m.Request[None]) -> None:
        """Unlike `connection().tell`, this never connects."""
        if self._connection:
            self._connection.tell(request)

    def watch(self, handle: Watcher) -> None:
        connection = self.connection()
        self.handles[key := (handle.watch.task_id, handle.watch.first_turn)] = handle
        finalize(handle, self.tell, m.Unwatch(*key)).atexit = False
        connection.ask(handle.watch)

    def share(self) -> None:
        if self._connection and (now := _to_share()) != self._shared:
            self._shared = now
            self.tell(now)

    def _hear(self, connection: Connection, message: m.ToKernel | None) -> None:
        match message:
            case m.Job():
                self.executor.add(connection, message)
            case m.Interrupt(job):
                self.executor.interrupt(connection, job)
            case None:  # Nobody could stop the code any more, or would get its result.
                self.executor.interrupt(connection, None)
            case m.Update(first_turn, head):
                if handle := self.handles.get((head["task_id"], first_turn)):
                    handle.update(message)
            case m.Track():
                from .observe import outdated

                self._tracker = self._tracker or outdated.Tracker(self.shell.user_ns, self.tell)
                self._tracker.track(message)
            case m.Deleted(task_id, workspace):
                from .execution import mirror
                from .undo import snapshots

                snapshots.of(self.shell).forget(task_id)
                if self._tracker:
                    self._tracker.forget(task_id)
                mirror.remove(workspace)
                for handle in list(self.handles.values()):
                    if handle.watch.task_id == task_id:
                        handle.let_go()
            case m.Beat(needed=True):  # A gateway's culler counts any message as activity.
                messaging.broadcast(self.shell, "xagent-beat", {})
        with self.executor.news:
            self.executor.news.notify_all()


def _to_share() -> m.Share:
    now = dict(os.environ)
    providers = {name: value for name, value in now.items() if _PROVIDER_VARIABLE.search(name)}
    return m.Share(providers, finder.current().values(), functions.specs())


@cache
def current() -> Session:
    shell = get_ipython()
    if shell is None:
        raise AgentError("The agent needs IPython or a Jupyter kernel to work in.")
    return Session(shell)


def connect(handed: m.Json) -> None:
    """The server calls this by an execute request, when a task needs this kernel."""
    session = current()
    session.address = msgspec.convert(handed, Address)
    session.connection()


def serve() -> None:
    """The executor calls this by an execute request, when it has jobs and no cell waits."""
    while current().executor.run_next(in_cell=False):
        pass
