"""Masks an event, or any other tree of structs and JSON."""

import json
from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import force_setattr

from .masker import Masker, masked
from .values import MASK, is_secret

T = TypeVar("T")

# These fields hold our own bookkeeping, which would break if a secret happened to equal it.
_NOT_CONTENT = frozenset(
    {"origin", "options", "folder", "workspace", "type", "kind", "uri", "look", "style", "language"}
    | {"status", "state", "transition", "outcome", "mode", "waits", "access", "editable", "tool"}
    | {
        "id",
        "ids",
        "life",
        "digest",
        "basis",
        "covers",
        "target",
        "before",
        "after",
        "loose",
        "grid",
    }
    | {"gap", "unit"}
)
# A longer text in a display is likely a library's script, which a wrong guess of shape would break.
_SCRIPT = 2000


def mask_event(
    masker: Masker, event: T, by_shape: bool, spares: Callable[[str], bool] = lambda _: False
) -> T:
    """A copy with known values masked, but for those that `spares` accepts.

    Set `by_shape` only for outside text, since it could change what a model's own code does.
    """
    find = masker.find if by_shape else masker.known.find

    def mask(text: str) -> str:
        if not text.isascii():  # JSON cannot carry a lone surrogate.
            text = text.encode(errors="replace").decode()
        spans = find(text)
        return masked(text, [s for s in spans if not spares(text[slice(*s)])]) if spans else text

    def field(name: str, value: Any) -> Any:
        if name == "opaque" and value:  # This can quote a secret, and is kept whole or not at all.
            return {} if masker.known.find(json.dumps(value)) else value
        if name in ("parts", "values", "missing") and isinstance(value, dict):
            return {mask(key): walk(item) for key, item in value.items()}  # Its keys are names.
        return value if name in _NOT_CONTENT else walk(value)

    def walk(value: Any) -> Any:
        if isinstance(value, str):
            return mask(value)
        if isinstance(value, list | tuple):
            return [walk(item) for item in value]
        if isinstance(value, dict):
            return {name: field(name, item) for name, item in value.items()}
        if isinstance(value, Struct):
            value = copy(value)
            for name in value.__struct_fields__:
                if (item := getattr(value, name)) and not isinstance(item, int | float):
                    force_setattr(value, name, field(name, item))
        return value

    safe: T = walk(event)
    return safe


def mask_json(masker: Masker, value: Any, name: str = "") -> Any:
    """Mask somebody else's JSON, in which no field is bookkeeping and any key can name a secret."""
    if isinstance(value, dict):
        return {mask_json(masker, k): mask_json(masker, v, str(k)) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [mask_json(masker, item) for item in value]
    if not isinstance(value, str):
        return value
    if is_secret(name, value):
        return MASK
    text = value.encode(errors="replace").decode()
    return masked(text, masker.known.find(text) if len(text) > _SCRIPT else masker.find(text))
