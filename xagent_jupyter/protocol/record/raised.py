"""The error that a cell raises when the run that it waits for does not complete.

`labextension/src/notebook/outdated-error.ts` does the same in the browser.
"""

from typing import Any

NAME = "AgentError"


def message(run: dict[str, Any]) -> str | None:
    """The error's text for a run's row in a view, or None if the run is going on or completed."""
    if run["outcome"] in (None, "completed"):
        return None
    reason = " ".join(run["reason"].split())
    return str(run["outcome"]).capitalize() + (f": {reason}" if reason else ".")


def is_outdated(error: str, runs: list[dict[str, Any]]) -> bool:
    """Whether an error belongs to one of these runs, and the task has gone on since then."""
    messages = [message(run) for run in sorted(runs, key=lambda run: run["id"])]
    return error in messages and error != messages[-1]
