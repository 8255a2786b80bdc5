"""The kernel's one connection to the agent, made on first need."""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any
from uuid import uuid4

import msgspec
from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell

from ..protocol.link import PROTOCOL, Address
from ..protocol.secrets import secrets_in
from . import address, cells
from .errors import AgentError
from .executor import Executor
from .link import Link

_PROVIDER_VARIABLE = re.compile(r"_(API_KEY|BASE_URL|ENDPOINT|API_VERSION)$")


class Session:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.address: Address | None = None
        self.executor = Executor(shell, self.share_environment)
        self.followers: dict[tuple[str, int], list[Callable[[dict[str, Any]], None]]] = {}
        self.last_task: str | None = None
        self._life = uuid4().hex
        self._link: Link | None = None
        self._shared: dict[str, str] | None = None
        cells.remember(shell)
        shell.events.register("post_execute", self.share_environment)

    def link(self) -> Link:
        if not (self._link and self._link.open):
            self.address = self.address or address.find(self.shell)
            try:
                link = Link(self.address, lambda frame: self._hear(link, frame))
            except AgentError:
                self.address = None
                raise
            link.ask("hello", protocol=PROTOCOL, life=self._life, **self._environment())
            self._link, self._shared = link, dict(os.environ)
        return self._link

    def share_environment(self) -> None:
        """The server needs the notebook's provider keys to use them, and its secrets to mask."""
        if self._link and (now := dict(os.environ)) != self._shared:
            self._shared = now
            self._link.tell("environment", **self._environment())

    def _environment(self) -> dict[str, Any]:
        now = dict(os.environ)
        providers = {name: value for name, value in now.items() if _PROVIDER_VARIABLE.search(name)}
        return {"providers": providers, "secrets": secrets_in(now)}

    def _hear(self, link: Link, frame: dict[str, Any]) -> None:
        match frame["type"]:
            case "job":
                self.executor.add(link, frame)
            case "interrupt":
                self.executor.interrupt(frame["job"])
            case "update":
                for follower in self.followers[frame["head"]["task_id"], frame["first_turn"]]:
                    follower(frame)
        with self.executor.news:
            self.executor.news.notify_all()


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
