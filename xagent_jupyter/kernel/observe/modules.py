"""The user's own modules, as inputs of the code that uses them."""

import sys
from logging import Logger
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ...protocol.observed import Input
from ..secrets.objects import is_the_users
from . import values
from .files import Files
from .names import Reach, functions, names_in

_DEFINED = (FunctionType, type)


def inputs(pending: set[str], reach: Reach, files: Files) -> list[Input]:
    """Note the modules' sources, and return the data that the code or their functions take.

    What their functions use is added to `reach`.
    """
    found, seen = [], set[str]()
    while pending := pending - seen:
        seen.add(name := min(pending))
        module = sys.modules.get(name)
        is_ours = name.partition(".")[0] in ("__main__", "xagent_jupyter")
        if is_ours or type(module) is not ModuleType or not is_the_users(module):
            continue
        files.reads(Path(str(module.__file__)).resolve())
        members = dict(vars(module))
        reach.inside |= _used_by(members, reach.attributes | reach.read | reach.inside)
        used = reach.attributes | reach.inside
        for attribute, value in members.items():
            if type(value) is ModuleType:
                pending.add(value.__name__)
            elif issubclass(type(value), type | FunctionType):
                pending.add(str(value.__module__))
            elif attribute in used and not (attribute[0] == "_" or issubclass(type(value), Logger)):
                found.append(values.look(f"{name}.{attribute}", value).input)
    return found


def _used_by(members: dict[str, Any], called: set[str]) -> set[str]:
    """The names in a module's functions that are called, and in those that they call in turn."""
    used, seen = set[str](), set[str]()
    while pending := ((called | used) & members.keys()) - seen:
        seen |= pending
        for value in map(members.get, pending):
            owner = sys.modules.get(str(value.__module__)) if type(value) in _DEFINED else None
            if owner and is_the_users(owner):
                for part in vars(value).values() if type(value) is type else [value]:
                    used.update(*(names_in(found.__code__)[2] for found in functions(part)))
    return used
