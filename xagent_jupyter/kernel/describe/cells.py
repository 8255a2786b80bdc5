"""Which cells have been run, so that the model can be told briefly what they did."""

from collections import deque
from functools import cache
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from .. import patches

MOST = 30

# Cells that have yet to be searched for secrets, each with the local variables that its error left.
unread: deque[tuple[str, list[tuple[str, str]]]] = deque(maxlen=1000)
# By cell id, or by source where the front end sends none: a cell that is run again counts once.
_sources: dict[str, str] = {}
_errors: dict[str, str] = {}
_answers: dict[str, str] = {}
_running = ""


@cache
def remember(shell: InteractiveShell) -> None:
    """Calling this again does nothing, unless the extension has been unloaded since."""
    history = shell.history_manager.input_hist_raw if shell.history_manager else []
    for source in [] if _sources else history:
        _add(source, source)
    unread.extend((source, []) for source in history)
    for event, callback in ("pre_run_cell", _started), ("post_run_cell", _finished):
        shell.events.register(event, callback)
        patches.lasting.callback(shell.events.unregister, event, callback)
    patches.lasting.callback(remember.cache_clear)


def running() -> str:
    return _running


def set_answer(key: str, answer: str) -> None:
    _answers[key] = answer
    _errors.pop(key, None)


def _add(key: str, source: str) -> None:
    for old in (key, source.rstrip("\n")):
        for known in _sources, _errors, _answers:
            known.pop(old, None)
    _sources[key] = source


def _started(info: Any) -> None:
    global _running
    _running = info.cell_id or info.raw_cell.rstrip("\n")
    _add(_running, info.raw_cell)
    unread.append((info.raw_cell, []))


def _finished(result: Any) -> None:
    global _running
    error = None
    if result and not result.success:
        error = result.error_before_exec or result.error_in_exec
        _errors[_running] = f"{type(error).__name__}: {error}"
    if source := _sources.get(_running):  # Its variables are set only now.
        if unread and unread[-1][0] == source:
            unread.pop()
        unread.append((source, local_strings(error)))
    _running = ""


def local_strings(error: BaseException | None) -> list[tuple[str, str]]:
    """Those of the functions that an error passed through. Its message can hold any of them."""
    found: list[tuple[str, str]] = []
    step = error.__traceback__ if error else None
    while step and len(found) < 200:
        frame, step = step.tb_frame, step.tb_next
        if frame.f_code.co_name != "<module>":
            pairs = list(frame.f_locals.items())[:50]
            found += [(str(name), v) for name, v in pairs if type(v) is str and len(v) < 2000]
    return found


def all_ran() -> list[tuple[str, str]]:
    """Every cell's source and error."""
    return [(source, _errors.get(key, "")) for key, source in _sources.items()]


def ran() -> list[tuple[str, str, str]]:
    """Each of the last cells: its source, its error, and the agent's answer."""
    last = list(_sources.items())[-MOST:]
    return [(s, _errors.get(key, ""), _answers.get(key, "")) for key, s in last if key != _running]
