"""Which variables a piece of code can reach, and which of those it may read before it sets them.

Python has no hook for reading a variable, so this is worked out from the code, and from the
notebook's own functions that it can call. In doubt, a variable counts as read.
"""

import ast
import dis
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from itertools import islice, pairwise
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

# Magics call `get_ipython`. Each of these can use any variable that is named in a text.
_RUNS_TEXT = {"get_ipython", "exec", "eval", "globals", "locals", "sql"}
_IN_A_QUERY = re.compile(r"@(\w+)")  # This is how `DataFrame.query` names a variable.
_FORMULA = re.compile(r"\w[\w .()+]{0,100}~")  # A model's formula can name a variable too.
_ITEMS = 100  # This many of a container's items are searched for functions.
# Each of these types holds a function in the attributes that are listed.
WRAPPERS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys([staticmethod, classmethod], ("__func__",)),
    MethodType: ("__func__", "__self__"),
    partial: ("func", "args", "keywords"),
    cached_property: ("func",),
    property: ("fget", "fset"),
    type(cache(len)): ("__wrapped__",),
    CellType: ("cell_contents",),
}
_SCOPES = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


@dataclass
class Reach:
    named: set[str] = field(default_factory=set)
    read: set[str] = field(default_factory=set)
    deleted: set[str] = field(default_factory=set)
    imported: set[str] = field(default_factory=set)  # These are the modules' full names.
    attributes: set[str] = field(default_factory=set)
    texts: list[str] = field(default_factory=list)
    inside: set[str] = field(default_factory=set)  # Functions use these names and attributes.
    dynamic: bool = False  # It can look a variable up by a name that it computes.


def reach(tree: ast.Module, namespace: dict[str, object], called: Iterable[object] = ()) -> Reach:
    """`called` are functions that the code runs without naming them."""
    found = Reach()
    _Walk(found).block(tree.body, set())
    in_text = _IN_A_QUERY.findall(text := " ".join(found.texts))
    if _RUNS_TEXT & (found.read | found.attributes):
        in_text = re.findall(r"\w+", text)
        found.attributes.update(in_text)
    for formula in filter(_FORMULA.match, found.texts):
        in_text += re.findall(r"\w+", formula)
    found.dynamic |= any(a == "run" and "-i" in b.split() for a, b in pairwise(found.texts))
    found.read.update(in_text)
    return follow(found, namespace, called)


def follow(found: Reach, namespace: dict[str, object], called: Iterable[object] = ()) -> Reach:
    """Add what the notebook's own functions and classes use, among those that are read."""
    pending = [*called, *(namespace[name] for name in found.read & namespace.keys())]
    while pending:
        for function in functions(pending.pop()):
            loaded, stored, used = names_in(function.__code__)
            if function.__globals__ is namespace:
                pending += (namespace[name] for name in (loaded - found.read) & namespace.keys())
                found.read |= loaded
                found.named |= stored
                found.inside |= used
    found.named |= found.read
    found.dynamic |= bool(found.inside & {"globals", "exec"})
    return found


