"""Finds the installed tools, and what each declares about undo, replay and export.

A saved run can name a tool that this server does not offer, and export needs no server at all. So
a declaration is found by the tool's name, whether or not the tool is set up.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any

import msgspec

from ..protocol.events import Shown
from .api import ToolError, Use, name_of
from .python import function_as_cell


def entry_points() -> list[metadata.EntryPoint]:
    """The built-in ones come first, so that no plugin takes the place of one of their tools."""
    points = metadata.entry_points(group="xagent_jupyter.tools")
    return sorted(points, key=lambda p: (not p.value.startswith("xagent_jupyter."), p.name))


def declared(name: str) -> type[Use]:
    """A tool with no class of its own, such as an MCP server's, has the defaults of `Use`."""
    return _classes().get(name, Use)


def as_cell(name: str, arguments: Any, shown: list[Shown]) -> str | None:
    """The source of a cell that does what a recorded call did, if its tool declares one."""
    if (use := declared(name)) is Use:
        return function_as_cell(name, shown)
    with suppress(msgspec.ValidationError, ToolError):
        return msgspec.convert(arguments, use, strict=False).as_cell()
    return None


@cache
def _classes() -> dict[str, type[Use]]:
    for point in entry_points():
        with suppress(Exception):  # The server reports a plugin that cannot be loaded.
            point.load()
    uses = sorted(_below(Use), key=lambda use: use.__module__.startswith("xagent_jupyter."))
    return {name_of(use): use for use in uses}


def _below(base: type[Use]) -> Iterator[type[Use]]:
    for use in base.__subclasses__():
        yield use
        yield from _below(use)
