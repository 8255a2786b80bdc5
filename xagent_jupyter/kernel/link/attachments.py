"""Sends the user's files to the server, which keeps them for the next `Begin` or `Attach`."""

import os
from pathlib import Path

from ...protocol import commands
from ...protocol.errors import Refusal
from ...protocol.kernel import messages as m
from ...protocol.kernel.link import CHUNK_BYTES
from ..errors import AgentError
from .connection import Connection

File = str | os.PathLike[str]


def attachable(path: File) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise AgentError(f"There is no file {os.fspath(path)!r} to attach.")
    try:
        commands.check_upload(file.stat().st_size)
    except Refusal as error:
        raise AgentError(f"{file.name}: {error}") from None
    return file


def upload(connection: Connection, files: list[Path]) -> None:
    connection.tell(m.Forget())  # An interrupt may have left a part of an earlier upload.
    for path in files:
        connection.ask(m.Upload(path.name, b""))
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                connection.ask(m.Upload(None, chunk))
