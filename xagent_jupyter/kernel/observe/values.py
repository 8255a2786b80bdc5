"""Fingerprints a variable's content, without running any code of an object that we do not know."""

import inspect
import sys
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from ...protocol import limits
from ...protocol.observed import Change, Gap, Input
from ...protocol.secrets import is_secret_name
from ..secrets import finder
from ..secrets.objects import attributes, is_the_users
from ..undo.objects import ATOMS, MAPPINGS, is_array, package_of
from . import tables
from .columns import TooLarge, of_array, of_column
from .names import WRAPPERS

# scikit-learn keeps how long a fit took under these names.
TIMINGS = ("fit_time", "score_time", "refit_time_")
_BY_TEXT = ("datetime", "decimal", "fractions", "uuid", "zoneinfo", "typing")
_SIZED = (list, tuple, set, frozenset, deque, *MAPPINGS)
_OF_GROUPS = ("_cache", "_grouper", "grouper")
_OPAQUE = "<opaque>"
_NOTHING = xxh3_64_hexdigest(_OPAQUE.encode())
_CONTAINER_COST = 15  # Looking into a container takes as long as looking at so many numbers.


@dataclass
class Look:
    """A value at one moment."""

    fingerprint: Input  # It covers any secret too, so it must stay in this process.
    table: Any = None  # This is a copy of a pandas table, if one could be kept at no cost.
    modules: set[str] = field(default_factory=set)  # These define functions that it holds.
    secret: bool = False
    is_imported: bool = False

    @property
    def input(self) -> Input:
        if self.secret:
            return Input("variable", self.fingerprint.name, gap="secret")
        return self.fingerprint

    def change_to(self, now: "Look", value: Any) -> Change:
        return tables.counted(Change.between(self.input, now.input), self.table, value)


def look(name: str, value: Any) -> Look:
    walk = _Walk()
    try:
        if tables.is_table(value):
            table = tables.look(value, walk.digest)
            gap = table.fingerprint.gap or walk.gap
            return Look(replace(table.fingerprint, name=name, gap=gap), table.copy)
        digest = walk.digest(value)
    except TooLarge:
        return Look(Input("variable", name, gap="large"))
    except Exception:  # One odd object must not fail the call.
        return Look(Input("variable", name, gap="opaque"))
    if digest == _NOTHING:
        return Look(Input("variable", name, gap="opaque"))
    size = len(value) if type(value) in _SIZED else value.size if is_array(value) else None
    found = Input("variable", name, "", digest, walk.gap, size, "items", maker=walk.maker)
    found = found if size is not None else replace(found, unit="rows")
    if type(value) in (bool, int, float) and len(text := str(value)) < 25:
        secret = is_secret_name(name)
        return Look(replace(found, value=text), secret=secret)
    if is_imported(value):
        # Under another name, as in `score = f1_score`, it is a choice that can change.
        plain = issubclass(type(value), ModuleType) or value.__name__ == name
        return Look(found, modules=walk.modules, is_imported=plain)
    return Look(found, modules=walk.modules, secret=finder.current().holds_one(name, value))


def is_imported(value: Any) -> bool:
    """Whether it is a module, or a class or function that a module has under that name."""
    if not issubclass(type(value), type | FunctionType | BuiltinFunctionType):
        return issubclass(type(value), ModuleType)
    home = sys.modules.get(str(value.__module__))
    return bool(home and home.__name__ != "__main__" and vars(home).get(value.__name__) is value)