class _Walk:
    """Goes through code in the order in which it runs. `bound` has the names set by then."""

    def __init__(self, found: Reach) -> None:
        self.found, self.depth = found, 0

    def block(self, nodes: Iterable[ast.AST | None], bound: set[str]) -> set[str]:
        for node in filter(None, nodes):
            self.visit(node, bound)
        return bound

    def visit(self, node: ast.AST, bound: set[str]) -> None:
        found = self.found
        match node:
            case ast.Name(name, context):
                found.named.add(name)
                if isinstance(context, ast.Store):
                    bound.add(name)
                elif isinstance(context, ast.Del):
                    found.deleted.add(name)
                elif name not in bound:
                    found.read.add(name)
                    found.dynamic |= name in ("globals", "locals", "eval", "exec")
                if self.depth:
                    found.inside.add(name)
            case ast.Constant(value):
                found.texts += [value] if isinstance(value, str) else []
            case ast.Attribute(value, attribute):
                (found.inside if self.depth else found.attributes).add(attribute)
                self.visit(value, bound)
            case ast.Call(args=[ast.Attribute(ast.Name(owner), reader), *_]) if _is_reader(reader):
                found.inside |= {owner, reader}  # As in `map`, another function calls it.
                self._children(node, bound)
            case ast.Assign(targets, value):
                self.block([value, *targets], bound)
            case ast.AugAssign(ast.Name(name) as target, _, value):
                self.block([ast.Name(name, ast.Load()), value, target], bound)
            case ast.AnnAssign(target=target, value=value) | ast.NamedExpr(target, value):
                self.block([value, value and target], bound)
            case ast.For() | ast.AsyncFor():
                self.block([node.iter, node.target, *node.body, *node.orelse], bound)
            case ast.If():
                self.visit(node.test, bound)
                bound |= self.block(node.body, set(bound)) & self.block(node.orelse, set(bound))
            case ast.ExceptHandler() | ast.match_case():
                own = {node.name} if isinstance(node, ast.ExceptHandler) and node.name else set()
                self.block(ast.iter_child_nodes(node), bound | own)
            case ast.Import() | ast.ImportFrom():
                self._import(node, bound)
            case _ if isinstance(node, _COMPREHENSIONS):
                inner = set(bound)
                for loop in node.generators:
                    self.block([loop.iter, loop.target, *loop.ifs], inner)
                self.block(
                    (n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr)), inner
                )
            case _:
                if isinstance(own_name := getattr(node, "name", None), str):  # A def or a pattern.
                    self.visit(ast.Name(own_name, ast.Store()), bound)
                self._children(node, bound)

    def _children(self, node: ast.AST, bound: set[str]) -> None:
        is_function = isinstance(node, _SCOPES)
        if isinstance(node, _SCOPES):
            self.block([*node.args.defaults, *node.args.kw_defaults], bound)
            bound = bound | {n.arg for n in ast.walk(node.args) if isinstance(n, ast.arg)}
        self.depth += is_function
        self.block(ast.iter_child_nodes(node), set(bound) if type(node) is ast.ClassDef else bound)
        self.depth -= is_function

    def _import(self, node: ast.Import | ast.ImportFrom, bound: set[str]) -> None:
        package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            self.found.imported |= {package + alias.name, (package + alias.name).partition(".")[0]}
            self.found.imported.add(package.rstrip("."))
            self.found.attributes.add(alias.name)
            self.visit(ast.Name(alias.asname or alias.name.partition(".")[0], ast.Store()), bound)


def _is_reader(name: str) -> bool:
    return name.startswith(("read_", "scan_"))


def functions(value: Any) -> list[FunctionType]:
    """Return the functions that using a value may run."""
    pending, seen, found = [value], set(), []
    if type(value) in (dict, list, tuple):
        pending = list(islice(value.values() if type(value) is dict else value, _ITEMS))
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        kind = value if issubclass(type(value), type) else type(value)
        if kind is FunctionType and value is not kind:
            found.append(value)
            pending += value.__closure__ or ()  # A decorator keeps the real function there.
        for name in WRAPPERS.get(type(value), ()):
            with suppress(ValueError):  # A closure's cell can be empty.
                pending.append(getattr(value, name))
        for base in kind.__mro__ if kind.__module__ == "__main__" else ():
            pending += vars(base).values() if base.__module__ == "__main__" else ()
    return found


@lru_cache(1024)
def names_in(code: CodeType) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """Return the globals that code loads, those that it sets, and all its names and attributes."""
    codes = list(_nested(code))
    steps = [step for inner in codes for step in dis.get_instructions(inner)]
    texts = " ".join(text for inner in codes for text in inner.co_consts if isinstance(text, str))
    loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    stored = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL")}
    used = {name for inner in codes for name in inner.co_names}
    return frozenset(loaded | set(_IN_A_QUERY.findall(texts))), frozenset(stored), frozenset(used)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
