"""Runs one task from a shell, with this process as its kernel."""

import sys
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from .. import start
from ..kernel.errors import AgentError
from ..protocol.limits import MESSAGE_CHARACTERS


def main(prompt: str, **options: Any) -> int:
    InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    try:
        start(sys.stdin.read(MESSAGE_CHARACTERS + 1) if prompt == "-" else prompt, **options).wait()
    except AgentError as error:
        print(str(error).replace("run the cell with", "use"), file=sys.stderr)
        return 1
    return 0