class _Walk:
    def __init__(self) -> None:
        self.gap: Gap | None = None
        self.maker = ""
        self.modules: set[str] = set()
        self._items = limits.CHECKED_ITEMS
        self._open: list[int] = []  # These are the ids of the objects around the present one.

    def digest(self, value: Any) -> str:
        return xxh3_64_hexdigest(self._text(value).encode())

    def _text(self, value: Any) -> str:
        if type(value) in ATOMS:
            return ascii(value)
        if id(value) in self._open:
            return f"<up {len(self._open) - self._open.index(id(value))}>"
        self._items -= _CONTAINER_COST
        if self._items < 0:
            raise TooLarge
        self._open.append(id(value))
        text = self._container(value) or self._known(value) or self._opaque(value)
        self._open.pop()
        return text if len(text) < 1000 else xxh3_64_hexdigest(text.encode())

    def _each(self, items: Any) -> str:
        self._items -= len(items)
        if self._items < 0:
            raise TooLarge
        if ATOMS.issuperset(map(type, items)):
            return ascii(list(items))
        return f"[{', '.join(map(self._text, items))}]"

    def _container(self, value: Any) -> str | None:
        kind = type(value)
        if kind in MAPPINGS:
            if self.maker:
                value = {k: v for k, v in value.items() if not str(k).endswith(TIMINGS)}
            return f"dict{self._each(value)}{self._each(value.values())}"
        if kind in (set, frozenset):
            self._items -= len(value)
            return f"set{sorted(map(self._text, value))}" if self._items > 0 else self._each(value)
        if kind in (list, deque):
            return self._each(value)
        if issubclass(kind, tuple):
            return f"tuple{self._each(list(tuple.__iter__(value)))}"
        return xxh3_64_hexdigest(value) if kind is bytearray else None

    def _known(self, value: Any) -> str | None:
        kind, package = type(value), package_of(type(value))
        if tables.is_table(value):
            found = tables.look(value, self.digest).fingerprint
            self.gap = self.gap or found.gap
            return found.digest
        if is_array(value) and value.dtype.names:
            return self._text({name: value[name] for name in value.dtype.names})
        if is_array(value):
            return f"array{value.shape}{of_array(value, self.digest)}"
        if issubclass(kind, Enum):
            return f"{kind.__name__}.{value.name}"
        if issubclass(kind, type | FunctionType | ModuleType | BuiltinFunctionType):
            return self._code(value)
        if kind is slice:
            return f"slice{self._each([value.start, value.stop, value.step])}"
        if kind in WRAPPERS:
            return self._each([getattr(value, name) for name in WRAPPERS[kind]])
        if package in _BY_TEXT:
            return ascii(str(value))
        if package == "pathlib":  # A folder's own path differs from one machine to another.
            return ascii(_near(value))
        if package == "re" and kind.__name__ == "Pattern":
            return ascii((value.pattern, value.flags))
        if package in ("numpy", "pandas"):
            return self._of_numpy_or_pandas(value)
        if _is_sparse(value) and value.format in ("csr", "csc"):
            return self._each([value.format, value.shape, value.data, value.indices, value.indptr])
        if package == "sklearn" and (kind.__dictoffset__ or kind.__name__ == "Tree"):
            self.maker = f"scikit-learn {sys.modules['sklearn'].__version__}"
            state = vars(value) if kind.__dictoffset__ else value.__getstate__()
            learnt = {name: item for name, item in state.items() if _is_learnt(name, item)}
            return kind.__name__ + self._text(dict(sorted(learnt.items())))
        own = all(_is_own(base) for base in kind.__mro__[:-1])
        if kind is SimpleNamespace or (own and kind is not object):
            stored = vars(value) if kind is SimpleNamespace else dict(attributes(value, None))
            return self._text(kind) + self._text(stored)
        return None

    def _of_numpy_or_pandas(self, value: Any) -> str | None:
        numpy, name = sys.modules["numpy"], type(value).__name__
        if isinstance(value, numpy.generic):
            return ascii(value.item()) if value.dtype.kind in "biufcSU" else ascii(str(value))
        if isinstance(value, numpy.dtype):
            return str(value)
        if name in ("ufunc", "_ArrayFunctionDispatcher"):
            return f"numpy.{value.__name__}"
        if name == "MaskedArray":
            return self._each([value.data, numpy.ma.getmaskarray(value)])
        if name in ("Generator", "RandomState"):
            return self._text(value.get_state() if name[0] == "R" else value.bit_generator.state)
        if name in ("Timestamp", "Timedelta", "Period", "Interval", "NaTType", "NAType"):
            return ascii(str(value))
        if name == "DataFrameGroupBy":  # The groups themselves follow from the table and the keys.
            return self._text({k: v for k, v in vars(value).items() if k not in _OF_GROUPS})
        is_index = "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Index)
        return of_column(value.to_series(), self.digest) if is_index else None

    def _code(self, value: Any) -> str:
        """The notebook's own code goes by its source, and any other by its name."""
        if issubclass(type(value), ModuleType):
            self.modules.add(name := str(vars(value).get("__name__")))
            return name
        if (module := str(value.__module__)) != "__main__":
            self.modules.add(module)
            owner = value.__self__ if type(value) is BuiltinFunctionType else None
            return f"{module.partition('.')[0]}.{value.__qualname__}{self._text(owner)}"
        if type(value) is FunctionType:
            kept = [value.__defaults__, value.__kwdefaults__, value.__closure__]
            return ascii(_source(value.__code__) or self._compiled(value.__code__)) + self._each(
                kept
            )
        members = {
            name: member
            for name, member in vars(value).items()
            if (_source(member.__code__) if type(member) is FunctionType else name[0] != "_")
            if type(member).__name__
            not in ("member_descriptor", "_tuplegetter")  # These are fields.
        }
        return f"class {value.__name__}{self._each([*value.__bases__, members])}"

    def _compiled(self, code: CodeType) -> str:
        self.maker = f"Python {sys.version_info.major}.{sys.version_info.minor}"
        inner = [self._compiled(c) if type(c) is CodeType else c for c in code.co_consts]
        return self._each([code.co_code, code.co_names, inner])

    def _opaque(self, value: Any) -> str:
        self.gap = self.gap or "opaque"
        return _OPAQUE


def _is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return bool(sparse and package_of(type(value)) == "scipy" and sparse.issparse(value))


def _is_learnt(name: str, item: Any) -> bool:
    """Some models keep their data or trees in private attributes, among seeds and thread counts."""
    is_data = is_array(item) or type(item) is list or tables.is_table(item) or _is_sparse(item)
    return name[0] != "_" or is_data or name == "_tfidf"


def _is_own(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    plain = kind.__module__ in ("__main__", "abc", "typing")
    return plain or (module is not None and is_the_users(module))


def _near(path: Any) -> str:
    with suppress(ValueError, OSError, AttributeError):
        return str(path.relative_to(path.cwd()).as_posix())
    return str(path.as_posix())


@lru_cache(1024)
def _source(code: CodeType) -> str:
    try:
        return inspect.getsource(code).strip()
    except (OSError, SyntaxError):
        return ""
