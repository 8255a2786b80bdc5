"""What code says about its strings: which name each one is given, by assignment or in a call."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from inspect import getattr_static
from types import FunctionType, MethodType, ModuleType
from typing import Any

from ...protocol.secrets import MASK
from ...protocol.secrets.names import asks_for_a_secret, says
from ...protocol.secrets.values import is_secret

LONGEST = 200_000  # A longer cell is data, and would be slow to parse.
_MAGIC = re.compile(r"^([ \t]*)(?:[%!]|\w+ = [%!]).*", re.M)


class Code:
    def __init__(self, source: str, namespace: dict[str, Any]) -> None:
        self._source, self._namespace = source, namespace
        self._secrets: list[tuple[ast.expr, str]] = []
        with suppress(Exception):  # It may not be Python, and may name any odd object.
            if len(source) <= LONGEST:
                self._read(ast.parse(_MAGIC.sub(r"\1pass", source)))

    @property
    def secrets(self) -> list[str]:
        return [value for _, value in self._secrets]

    def masked(self) -> str:
        """Return the source with its secret literals masked, even those that are ordinary words."""
        lines = self._source.encode(errors="replace").splitlines(keepends=True)
        literals = {
            (node.lineno - 1, node.col_offset, node.end_col_offset): value
            for node, value in self._secrets
            if isinstance(node, ast.Constant) and node.lineno == node.end_lineno
        }
        for (row, start, end), value in sorted(literals.items(), reverse=True):
            literal = lines[row][start:end].replace(value.encode(errors="replace"), MASK.encode())
            lines[row] = lines[row][:start] + literal + lines[row][end:]
        return b"".join(lines).decode(errors="replace")

    def _read(self, tree: ast.Module) -> None:
        for node in ast.walk(tree):
            for name, given in self._named(node):
                for part in _alternatives(given) if says(name) else ():
                    value = self._value(part)
                    if type(value) is str and is_secret(name, value):
                        self._secrets.append((part, value))

    def _named(self, node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    yield from _assigned(target, value)
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                yield from _assigned(target, value)
            case ast.keyword(str(name), value):
                yield from _assigned(ast.Name(name), value)
            case ast.Dict(keys, values):
                for key, value in zip(keys, values, strict=True):
                    yield _name_of(key), value
            case ast.Call(function, arguments) if arguments:
                yield from zip(self._parameters(function), arguments, strict=False)

    def _value(self, node: ast.expr) -> Any:
        """Return an expression's present value, if finding that out runs nothing."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._namespace.get(name)
            case ast.Attribute(owner, name):
                return getattr_static(self._value(owner), name, None)
            case ast.Subscript(owner, ast.Constant(key)):
                return mapping.get(key) if type(mapping := self._value(owner)) is dict else None
        return None

    def _parameters(self, called: ast.expr) -> tuple[str, ...]:
        """Name a function's positional parameters, if it is at hand and is written in Python."""
        function, bound = self._value(called), False
        if issubclass(type(function), type):
            function, bound = getattr_static(function, "__init__", None), True
        elif type(function) in (staticmethod, classmethod, MethodType):
            function, bound = function.__func__, type(function) is not staticmethod
        elif isinstance(called, ast.Attribute):
            bound = not issubclass(type(self._value(called.value)), ModuleType | type)
        for _ in range(5):  # Each round looks through one decorator.
            if type(function) is FunctionType:
                function = vars(function).get("__wrapped__", function)
        if type(function) is not FunctionType:
            return ()
        return function.__code__.co_varnames[bound : function.__code__.co_argcount]


def _assigned(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    match target, value:
        case ast.Tuple(targets), ast.Tuple(values):
            for pair in zip(targets, values, strict=False):
                yield from _assigned(*pair)
        case _, ast.Tuple([_, second]) if _name_of(target).lower().endswith("auth"):
            yield "password", second
        case _ if _is_typed(value):
            yield "password", target
        case _:
            yield _name_of(target), value


def _is_typed(value: ast.expr) -> bool:
    match value:
        case ast.Call(ast.Attribute(ast.Call() as inner, "strip")):
            return _is_typed(inner)
        case ast.Call(ast.Name("input"), [ast.Constant(str(prompt))]):
            return asks_for_a_secret(prompt)
        case ast.Call(function):
            return _name_of(function) == "getpass"
        case ast.BoolOp(_, values):
            return any(map(_is_typed, values))
    return False


def _name_of(node: ast.expr | None) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Constant(str(name)):
            return name
        case ast.Subscript(_, key):
            return _name_of(key)
    return ""


def _alternatives(node: ast.expr) -> list[ast.expr]:
    """Return the expressions from which this one can take its value."""
    match node:
        case ast.BoolOp(_, values):
            return [part for value in values for part in _alternatives(value)]
        case ast.IfExp(_, one, other):
            return [*_alternatives(one), *_alternatives(other)]
        case ast.Call(function, [_, default]) if _name_of(function) in ("get", "getenv"):
            return [default]
    return [node]
