"""Tab completion for the magic's options."""

import re
from typing import Any

from IPython.core.error import TryNext

from . import options


def complete(shell: Any, event: Any) -> list[str]:
    typed = re.sub(r"^\s*%%?xagent\s*", "", event.text_until_cursor)
    before, _, word = typed.rpartition(" ")
    words, prompt = options.split_line(before)
    last = words[-1] if words else ""
    if prompt or last == "--attach":
        raise TryNext  # Variables and files are IPython's to complete.
    if last in options.VALUED:
        return [value for value in options.VALUED[last] if value.startswith(word)]
    if not word.startswith("-"):
        raise TryNext
    return [name for name in (*options.VALUED, *options.SWITCHES) if name.startswith(word)]
