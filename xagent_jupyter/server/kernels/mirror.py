"""The server's half of the copy that a remote kernel keeps of a task's workspace."""

from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path

from ...protocol import limits
from ...protocol.errors import Forbidden, TooLarge
from ...protocol.kernel.link import CHUNK_BYTES, stamp
from ...store.workspace import AREAS, Workspace, check_name


def listing(workspace: Workspace) -> dict[str, str]:
    stamps = {}
    for name, _ in workspace.files():
        with suppress(OSError):  # A process of the task's has just removed it.
            stamps[name] = stamp(workspace.root / name)
    return stamps


def read(workspace: Workspace, name: str, offset: int) -> str:
    path = workspace.file(name)
    _check_size(path)
    with path.open("rb") as file:
        file.seek(offset)
        return b64encode(file.read(CHUNK_BYTES)).decode()


def receive(workspace: Workspace, name: str, staged: Path, offset: int, data: str) -> None:
    _place(workspace, name)  # So that a file with no place is not sent in vain.
    with staged.open("ab" if offset else "wb") as file:
        file.write(b64decode(data))
    _check_size(staged)


def store(workspace: Workspace, name: str, staged: Path) -> str:
    path = _place(workspace, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):
        path.rmdir()  # It was a folder before.
    return stamp(staged.replace(path))


def remove(workspace: Workspace, name: str) -> None:
    _place(workspace, name).unlink(missing_ok=True)


def _place(workspace: Workspace, name: str) -> Path:
    area, *parts = map(check_name, name.split("/"))
    path = workspace.root.joinpath(area, *parts)
    if not (area in AREAS and parts and path.parent.resolve() == path.parent):
        raise Forbidden(f"It is not inside the workspace's {', '.join(AREAS)}.")
    return path


def _check_size(path: Path) -> None:
    if path.stat().st_size > limits.UPLOAD_BYTES:
        raise TooLarge(f"It is over {limits.UPLOAD_BYTES >> 20} MiB.")
