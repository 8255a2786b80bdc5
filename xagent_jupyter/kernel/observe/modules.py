"""The user's own modules, as inputs of the code that uses them."""

import sys
from pathlib import Path
from types import FunctionType, ModuleType

from ...protocol.observed import Input
from ..secrets.objects import is_the_users
from . import values
from .files import Files
from .names import Reach


def inputs(pending: set[str], reach: Reach, files: Files) -> list[Input]:
    """Note the modules' sources, and return the data that the code takes from them.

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
        members, used = dict(vars(module)), reach.attributes | reach.read
        for attribute, value in members.items():
            if type(value) is ModuleType:
                pending.add(value.__name__)
            elif issubclass(type(value), type | FunctionType):
                pending.add(str(value.__module__))
                if type(value) is FunctionType and attribute in used:
                    reach.inside.update(value.__code__.co_names)
            elif attribute in reach.attributes and not attribute.startswith("_"):
                found.append(values.look(f"{name}.{attribute}", value).input)
    return found
