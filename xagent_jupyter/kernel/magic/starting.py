"""Starts a task, or its next turn, for the magic and for `xagent_jupyter.start`."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from IPython.display import display

from ...protocol import commands
from ...protocol.commands import Approve, Mode
from ...protocol.errors import Refusal
from ...protocol.states import ACTIVE
from .. import session
from ..describe import cells, variables
from ..errors import AgentError
from ..handle.handle import Handle, Json
from ..link import address
from .attachments import File, attachable, upload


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
    files = [attachable(path) for path in attach]
    here = session.current()
    if here.executor.busy:
        raise AgentError("The agent's own code cannot start another task.")
    if follow_up and here.last and here.last.state in ACTIVE:
        with suppress(AgentError):  # How that run ends is its own cell's business.
            here.last.wait()
    link, origin = here.link(), _origin(here)
    task = {name: value for name, value in options.items() if value is not None}
    cell = None
    if fresh is not None:
        # The card's button sets it.
        fresh = fresh or bool(address.metadata(here.shell).get("xagent_fresh"))
        shaping = [prompt, task.get("mode"), task.get("model"), follow_up, [f.name for f in files]]
        cell = here.cell_run(sha256(json.dumps(shaping).encode()).hexdigest()[:32], origin, fresh)
    upload(link, files)
    scene = variables.scene(here.shell, prompt)
    here.share()  # With the secrets that describing the kernel has found.
    link.tell("scene", scene=scene)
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
