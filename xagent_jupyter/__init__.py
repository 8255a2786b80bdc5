"""An agent under your notebook cell.

The server and the kernel both import this package, and each loads only its own half of it.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .kernel.errors import AgentError
    from .kernel.execution.functions import tool
    from .kernel.handle.controls import Handle
    from .kernel.magic.starting import start

__all__ = ["AgentError", "Handle", "start", "tool"]

_HOMES = {
    "AgentError": "errors",
    "Handle": "handle.controls",
    "start": "magic.starting",
    "tool": "execution.functions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".kernel.{_HOMES[name]}", __name__), name)


def load_ipython_extension(shell: InteractiveShell) -> None:
    from .kernel.magic.register import register

    register(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from .kernel import patches

    patches.lasting.close()


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from .server.app import XAgent

    return [{"module": "xagent_jupyter.server.app", "app": XAgent}]


def _jupyter_labextension_paths() -> list[dict[str, str]]:
    return [{"src": "labextension", "dest": "xagent-jupyter"}]
