"""Which variables a piece of code can reach, and which it looks set to change."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

_RUNS_TEXT = {"get_ipython", "exec", "eval", "globals"}  # Magics call `get_ipython`.
_ONLY_SHOW = {"print", "display"}
_MUTATORS = {"append", "extend", "insert", "pop", "remove", "clear", "update", "add", "sort", "fit"}
# Each of these types holds a function in the attributes that are listed.
_WRAPPERS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys([staticmethod, classmethod, MethodType], ("__func__",)),
    **dict.fromkeys([partial, cached_property], ("func",)),
    property: ("fget", "fset"),
    type(cache(len)): ("__wrapped__",),
    CellType: ("cell_contents",),
}


def reachable(tree: ast.Module, namespace: dict[str, object]) -> set[str]:
    """Return the names in the code, and in the notebook's own functions and classes that it
    uses."""
    names, texts = set(), []
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) | ast.alias(asname=str(name)):
                names.add(name)
            case ast.Constant(value=str(text)):
                texts.append(text)
            case _ if isinstance(bound := getattr(node, "name", None), str):
                names.add(bound.partition(".")[0])  # A def, an import or a pattern binds it.
    if names & _RUNS_TEXT:
        names.update(re.findall(r"\w+", " ".join(texts)))
    pending = list(names)
    while pending:
        for function in _functions(namespace.get(pending.pop())):
            if function.__globals__ is namespace:
                pending += (new := set(_globals(function.__code__)) - names)
                names |= new
    return names


def altered(tree: ast.Module) -> set[str]:
    """Return the names of the objects that the code plainly changes in place."""
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                names.add(_root(node))
            case ast.AugAssign():
                names.add(_root(node.target))
            case ast.Expr(value=ast.Call(func=ast.Attribute() as method, keywords=keywords)):
                if method.attr in _MUTATORS or any(k.arg == "inplace" for k in keywords):
                    names.add(_root(method))
    return names


def suspects(tree: ast.Module) -> set[str]:
    """Guess which names the code changes in place, for objects that we cannot look into. A call
    whose result is unused probably changes something, unless it comes last and so is shown."""
    names = altered(tree)
    for node in ast.walk(tree):
        match node:
            case ast.Expr(value=ast.Call(func=function, args=given)) if node is not tree.body[-1]:
                if isinstance(function, ast.Name) and function.id in _ONLY_SHOW:
                    continue
                names.update(_root(part) for part in (function, *given[:1]))
            case ast.keyword(arg="out", value=target):
                names.add(_root(target))
            case ast.Call(func=ast.Name(id="next"), args=[iterator, *_]):
                names.add(_root(iterator))
    return names


def deleted(tree: ast.Module) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Del)}


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _functions(value: Any) -> list[FunctionType]:
    """Return the functions that using a value may run."""
    kind = value if issubclass(type(value), type) else type(value)
    own = [base for base in type.mro(kind) if base.__module__ == "__main__"]
    pending = [value, *(member for base in own for member in vars(base).values())]
    found: list[FunctionType] = []
    while pending:
        value = pending.pop()
        if type(value) is FunctionType and value not in found:
            found.append(value)
            pending += value.__closure__ or ()  # A decorator keeps the real function there.
        for name in _WRAPPERS.get(type(value), ()):
            with suppress(ValueError):  # A closure's cell can be empty.
                pending.append(getattr(value, name))
    return found


def _globals(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals(constant)
