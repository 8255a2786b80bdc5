"""The user's own functions, as tools."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

import msgspec

from ...protocol.chat import ToolSpec
from ...protocol.schema import schema_of
from ..errors import AgentError

F = TypeVar("F", bound=Callable[..., object])

registered: dict[str, tuple[Callable[..., object], type[msgspec.Struct], ToolSpec]] = {}


def tool(function: F) -> F:
    """Offer a function to this kernel's tasks. Its docstring and annotations tell the model how
    to call it, and each call asks as `run_python` does."""
    name = function.__name__
    if not (name.isidentifier() and name.isascii() and len(name) <= 64):
        raise AgentError(f"{name!r} cannot name a tool. Use up to 64 ASCII letters, digits and _.")
    if not (description := inspect.getdoc(function)):
        raise AgentError(f"Give {name} a docstring, which tells the model what it does.")
    hints, fields = get_type_hints(function, include_extras=True), []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise AgentError(f"The arguments of a tool go by name, so {parameter} cannot be one.")
        kind = hints.get(parameter.name, Any)
        optional = parameter.default is not parameter.empty
        fields.append((parameter.name, kind, msgspec.UNSET if optional else msgspec.NODEFAULT))
    try:
        arguments = msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True)
        registered[name] = function, arguments, ToolSpec(name, description, schema_of(arguments))
    except TypeError as error:
        reason = str(error).rpartition("\n")[2]
        raise AgentError(
            f"The model can only pass {name} JSON values, such as str, int or list: {reason}"
        ) from None
    return function


def specs() -> list[ToolSpec]:
    return [spec for _, _, spec in registered.values()]


def call(name: str, given: dict[str, Any]) -> object:
    function, arguments, _ = registered[name]
    checked = msgspec.structs.asdict(msgspec.convert(given, arguments, strict=False))
    return function(**{name: value for name, value in checked.items() if name in given})
