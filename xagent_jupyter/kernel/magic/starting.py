"""Starts a task, or its next turn, for the magic and for `xagent_jupyter.start`."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from msgspec.structs import replace

from ...protocol import commands
from ...protocol.commands import Approve, Mode
from ...protocol.errors import Refusal
from ...protocol.kernel import messages as m
from ...protocol.states import ACTIVE
from .. import messaging, patches, session
from ..describe import cells, variables
from ..errors import AgentError
from ..handle.controls import Handle
from ..link.attachments import File, attachable, upload

_last: Handle | None = None
_cell_ids: dict[str, list[str | None]] = {}  # The cells that have been run with each key.
# For each handle of a magic, this has its cell and that cell's execution count.
_outputs: WeakKeyDictionary[Handle, tuple[str, int]] = WeakKeyDictionary()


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
    rerun: bool = False,
    **options: Any,
) -> Handle:
    """`fresh` is None for a task that is not a cell's own, and so is never replayed."""
    global _last
    try:
        task = commands.NewTask(prompt, **options)
    except Refusal as error:
        raise AgentError(str(error)) from None
    files = [attachable(path) for path in attach]
    here = session.current()
    if here.executor.busy:
        raise AgentError("The agent's own code cannot start another task.")
    if follow_up and _last and _last.state in ACTIVE:
        with suppress(AgentError):  # The cell of that run reports how it ended.
            _last.wait()
    connection, caller = here.connection(), _caller(here.shell)
    cell = None
    if fresh is not None:
        shaping = [prompt, task.mode, task.model, follow_up, [file.name for file in files]]
        key = sha256(json.dumps(shaping).encode()).hexdigest()[:32]
        cell = _cell_run(here, key, caller, fresh, rerun)
        cell.attach, cell.out = [Path(path).as_posix() for path in attach], out
    upload(connection, files)
    state = variables.kernel_state(here.shell, prompt)
    here.share()  # Describing the kernel may have found secrets.
    connection.tell(m.Described(state))
    begun = connection.ask(m.Begin(task, caller, cell, follow_up, _last.task_id if _last else None))
    if isinstance(begun, m.Unreadable):
        display(begun.record, raw=True)  # The notebook would otherwise lose the record.
        raise AgentError(begun.reason)
    _last = Handle(begun.task_id, begun.first_turn, caller, out)
    if cell:
        key, count = _outputs[_last] = cells.running(), here.shell.execution_count
        for old, (old_key, old_count) in list(_outputs.items()):
            if old_key == key and old_count != count:  # A cell that is run again loses its cards.
                old.let_go()
    return _last


def _cell_run(
    here: session.Session, key: str, caller: m.Caller, fresh: bool, rerun: bool
) -> m.CellRun:
    """A cell is replayed only the first time that this kernel runs it."""
    asked = messaging.metadata(here.shell)  # The card's buttons for running again set these.
    fresh = fresh or bool(asked.get("xagent_fresh"))
    how: Any = asked.get("xagent_rerun") or ("code" if rerun and not fresh else None)
    others = _cell_ids.setdefault(key, [])
    # nbconvert sends no ids and runs each cell once, so there the same prompt is another cell's.
    has_run = caller.cell_id in others and bool(caller.cell_id or caller.asks != "nobody")
    replay = bool(here.replaying or how) or not (fresh or has_run)
    others.append(caller.cell_id)
    # nbconvert names the notebook from wherever it was run, and starts the kernel beside it.
    name = Path(os.environ.get("JPY_SESSION_NAME", "")).name
    file = str(Path(caller.folder or "", name)) if name else None
    return replace(m.CellRun(key, replay, len(others) - 1, file, rerun=how), **here.replaying)


@contextmanager
def stopping_on_interrupt() -> Iterator[None]:
    """Until a wait has taken over, an interrupt would leave the new task working unseen."""
    try:
        yield
    except KeyboardInterrupt:
        session.current().tell(m.Abort())
        raise AgentError("Stopped.") from None


def _caller(shell: InteractiveShell) -> m.Caller:
    kernel = messaging.kernel_of(shell)
    # Programs that run notebooks unattended say so by refusing input requests.
    attended = patches.allows_input(kernel) if kernel else os.isatty(0)
    caller = m.Caller("card" if attended else "nobody", messaging.metadata(shell).get("cellId"))
    with suppress(OSError):
        caller.folder = str(Path.cwd())
    return caller
