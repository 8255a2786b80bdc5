"""Digests of arrays, which go by their values and not by how a library holds them.

So an integer has one digest at any width, a time in any unit, and a text whether Arrow or Python
holds it. Every NaN is the same NaN.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

from xxhash import xxh3_64

from ...protocol import limits
from ..undo.objects import package_of

_CHUNK = 2**15  # So many values stay in the processor's cache between the passes over them.
# This gives the digest of a list of Python objects that are not all text.
OfObjects = Callable[[list[Any]], str]


class TooLarge(Exception):
    pass


def of_column(column: Any, of_objects: OfObjects) -> str:
    """`column` is a series or an index of pandas, a series of polars, or an array of Arrow."""
    numpy, dtype = sys.modules["numpy"], getattr(column, "dtype", None)
    if package_of(type(column)) != "pandas":
        return of_array(numpy.asarray(column), of_objects)
    if isinstance(dtype, numpy.dtype) and column.__class__.__name__ != "MultiIndex":
        return of_array(column.to_numpy(), of_objects)
    values = column.array
    if str(dtype) == "category":
        labels = of_column(values.categories, of_objects)
        return _joined("category", labels, values.ordered, of_array(values.codes, of_objects))
    if getattr(dtype, "storage", "") == "pyarrow" and getattr(dtype, "type", None) is str:
        return _arrow_texts(sys.modules["pyarrow"].array(values))
    if zone := getattr(dtype, "tz", None):
        return _joined(str(zone), of_array(values.tz_convert(None).to_numpy(), of_objects))
    if getattr(dtype, "kind", "O") in "biuf" and hasattr(dtype, "numpy_dtype"):
        filled = values.to_numpy(dtype.numpy_dtype, na_value=0)  # type: ignore[union-attr]
        return _joined(of_array(filled, of_objects), of_array(values.isna(), of_objects))
    return of_array(values.to_numpy(object), of_objects)


def of_array(array: Any, of_objects: OfObjects) -> str:
    kind = array.dtype.kind
    if kind not in "biufcmM":
        if array.size > limits.CHECKED_ITEMS:
            raise TooLarge
        items = array.ravel().tolist()
        return _texts(items) or of_objects(items)
    if array.nbytes > limits.CHECKED_BYTES:
        raise TooLarge
    digest = xxh3_64(kind.replace("u", "i").encode())
    for chunk in _chunks(array):
        digest.update(_canonical(chunk))
    return digest.hexdigest()


def of_rows(matrix: Any) -> list[str]:
    """Give each row of a matrix of numbers the digest that it has as an array.

    The matrix is read in one pass, since a row's values can lie far apart in memory.
    """
    if matrix.nbytes > limits.CHECKED_BYTES:
        raise TooLarge
    digests = [xxh3_64(matrix.dtype.kind.replace("u", "i").encode()) for _ in matrix]
    step = max(_CHUNK // len(matrix), 512)
    for start in range(0, matrix.shape[1], step):
        rows = _canonical(matrix[:, start : start + step])
        for digest, row in zip(digests, rows, strict=True):
            digest.update(row)
    return [digest.hexdigest() for digest in digests]


def _chunks(array: Any) -> Iterator[Any]:
    """Yield the values in the order of rows, with no copy of the whole."""
    rows = array.reshape(-1) if array.ndim == 0 or array.flags.c_contiguous else array
    step = max(_CHUNK * len(rows) // max(rows.size, 1), 1)
    for start in range(0, len(rows), step):
        yield rows[start : start + step].ravel()


def _canonical(chunk: Any) -> Any:
    numpy, kind = sys.modules["numpy"], chunk.dtype.kind
    if kind in "mM":  # Nanoseconds alone would overflow for a date that is far away.
        seconds = chunk.astype(f"<{kind}8[s]")
        rest = (chunk - seconds).astype("<m8[ns]")
        return numpy.stack([seconds.view("<i8"), rest.view("<i8")], axis=1)
    if kind not in "fc":
        return chunk.astype("?" if kind == "b" else "<i8", order="C", copy=False)
    with numpy.errstate(invalid="ignore"):  # Adding zero also turns -0.0 into 0.0.
        values = numpy.add(chunk, 0.0, dtype="f8" if kind == "f" else "c16", order="C")
    if (missing := numpy.isnan(values)).any():
        numpy.putmask(values, missing, numpy.nan)
    return values


def _texts(items: list[Any]) -> str | None:
    """Return None unless each item is a text or is missing."""
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    others = [item for item in items if type(item) is not str]
    if not all(x is None or x is absent or (type(x) is float and x != x) for x in others):
        return None
    texts = [item.encode(errors="surrogatepass") if type(item) is str else None for item in items]
    lengths = sys.modules["numpy"].array([-1 if t is None else len(t) for t in texts], "<i8")
    return _joined(xxh3_64(lengths).hexdigest(), xxh3_64(b"".join(filter(None, texts))).hexdigest())


def _arrow_texts(column: Any) -> str:
    numpy, lengths, data = sys.modules["numpy"], xxh3_64(), xxh3_64()
    for chunk in filter(len, getattr(column, "chunks", [column])):
        filled = chunk.cast("large_string").fill_null("")
        _, offsets, text = filled.buffers()
        ends = numpy.frombuffer(offsets, "<i8", len(filled) + 1, 8 * filled.offset)
        lengths.update(numpy.diff(ends) - chunk.is_null().to_numpy(zero_copy_only=False))
        data.update(memoryview(text or b"")[ends[0] : ends[-1]])
    return _joined(lengths.hexdigest(), data.hexdigest())


def _joined(*parts: object) -> str:
    return xxh3_64(ascii(parts).encode()).hexdigest()
