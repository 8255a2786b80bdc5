"""Learns the secrets in files that may hold credentials."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...protocol.secrets import Masker
from ...protocol.secrets.stores import is_credential_store
from ...protocol.secrets.values import looks_random, stands_in
from ..api import ToolError
from ..places import Places
from .decoding import text_of
from .disk import read_regular

LARGEST = 2**18  # A file of more bytes than this is taken for data, and is not read.
MOST = 200  # At most this many files are read for one call.
_WORD = re.compile(r"[\w~./:\\-]{2,300}+")
_SETTINGS = re.compile(r"(?i)\.(?:ya?ml|toml|json|ini|cfg|conf|properties|xml|py|sh)$|^\.[a-z]")
_VALUE = re.compile(r"""[=:][ \t]*+["']?([^\s"',;]++)""")


def learn_from(path: Path, masker: Masker) -> None:
    """Learn the secrets in the whole of a small file, even if only a part of it will be shown."""
    with suppress(ToolError, OSError):
        text = (text_of(read_regular(path, LARGEST)) or "").removeprefix("\ufeff")
        masker.notice(text)
        if is_credential_store(path.name, path.parent.name) or path.name.startswith(".env"):
            # Here a secret needs no name: a random value is one, and so is a file's only word.
            words = text.split()
            alone = words if len(words) == 1 and "=" not in text.rstrip("=\r\n") else []
            masker.learn([*filter(looks_random, _VALUE.findall(text))], "text")
            masker.learn([word for word in alone if not stands_in(word)], "text")


def named_in(texts: Iterable[str]) -> list[str]:
    """The words that could be paths of settings or credentials."""
    found: dict[str, None] = {}
    for text in texts:
        text = text.replace("\\n", " ").replace('\\"', " ")  # The text is JSON, with its escapes.
        for word in set(_WORD.findall(text[:LARGEST])):
            name = word.replace("\\", "/").rpartition("/")[2]
            if _SETTINGS.search(name) or is_credential_store(name):
                found[word] = None
    return list(found)[-MOST:]


def learn_from_all(words: list[str], places: Places, masker: Masker) -> None:
    for word in words:
        with suppress(OSError, ValueError):
            learn_from(places.resolve(word), masker)
