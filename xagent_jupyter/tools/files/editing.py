"""Replaces text in a file's bytes, and leaves every other byte as it is."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ...protocol.secrets import MASK, Masker
from ...protocol.secrets.restoring import HOLE, Hidden
from ..api import ToolError
from ..masks import told_to_the_model, unmasked
from .decoding import encoding_of

_BREAK = re.compile(r"\r\n|\r|\n")


class Edit(NamedTuple):
    data: bytes
    before: str  # `before` and `after` are for display, and have their secrets masked.
    after: str


def _decode(data: bytes) -> tuple[str, str]:
    """The text and its encoding. Encoding it again restores any bytes that are not UTF-8."""
    encoding = encoding_of(data)
    if encoding:
        with suppress(UnicodeDecodeError):
            return data.decode(encoding, "surrogateescape"), encoding
    raise ToolError("It is a binary file, not text.")


def edit(data: bytes, old: str, new: str, masker: Masker, own: Callable[[str], bool]) -> Edit:
    """Replace `old` with `new`. The masked text is searched, so `old` cannot probe for a secret.

    `own` accepts the secrets that the model has written itself, and so may quote.
    """
    real, encoding = _decode(data)
    if not old:
        raise ToolError("`old` is empty. Give text that is in the file, or use write_file.")
    if _is_legacy(real) and not (old + new).isascii():
        raise ToolError(
            "The file is not UTF-8, and its encoding is unknown, so only ASCII text can be "
            "changed in it. Use run_python for this."
        )
    before = Hidden.of(masker, real, lambda secret: secret in old and own(secret))
    text, old, new = before.text, old.replace(MASK, HOLE), new.replace(MASK, HOLE)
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
    if replacement == match[0]:
        raise ToolError("`old` and `new` are the same.")
    with told_to_the_model():
        after = before.changed(*match.span(), replacement)
        changed = after.filled(masker).encode(encoding, "surrogateescape")
    return Edit(changed, _readable(before.shown), _readable(after.shown))


def append(data: bytes, lines: str, masker: Masker) -> Edit:
    """Add lines at the end, in the file's encoding and with the line end that it used last."""
    real, encoding = _decode(data)
    if _is_legacy(real) and not lines.isascii():
        raise ToolError("The file is not UTF-8, and its encoding is unknown. Add only ASCII text.")
    end = [*_BREAK.findall(real)[-1:], "\n"][0]
    is_open = real.removeprefix("\ufeff")[-1:] not in "\r\n"
    added, before = end * is_open + _BREAK.sub(end, lines), shown(data, masker)
    return Edit(data + added.encode(encoding), before, before + added)


def shown(data: bytes, masker: Masker) -> str:
    """A file's text for display, with its secrets masked."""
    return masker.mask(_readable(_decode(data)[0].removeprefix("\ufeff")))


def rewrite(data: bytes | None, content: str, masker: Masker) -> bytes:
    """A file's new content, with each mask replaced by the file's secret that it stands for."""
    if MASK not in content:
        return content.encode()
    old = _decode(data)[0].removeprefix("\ufeff") if data else ""
    return unmasked(masker, old, content).encode(errors="surrogateescape")


def is_applied(data: bytes, old: str, new: str, masker: Masker) -> bool:
    real = _decode(data)[0]
    seen = masker.mask(real) if MASK in old + new else real
    text, old, new = (_BREAK.sub("\n", some) for some in (seen, old, new))
    return new in text and (old not in text or old in new)


def _readable(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _is_legacy(text: str) -> bool:
    return not text.isascii() and re.search("[\udc80-\udcff]", text) is not None
