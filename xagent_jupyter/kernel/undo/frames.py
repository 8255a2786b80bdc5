"""Copies, compares and restores pandas tables, by their buffers wherever that is enough."""

import sys
from collections.abc import Iterator
from typing import Any


def is_frame(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and issubclass(type(value), (pandas.DataFrame, pandas.Series))


def copies_on_write() -> bool:
    pandas = sys.modules["pandas"]
    major = int(pandas.__version__.partition(".")[0])
    return major >= 3 or (major == 2 and pandas.options.mode.copy_on_write is True)


def copy(frame: Any) -> Any:
    return frame.copy(deep=not copies_on_write())


def restore(frame: Any, saved: Any) -> None:
    frame._update_inplace(copy(saved))  # What `inplace=True` itself uses.
    frame.attrs = saved.attrs
    if frame.ndim == 1:
        frame.name = saved.name


def same(frame: Any, saved: Any) -> bool:
    if not all(one.identical(other) for one, other in zip(frame.axes, saved.axes, strict=True)):
        return False
    if repr(frame.attrs) != repr(saved.attrs) or (frame.ndim == 1 and frame.name is not saved.name):
        return False
    # While a copy shares a buffer, pandas writes to neither, so the data need not be read.
    if (layout := _layout(frame)) and layout == _layout(saved):
        return True
    return bool(frame.equals(saved))


def arrays(frame: Any) -> Iterator[Any]:
    """The NumPy arrays and Arrow buffers that hold its values."""
    for block in frame._mgr.blocks:
        yield from _parts(block.values)


def address(part: Any) -> int:
    return int(part.ctypes.data if hasattr(part, "ctypes") else part.address)


def _parts(values: Any) -> list[Any]:
    if hasattr(values, "ctypes"):
        return [values]
    if hasattr(values, "_pa_array"):
        return [part for chunk in values._pa_array.chunks for part in chunk.buffers() if part]
    inner = (getattr(values, name, None) for name in ("_ndarray", "_data", "_mask"))
    return [part for part in inner if hasattr(part, "ctypes")]


def _layout(frame: Any) -> list[Any] | None:
    layout = []
    for block in frame._mgr.blocks:
        if not (parts := _parts(block.values)):
            return None
        where = [(address(part), getattr(part, "strides", None)) for part in parts]
        offsets = [c.offset for c in getattr(getattr(block.values, "_pa_array", 0), "chunks", ())]
        layout.append((block.dtype, block.mgr_locs.as_array.tobytes(), where, offsets))
    return layout
