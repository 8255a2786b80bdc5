"""Replaces text in a file's bytes, and leaves every other byte as it is."""

import re

from .api import ToolError
from .decoding import encoding_of

_BREAK = re.compile(r"\r\n|\r|\n")


def _decode(data: bytes) -> tuple[str, str]:
    """The text and its encoding. Bytes that are not UTF-8 survive the way back as they were."""
    encoding = encoding_of(data)
    try:
        if encoding:
            return data.decode(encoding, "surrogateescape"), encoding
    except UnicodeDecodeError:
        pass
    raise ToolError("It is a binary file, not text.")


def edit(data: bytes, old: str, new: str) -> bytes:
    text, encoding = _decode(data)
    if not old:
        raise ToolError("`old` is empty. Give text that is in the file, or use write_file.")
    if _is_legacy(text) and not (old + new).isascii():
        raise ToolError(
            "The file is not UTF-8, and its encoding is unknown, so only ASCII text can be "
            "changed in it. Use run_python for this."
        )
    # The model cannot see line ends, so any kind matches any other.
    pattern = re.compile(r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, _BREAK.split(old))))
    match = pattern.search(text)
    if not match:
        raise ToolError("`old` is not in the file. Read the file, and copy the text exactly.")
    if pattern.search(text, match.start() + 1):
        raise ToolError("`old` is in the file more than once. Give more of the text around it.")
    # Each new line ends as the one that it replaces did, and any more as their neighbour does.
    ends = _BREAK.findall(match[0])
    near = _BREAK.search(text, match.end()) or _BREAK.search(text)
    spare = ends[-1] if ends else near[0] if near else "\n"
    kept = iter(ends)
    replacement = _BREAK.sub(lambda _: next(kept, spare), new)
    changed = text[: match.start()] + replacement + text[match.end() :]
    if changed == text:
        raise ToolError("`old` and `new` are the same.")
    return changed.encode(encoding, "surrogateescape")


def is_applied(data: bytes, old: str, new: str) -> bool:
    text, old, new = (_BREAK.sub("\n", some) for some in (_decode(data)[0], old, new))
    return new in text and (old not in text or old in new)


def _is_legacy(text: str) -> bool:
    return not text.isascii() and re.search("[\udc80-\udcff]", text) is not None
