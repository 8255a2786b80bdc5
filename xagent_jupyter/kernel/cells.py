"""Which cells have been run, so that the model can be told briefly what they did."""

import re
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

MOST = 30
_LITERAL_SECRET = re.compile(
    r"""((?:key|token|secret|passw(?:or)?d|pwd)\w*["']?\]?\s*[=:]\s*["'])[^"'\n]{6,}"""
    r"""|(^\s*%(?:set_)?env\s+\w+[= ]).+|(://[^\s:/@]+:)[^\s@]+(?=@)""",
    re.I | re.M,
)

# By cell id, or by source where the front end sends none: a cell that is run again counts once.
_sources: dict[str, str] = {}
_endings: dict[str, str] = {}
_running = ""
_shell: InteractiveShell | None = None


def remember(shell: InteractiveShell) -> None:
    global _shell
    if _shell is shell:
        return
    _shell = shell
    history = shell.history_manager.input_hist_raw if shell.history_manager else []
    for source in history[-MOST:]:
        _add(source, source)
    shell.events.register("pre_run_cell", _started)
    shell.events.register("post_run_cell", _finished)


def running() -> str:
    return _running


def set_ending(key: str, ending: str) -> None:
    _endings[key] = ending


def _add(key: str, source: str) -> None:
    for old in (key, source.rstrip("\n")):
        _sources.pop(old, None)
        _endings.pop(old, None)
    _sources[key] = source


def _started(info: Any) -> None:
    global _running
    _running = info.cell_id or info.raw_cell.rstrip("\n")
    _add(_running, info.raw_cell)


def _finished(result: Any) -> None:
    global _running
    if result and not result.success:
        error = result.error_before_exec or result.error_in_exec
        _endings[_running] = f"failed with {type(error).__name__}: {error}"
    _running = ""


def summaries() -> list[str]:
    lines: list[str] = []
    for key, source in list(_sources.items())[-MOST:]:
        kept = [line for line in source.splitlines() if line.strip() and "%load_ext" not in line]
        if kept and key != _running:
            text = _LITERAL_SECRET.sub(lambda m: f"{m[1] or m[2] or m[3]}…", "\n".join(kept))
            ending = f"\n→ {_brief(_endings[key], 300)}" if key in _endings else ""
            lines.append(f"[{len(lines) + 1}] {_brief(text, 400)}{ending}")
    return lines


def _brief(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width // 2]} … {text[-width // 2 :]}"
