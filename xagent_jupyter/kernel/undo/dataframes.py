"""Copies, compares and restores pandas tables, by their buffers wherever that is enough."""

import sys
from typing import Any

from .. import patches


def is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and issubclass(type(value), (pandas.DataFrame, pandas.Series))


def copies_on_write() -> bool:
    pandas = sys.modules["pandas"]
    major = int(pandas.__version__.partition(".")[0])
    return major >= 3 or (major == 2 and pandas.options.mode.copy_on_write is True)


def copy(frame: Any) -> Any:
    return frame.copy(deep=not copies_on_write())


def restore(frame: Any, saved: Any) -> None:
    patches.overwrite_frame(frame, copy(saved))
    frame.attrs = saved.attrs
    if frame.ndim == 1:
        frame.name = saved.name


def same(frame: Any, saved: Any) -> bool:
    return is_untouched(frame, saved) or (_same_labels(frame, saved) and bool(frame.equals(saved)))


def is_untouched(frame: Any, saved: Any) -> bool:
    """While a copy shares a buffer, pandas writes to neither, so the data need not be read."""
    layout = _layout(frame)
    return layout is not None and layout == _layout(saved) and _same_labels(frame, saved)


def _same_labels(frame: Any, saved: Any) -> bool:
    if not all(one.identical(other) for one, other in zip(frame.axes, saved.axes, strict=True)):
        return False
    return repr(frame.attrs) == repr(saved.attrs) and (frame.ndim > 1 or frame.name is saved.name)


def arrays(frame: Any) -> list[Any]:
    """Return the NumPy arrays and Arrow buffers that hold a table's values."""
    return [part for parts, _ in patches.frame_blocks(frame) for part in parts]


def _layout(frame: Any) -> list[object] | None:
    """Say where in memory a table's values are, or None if that is not known for all of them."""
    layout: list[object] = []
    for parts, reading in patches.frame_blocks(frame):
        if not parts:
            return None
        where = [(p.ctypes.data, p.strides) if hasattr(p, "ctypes") else p.address for p in parts]
        layout.append((reading, where))
    return layout
