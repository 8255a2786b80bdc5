"""The server's half of the copy that a remote kernel keeps of a task's workspace."""

from contextlib import suppress
from pathlib import Path

from ...protocol import limits
from ...protocol.errors import Forbidden, TooLarge
from ...protocol.kernel import messages as m
from ...protocol.kernel.link import CHUNK_BYTES, stamp
from ...store.workspace import AREAS, Workspace, check_name


def serve(request: m.AboutWorkspace, workspace: Workspace, staged: Path) -> object:
    """`staged` is where a file from the kernel grows until it is whole."""
    match request:
        case m.Locate():
            return str(workspace.root)
        case m.Files():
            stamps = {}
            for name, _ in workspace.files():
                with suppress(OSError):  # One of the task's processes has just removed the file.
                    stamps[name] = stamp(workspace.root / name)
            return stamps
        case m.Fetch(_, name, offset):
            _check_size(path := workspace.file(name))
            with path.open("rb") as file:
                file.seek(offset)
                return file.read(CHUNK_BYTES)
        case m.Stage(_, name, offset, data):
            _place(workspace, name)  # A file that has no place is refused at its first chunk.
            with staged.open("ab" if offset else "wb") as target:
                target.write(data)
            _check_size(staged)
        case m.Store(_, name):
            path = _place(workspace, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):
                path.rmdir()  # A folder may have had this name before.
            return stamp(staged.replace(path))
        case m.Remove(_, name):
            _place(workspace, name).unlink(missing_ok=True)
    return None


def _place(workspace: Workspace, name: str) -> Path:
    area, *parts = map(check_name, name.split("/"))
    path = workspace.root.joinpath(area, *parts)
    if not (area in AREAS and parts and path.parent.resolve() == path.parent):
        raise Forbidden(f"It is not inside the workspace's {', '.join(AREAS)}.")
    return path


def _check_size(path: Path) -> None:
    if path.stat().st_size > limits.UPLOAD_BYTES:
        raise TooLarge(f"It is over {limits.UPLOAD_BYTES >> 20} MiB.")
