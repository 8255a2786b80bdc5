"""Fingerprints of files and of listings, which are equal on any machine for equal content."""

import stat
import time
from functools import lru_cache
from pathlib import Path

from xxhash import xxh3_64, xxh3_64_hexdigest

from ..protocol import limits
from ..protocol.observed import ABSENT, FOLDER, Input
from ..protocol.secrets import Masker, shapes
from ..protocol.secrets.stores import is_credential_store

_BLOCK = 2**20
_SETTINGS_BYTES = 2**16  # A larger file is taken for data, and is not searched for secrets.
_SETTLED_SECONDS = 2  # A file can change twice within one tick of a disk's clock.


def short(text: str) -> str:
    return xxh3_64_hexdigest(text.encode(errors="surrogatepass"))[:8]


def of_file(path: Path, masker: Masker, most: int = limits.CHECKED_BYTES) -> Input:
    """A digest would let a weak secret be guessed, so a file that holds one gets none."""
    name = str(path)
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return Input("file", name, digest=FOLDER)
        if not stat.S_ISREG(status.st_mode):
            return Input("file", name, gap="unreadable")
        if status.st_size > most:
            return Input("file", name, gap="large")
        if _holds_a_secret(path, status.st_size, masker):
            return Input("file", name, gap="secret")
        settled = time.time() - max(status.st_mtime, status.st_ctime) > _SETTLED_SECONDS
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return Input("file", name, digest=_cached(path, version) if settled else _digest(path))
    except (FileNotFoundError, NotADirectoryError):
        return Input("file", name, digest=ABSENT)
    except OSError:
        return Input("file", name, gap="unreadable")


def of_listing(folder: Path, entries: dict[str, str]) -> Input:
    """`entries` has what was learnt about each name in a folder, such as its size."""
    parts = {name: short(entries[name]) for name in sorted(entries)}
    digest = xxh3_64_hexdigest(ascii(parts).encode())
    kept = parts if len(parts) <= limits.LISTED_PARTS else {}
    return Input("folder", str(folder), digest=digest, size=len(parts), unit="items", parts=kept)


def _holds_a_secret(path: Path, size: int, masker: Masker) -> bool:
    if is_credential_store(path.name, path.parent.name) or path.name.startswith(".env"):
        return True
    text = path.read_text("utf-8", "replace") if size <= _SETTINGS_BYTES else ""
    return bool(masker.known.find(text) or shapes.find(text))


@lru_cache(4096)
def _cached(path: Path, version: object) -> str:
    return _digest(path)


def _digest(path: Path) -> str:
    """Line ends do not count in a text, because git changes them from one system to another."""
    digest = xxh3_64()
    with path.open("rb") as file:
        is_text = b"\0" not in file.peek()[:1024]
        while block := file.read(_BLOCK):
            if is_text and b"\r" in block:
                block = (block + file.readline(_BLOCK)).replace(b"\r\n", b"\n")
            digest.update(block)
    return digest.hexdigest()
