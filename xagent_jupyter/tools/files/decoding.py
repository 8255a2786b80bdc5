"""What a file's bytes are: text, an image or neither."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ..api import ToolError

_SNIFFED_BYTES = 8192
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_IMAGES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}
# A byte that is not UTF-8 shows as \xe9, so that nothing is guessed or lost.
_SHOWN = "backslashreplace"


def encoding_of(start: bytes) -> str | None:
    """The encoding, or None for binary data: a NUL means binary, unless a UTF-16 mark is first."""
    return _UTF16.get(start[:2]) or (None if b"\0" in start[:_SNIFFED_BYTES] else "utf-8")


def text_of(data: bytes) -> str | None:
    """The bytes as text for display, or None if they are binary."""
    encoding = encoding_of(data)
    return encoding and data.decode(encoding, _SHOWN)


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open a file for display, with no byte order mark, and with every line end as a newline."""
    with path.open("rb") as file:
        encoding = encoding_of(file.peek(_SNIFFED_BYTES))
        if not encoding:
            raise ToolError(f"{path.name} is a binary file. Use run_python for it.")
        yield io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else "utf-16", _SHOWN)


def image_kind(data: bytes) -> str | None:
    """The image type that the bytes show. Providers refuse a request that states a wrong type."""
    return next((kind for start, kind in _IMAGES.items() if data.startswith(start)), None)
