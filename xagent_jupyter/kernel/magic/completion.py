"""Tab completion for the magic's options, and for what a prompt points at with `@`."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from IPython.core.getipython import get_ipython

from . import options, syntax

if TYPE_CHECKING:
    from IPython.core.completer import CompletionContext

MOST = 500  # IPython passes on no more completions than this.
_LINE = re.compile(r"\s*%%?xagent\s+(.*)")
_ASSIGNED = re.compile(r"^\s*[\w, ]+=")

Offers = list[tuple[str, str]]  # Each is a text and its type.


def complete(context: "CompletionContext") -> dict[str, object]:
    # The completer is slow to import, so that waits until Tab is first pressed.
    from IPython.core.completer import SimpleCompletion

    word, found = _mentions(context) or _options(context.text_until_cursor)
    return {
        "completions": [SimpleCompletion(text, type=kind) for text, kind in found],
        "matched_fragment": word,
        # Otherwise variables and files are IPython's to complete.
        "suppress": bool(found),
        "ordered": True,
    }


complete.matcher_api_version = 2  # type: ignore[attr-defined]
complete.matcher_priority = 100  # type: ignore[attr-defined]


def _options(line: str) -> tuple[str, Offers]:
    typed = _LINE.fullmatch(line)
    before, _, word = (typed[1] if typed else "").rpartition(" ")
    words, prompt = options.split_line(before)
    if words and words[-1] in options.VALUED:
        offers = options.VALUED[words[-1]]
    else:
        offers = [*options.VALUED, *options.SWITCHES] if word.startswith("-") else []
    found = [offer for offer in offers if offer.startswith(word)] if typed and not prompt else []
    return word, [(offer, "param") for offer in found]


def _mentions(context: "CompletionContext") -> tuple[str, Offers] | None:
    line, shell = context.text_until_cursor, get_ipython()
    if "@" not in line or shell is None:
        return None
    lines = context.full_text.splitlines(keepends=True)
    if not (_LINE.match(_ASSIGNED.sub("", line)) or syntax.cell_prompt(lines) is not lines):
        return None
    from ...disk import suggestions as on_disk
    from ...protocol import mentions, suggestions
    from ...protocol.kernel.state import Variable
    from ..describe import variables

    if not (unfinished := mentions.unfinished(line)):
        return None
    word, typed = unfinished
    known = (
        variables.outline(name, value)
        if typed.startswith(f"{name}.")
        else Variable(name, variables.type_of(value))
        for name, value in variables.data_of(shell).items()
    )
    found = list(suggestions.of_variables(typed, known))
    with suppress(OSError, RuntimeError):  # There may be no working folder, or no such home.
        # The server reads a path from the notebook's folder, wherever the kernel has gone since.
        folder = Path(shell.starting_dir) if "JPY_SESSION_NAME" in os.environ else Path.cwd()
        found += on_disk.of_files(typed, folder / Path(on_disk.folder_in(typed)).expanduser())
        found += on_disk.of_skills(folder)
    return word, [(one.text, one.kind) for one in suggestions.matching(typed, found)[:MOST]]
