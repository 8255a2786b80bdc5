"""What the user has chosen in the browser, and is not asked again."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from ..disk.drafts import replacing
from ..protocol.commands import Approve
from ..protocol.errors import Unusable


class Chosen(msgspec.Struct, frozen=True):
    """A field that is None is left to the server's trait of the same name."""

    format: Literal[1] = 1  # A later format is refused, since saving would drop its new fields.
    model: str | None = None
    approval_mode: Approve | None = None
    low_risk: bool | None = None
    scratch_folders: list[str] | None = None
    bypassed_tools: list[str] | None = None
    instructions: str | None = None  # This has no trait. Every model is told it.
    trusted_replays: list[str] = []  # Each is a digest of a cell's actions. The newest is last.


class Preferences:
    """The file is read again whenever it has changed, since another server may share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._last: tuple[object, Chosen] = (None, Chosen())

    def read(self) -> Chosen:
        try:
            stat = self._path.stat()
            if (stamp := (stat.st_ino, stat.st_mtime_ns, stat.st_size)) != self._last[0]:
                self._last = stamp, msgspec.json.decode(self._path.read_bytes(), type=Chosen)
            return self._last[1]
        except FileNotFoundError:
            return Chosen()
        except OSError as error:
            raise Unusable(f"{self._path} cannot be read ({error.strerror}).") from error
        except (msgspec.DecodeError, UnicodeError) as error:
            problem = f"{self._path} is damaged ({error}), or is from a newer xagent_jupyter."
            raise Unusable(f"{problem} Mend or delete it.") from error

    def update(self, **changes: Any) -> None:
        try:
            chosen = msgspec.structs.replace(self.read(), **changes)
            with replacing(self._path) as draft:
                draft.write_bytes(msgspec.json.encode(chosen))
        except OSError as error:
            raise Unusable(f"{self._path} cannot be written ({error.strerror}).") from error
        self._last = (None, Chosen())
