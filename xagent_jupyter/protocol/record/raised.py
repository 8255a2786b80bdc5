"""The error that a cell raises when the run that it waits for does not complete.

`labextension/src/lab/errors.ts` does the same in a page.
"""

from typing import Any

NAME = "AgentError"


def message(run: dict[str, Any]) -> str | None:
    """For a run's row in a view. There is none while it works, or if it completed."""
    if run["outcome"] in (None, "completed"):
        return None
    reason = " ".join(run["reason"].split())
    return str(run["outcome"]).capitalize() + (f": {reason}" if reason else ".")


def is_outdated(error: str, runs: list[dict[str, Any]]) -> bool:
    """Whether an error tells of a run of this card, after which the task has gone on."""
    messages = [message(run) for run in sorted(runs, key=lambda run: run["id"])]
    return error in messages and error != messages[-1]
