"""Notes what the user types at a prompt for a password."""

import sys
from collections import deque
from collections.abc import Callable
from functools import wraps
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

answers: deque[str] = deque(maxlen=100)


def listen(shell: InteractiveShell) -> None:
    kernel = getattr(shell, "kernel", None)
    if kernel is not None and hasattr(kernel, "_input_request"):
        # ipykernel replaces `getpass` anew for each cell, and every copy of it ends up here.
        kernel._input_request = _noting(kernel._input_request, always=False)
    elif module := sys.modules.get("getpass"):
        module.getpass = _noting(module.getpass, always=True)  # type: ignore[attr-defined]


def _noting(ask: Callable[..., str], always: bool) -> Callable[..., str]:
    @wraps(ask)
    def asking(*arguments: Any, **options: Any) -> str:
        # Not at the top, since loading the extension has to be quick.
        from ...protocol.secrets.names import asks_for_a_secret

        answer = ask(*arguments, **options)
        if always or options.get("password") or asks_for_a_secret(str(arguments[:1])):
            answers.append(answer)
        return answer

    return asking
