"""What the engine needs from the program that it runs in."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from ..disk.backups import Backups
from ..protocol.cells import Notebook
from ..protocol.chat import Model
from ..protocol.events import Choice, Event
from ..protocol.kernel.jobs import Result
from ..protocol.kernel.state import KernelState
from ..protocol.observed import Change
from ..protocol.outputs import Output
from ..protocol.secrets import Masker
from ..protocol.task import Task
from ..store.workspace import Workspace
from ..store.written import Written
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
        """An id of the kernel's process, which a restart changes. It is empty if none runs."""

    @property
    def state(self) -> KernelState | None:
        """What `describe` last gave."""

    async def describe(self, focus: str) -> KernelState | None:
        """The kernel's state, or the last one seen if it is busy. This never starts a kernel."""

    async def do(
        self,
        job: str,
        arguments: dict[str, Any],
        claim: Callable[[], Awaitable[bool]] | None = None,
        show: Callable[[list[Output]], None] = lambda _: None,
    ) -> Result:
        """Queue a job. It runs only if `claim` agrees at that moment. Cancelling interrupts it."""


class Host(Protocol):
    masker: Masker
    written: Written

    @property
    def settings(self) -> Settings: ...

    def claim(self, task: Task) -> None:
        """Take ownership of a task before changing it. Raises if this host may not change it."""

    def append(self, task: Task, events: Sequence[Event]) -> None: ...

    async def sync(self) -> None:
        """Wait until all that has been appended is on the disk. Raises `Unusable` if it is not."""

    async def model(self, task: Task) -> Model: ...

    async def other_models(self, task: Task) -> list[Choice]:
        """The models to offer when the task's own keeps failing. The list can be empty."""

    async def tools(self, task: Task) -> list[Tool]: ...

    async def has_model(self, task: Task) -> bool:
        """Whether a model has been chosen, and can be asked without any setup or download."""

    def trusts(self, task: Task) -> bool:
        """Whether the user has allowed this cell to replay exactly these actions."""

    async def notebook(self, task: Task, whole: frozenset[str]) -> Notebook | None:
        """The task's notebook as it is now. Only the cells in `whole` have plots and tables."""

    def personal_instructions(self) -> str:
        """The text that the user has written in Settings."""

    async def changes_below(self, task: Task) -> list[Change]:
        """What the saved runs of the cells below the task's own have done to files."""

    def rules(self) -> Rules: ...

    def places(self, task: Task) -> Places: ...

    def kernel(self, task: Task, lane: int) -> Kernel: ...

    def backups(self, task_id: str, turn: int) -> Backups: ...

    def workspace(self, task: Task) -> Workspace: ...
