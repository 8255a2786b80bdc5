"""What the user has chosen in the browser, and is not asked again."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec

from ..protocol.errors import Unusable


class Chosen(msgspec.Struct, frozen=True):
    format: int = 1
    model: str | None = None


class Preferences:
    """Read anew each time, since another server may share the file."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> Chosen:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=Chosen)
        except FileNotFoundError:
            return Chosen()
        except msgspec.DecodeError as error:
            raise Unusable(f"{self._path} is damaged ({error}). Mend or delete it.") from error

    def update(self, **changes: Any) -> None:
        draft = self._path.with_suffix(f".{uuid4().hex}")
        draft.write_bytes(msgspec.json.encode(msgspec.structs.replace(self.read(), **changes)))
        draft.replace(self._path)
