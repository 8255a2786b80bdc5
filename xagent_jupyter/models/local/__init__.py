"""The embedded model: llama.cpp in a child process, behind the `Model` protocol.

`convert`, `fetch` and `serve` need the `local` extra, and are imported only in child processes.
"""

from .runtime.pool import DEFAULT, Runtime

__all__ = ["DEFAULT", "Runtime"]
