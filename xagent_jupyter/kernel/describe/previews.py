"""Writes out a variable's value, with no secret in it and without starting a computation."""

import re
import reprlib
from contextlib import suppress
from types import FunctionType
from typing import Any

from ...protocol.secrets import is_secret_name
from ...protocol.secrets.names import Says, says
from ...protocol.secrets.values import looks_like_a_password, looks_random
from ..secrets import finder
from ..undo.objects import package_of
from . import schemas

SHORT = 80  # A string of up to so many characters is given by value,
LONG = 2000  # and this much of a value that the user has pointed at.

_CONTAINERS = (list, tuple, set, frozenset, dict)
_SCALARS = (bool, float, complex, range, type(None))
_PLAIN_PACKAGES = ("datetime", "decimal", "fractions", "pathlib")
# A path or a label such as "2024-Q3" mixes letters and digits as a password does.
_NO_PASSWORD = re.compile(r"[\w~./:\\-]*(?:\.[a-z][a-z\d]{1,7}|[/\\][\w.-]*)|\d{4}[-\d][\w:.+-]*")


def short(name: str, value: Any) -> str:
    """The value of a number, a truth value, None or a short string, and otherwise nothing."""
    cls = type(value)
    if is_secret_name(name):
        return ""
    if cls in (bool, float, type(None)) or (cls is int and value.bit_length() < 128):
        return str(value)
    if cls is str and len(value) <= SHORT and not _may_be_secret(name, value):
        return repr(value) if finder.current().masked_value(value) == value else ""
    return ""


def _may_be_secret(name: str, text: str) -> bool:
    """Nobody has asked for the value, so a doubt is enough to leave it out."""
    if says(name) >= Says.TOKEN or any(map(looks_random, re.split(r"[\s?&]", text))):
        return True
    return looks_like_a_password(text) and not _NO_PASSWORD.fullmatch(text)


def long(name: str, value: Any) -> str:
    """More of a value, if it is of a type whose `repr` runs nobody else's code."""
    cls = type(value)
    if cls is str and len(value) <= SHORT:
        return short(name, value)
    with suppress(Exception):
        if cls is FunctionType and value.__doc__:
            value = " ".join(value.__doc__.split())
        elif not (cls in (str, *_CONTAINERS) or _is_scalar(value)):
            return short(name, value)
        if cls is str and says(name) >= Says.TOKEN:
            return ""
        text = finder.current().masked_value(_KnownRepr().repr(value))
        return text if len(text) <= LONG else f"{text[:LONG]}…"
    return ""


def inspected(value: Any) -> str:
    return _MaskedRepr().repr(value)


def _is_scalar(value: Any) -> bool:
    bases = {(package_of(cls), cls.__name__) for cls in type(value).__mro__}
    package = package_of(type(value))
    of_data = bases & {("numpy", "number"), ("numpy", "bool"), ("pandas", "Timestamp")}
    return type(value) in _SCALARS or package in _PLAIN_PACKAGES or bool(of_data)


class _MaskedRepr(reprlib.Repr):
    """A long text is masked before its middle is left out, which could halve a secret."""

    def __init__(self) -> None:
        super().__init__()
        self.maxstring = self.maxother = LONG
        self.maxlist = self.maxtuple = self.maxset = self.maxdict = 20

    def repr1(self, x: Any, level: int) -> str:
        return _type_only(x) if schemas.may_compute(x) else super().repr1(x, level)

    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(self._masked(x), level)

    def repr_instance(self, x: Any, level: int) -> str:
        text = super().repr_instance(x, level)
        if len(text) < self.maxother:
            return text
        text, half = self._masked(repr(x)), self.maxother // 2
        return text if len(text) <= self.maxother else f"{text[: half - 2]}...{text[1 - half :]}"

    def _masked(self, text: str) -> str:
        if len(text) < self.maxstring // 2:
            return text
        ends = text if len(text) <= 200_000 else text[:100_000] + text[-100_000:]
        return finder.current().masker.mask(ends)


class _KnownRepr(_MaskedRepr):
    """Only names an object of a type that we do not know."""

    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 3

    def repr_instance(self, x: Any, level: int) -> str:
        if not _is_scalar(x):
            return _type_only(x)
        return repr(x) if type(x) in _SCALARS else str(x)


def _type_only(value: Any) -> str:
    return f"<{package_of(type(value))} {type(value).__name__}>"
