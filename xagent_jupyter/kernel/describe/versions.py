"""The versions of Python, and of the libraries that the notebook's variables come from."""

import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

MOST = 20
_NO_LIBRARIES = {"__main__", "IPython", "ipykernel", "xagent_jupyter", *sys.stdlib_module_names}


def of(values: Iterable[Any]) -> dict[str, str]:
    """A library counts if a variable comes from it. The libraries that it imports do not."""
    packages = dict.fromkeys(map(_package, values))
    loaded = (name for name in packages if name in sys.modules and name not in _NO_LIBRARIES)
    found = [(name, version) for name in loaded if (version := _version(name))]
    return {"Python": platform.python_version(), **dict(sorted(found[:MOST]))}


def _package(value: Any) -> str:
    cls = type(value)
    if issubclass(cls, ModuleType):
        module = object.__getattribute__(value, "__name__")  # A lazy module stays unloaded.
    elif issubclass(cls, type | FunctionType | BuiltinFunctionType):
        module = value.__module__
    else:
        module = cls.__module__
    return str(module).partition(".")[0]


def _version(package: str) -> str:
    stated = getattr(sys.modules[package], "__dict__", {}).get("__version__")
    return str(stated)[:40] if isinstance(stated, str) else _installed(package)


@cache
def _installed(package: str) -> str:
    try:
        return metadata.version(package)[:40]
    except Exception:  # It is the user's own module, or is installed under another name.
        return ""
