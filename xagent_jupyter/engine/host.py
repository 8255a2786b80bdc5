"""What the engine needs from the program that it runs in."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from ..protocol.chat import Model
from ..protocol.events import Choice, Event
from ..protocol.kernel.jobs import Result
from ..protocol.kernel.state import KernelState
from ..protocol.outputs import Output
from ..protocol.secrets import Masker
from ..protocol.task import Task
from ..store.backups import Backups
from ..store.workspace import Workspace
from ..tools import Tool
from ..tools.places import Places
from .calls.policy import Rules


class Settings(Protocol):
    @property
    def calls_per_round(self) -> int: ...
    @property
    def max_rounds(self) -> int: ...
    @property
    def max_parallel_steps(self) -> int: ...
    @property
    def max_running_tasks(self) -> int: ...
    @property
    def context_tokens(self) -> int | None: ...


class NoModel(Exception):
    """The user has yet to say which model may see their data."""

    def __init__(self, choices: list[Choice]) -> None:
        self.choices = choices


class Kernel(Protocol):
    @property
    def life(self) -> str:
        """Names the running process, and so the variables in it. Empty while there is none."""

    async def describe(self, focus: str) -> KernelState | None:
        """The kernel as it is, or as it was last seen if it is busy. This starts none."""

    async def do(
        self,
        job: str,
        arguments: dict[str, Any],
        claim: Callable[[], Awaitable[bool]],
        show: Callable[[list[Output]], None],
    ) -> Result:
        """Queue a job. It runs only if `claim` agrees at that moment. Cancelling interrupts it."""


class Host(Protocol):
    masker: Masker

    @property
    def settings(self) -> Settings: ...

    def claim(self, task: Task) -> None:
        """Before the task is changed. Raises if it is not this host's to change."""

    def append(self, task: Task, events: Sequence[Event]) -> None: ...

    async def sync(self) -> None:
        """Wait until all that has been appended is on the disk. Raises `Unusable` if it is not."""

    async def model(self, task: Task) -> Model: ...

    async def other_models(self, task: Task) -> list[Choice]:
        """What to offer in place of the task's own, which keeps failing. It can be nothing."""

    async def tools(self, task: Task) -> list[Tool]: ...

    async def has_model(self, task: Task) -> bool:
        """Whether one has been chosen, and can be asked with nothing to set up or download."""

    def trusts(self, task: Task) -> bool:
        """Whether the user has allowed these very actions for this cell, to be replayed."""

    def rules(self) -> Rules: ...

    def places(self, task: Task) -> Places: ...

    def kernel(self, task: Task, lane: int) -> Kernel: ...

    def backups(self, task: Task, turn: int) -> Backups: ...

    def workspace(self, task: Task) -> Workspace: ...
