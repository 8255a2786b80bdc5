"""Describes Arrow, xarray, Dask, Spark, Ibis, DuckDB and lazy Polars objects from their schema.

Only the attributes named here may be read. Others that look harmless start a computation: `len`,
`repr`, and even the `npartitions` of a Dask frame, for which its data may be sorted.
"""

import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import FrameType
from typing import Any

from msgspec.structs import replace

from ...protocol.kernel.state import UNKNOWN, Variable
from ..undo.objects import package_of
from . import columns

WAIT_SECONDS = 1.0  # A schema that has to be fetched gets this long.

Types = Iterable[tuple[Any, Any]]
Reader = Callable[[Variable, Any, int], Variable]

_LAZY = {"dask", "dask_expr", "duckdb", "_duckdb", "ibis", "pyspark", "xarray"}
_fetching: threading.Thread | None = None


def _table(types: Callable[[Any], Types], rows: Callable[[Any], int] | None = None) -> Reader:
    def read(bare: Variable, value: Any, width: int) -> Variable:
        pairs = list(types(value))
        shape = [rows(value) if rows else UNKNOWN, len(pairs)]
        return replace(bare, kind="table", shape=shape, columns=columns.listed(pairs, width))

    return read


def _series(dtype: Callable[[Any], Any], length: Callable[[Any], int] | None = None) -> Reader:
    def read(bare: Variable, value: Any, _: int) -> Variable:
        shape = [length(value) if length else UNKNOWN]
        return replace(bare, kind="series", shape=shape, dtype=str(dtype(value)))

    return read


def _array(bare: Variable, value: Any, _: int) -> Variable:
    return replace(
        bare, kind="array", shape=list(map(_length, value.shape)), dtype=str(value.dtype)
    )


def _length(size: float) -> int:
    return int(size) if size == size else UNKNOWN  # Dask has NaN for a length that it lacks.


def _with_dimensions(variable: Variable, value: Any, width: int) -> Variable:
    sizes = {str(name): _length(size) for name, size in value.sizes.items()}
    return replace(variable, sizes=sizes, index=list(map(str, value.coords))[:width])


def _data_array(bare: Variable, value: Any, width: int) -> Variable:
    return _with_dimensions(_array(bare, value, width), value, width)


def _dataset(bare: Variable, value: Any, width: int) -> Variable:
    arrays = {name: value.variables[name] for name in value.data_vars}
    listed = columns.listed(((name, array.dtype) for name, array in arrays.items()), width)
    listed = [
        replace(column, dimensions=list(map(str, array.dims)))
        for column, array in zip(listed, arrays.values(), strict=False)
    ]
    found = replace(bare, kind="dataset", shape=[len(arrays)], columns=listed)
    return _with_dimensions(found, value, width)


def _of_arrow(value: Any) -> Types:
    return zip(value.schema.names, value.schema.types, strict=True)


def _of_spark(value: Any) -> Types:
    if type(value).__module__.startswith("pyspark.pandas"):
        return list(value.dtypes.items())
    return _fetched(lambda: value.dtypes)


def _of_polars(value: Any) -> Types:
    # Polars locks a frame while it works on it, so another thread needs a copy.
    copy = value.clone()

    def types() -> Types:
        sys.setprofile(_refuse_functions)  # This holds only for the thread, which ends after it.
        return list(copy.collect_schema().items())

    return _fetched(types)


def _refuse_functions(frame: FrameType, event: str, _: object) -> None:
    """To learn what a mapped function returns, Polars would try it out on made-up values."""
    module = str(frame.f_globals.get("__name__"))
    if event == "call" and module.startswith(("__main__", "polars.functions")):
        raise LookupError("The schema depends on a function of the user's.")


def _fetched(types: Callable[[], Types]) -> Types:
    """Wait a moment for a schema that is in a file or on a server. Raise if it has not come.

    While one is late no other is asked for, so a slow source delays a description only once.
    """
    global _fetching
    found: list[Types] = []

    def fetch() -> None:
        with suppress(BaseException):  # A panic in Polars is no `Exception`.
            found.append(list(types()))

    if not (_fetching and _fetching.is_alive()):
        _fetching = threading.Thread(target=fetch, name="xagent-schema", daemon=True)
        _fetching.start()
        _fetching.join(WAIT_SECONDS)
    if not found:
        raise LookupError("The schema is not known.")
    return found[0]


_DASK_FRAME = _table(lambda frame: frame.dtypes.items())
_RELATION = _table(lambda relation: zip(relation.columns, relation.types, strict=True))
# The key is a class's package and name.
_TABLES: dict[tuple[str, str], Reader] = {
    ("polars", "LazyFrame"): _table(_of_polars),
    ("pyarrow", "Table"): _table(_of_arrow, len),
    ("pyarrow", "RecordBatch"): _table(_of_arrow, len),
    ("pyarrow", "RecordBatchReader"): _table(_of_arrow),
    ("pyarrow", "Dataset"): _table(_of_arrow),
    ("xarray", "Dataset"): _dataset,
    ("dask", "DataFrame"): _DASK_FRAME,
    ("dask_expr", "DataFrame"): _DASK_FRAME,
    ("pyspark", "DataFrame"): _table(_of_spark),
    ("ibis", "Table"): _table(lambda table: table.schema().items()),
    ("duckdb", "DuckDBPyRelation"): _RELATION,
    ("_duckdb", "DuckDBPyRelation"): _RELATION,
}
_READERS: dict[tuple[str, str], Reader] = _TABLES | {
    ("pyarrow", "Array"): _series(lambda array: array.type, len),
    ("pyarrow", "ChunkedArray"): _series(lambda array: array.type, len),
    ("xarray", "DataArray"): _data_array,
    ("dask", "Array"): _array,
    ("dask", "Series"): _series(lambda series: series.dtype),
    ("dask_expr", "Series"): _series(lambda series: series.dtype),
    ("pyspark", "Series"): _series(lambda series: series.dtype),
    ("ibis", "Column"): _series(lambda column: column.type()),
}


def _classes(value: Any) -> list[tuple[str, str]]:
    return [(package_of(cls), cls.__name__) for cls in type(value).__mro__]


def knows(value: Any) -> bool:
    return any(key in _READERS for key in _classes(value))


def has_columns(value: Any) -> bool:
    return any(key in _TABLES for key in _classes(value))


def may_compute(value: Any) -> bool:
    """Whether showing the value could run a query or load data."""
    is_lazy = knows(value) and not columns.library_of(value)
    return is_lazy or any(package in _LAZY for package, _ in _classes(value))


def described(bare: Variable, value: Any, width: int) -> Variable:
    """Add what the schema says to a variable that has only its name and type, if it has one."""
    read = next((_READERS[key] for key in _classes(value) if key in _READERS), None)
    return replace(read(bare, value, width), by_schema=True) if read else bare
