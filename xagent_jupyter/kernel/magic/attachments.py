"""Sends the user's files to the server, which keeps them for the next `begin` or `attach`."""

import os
from base64 import b64encode
from pathlib import Path

from ...protocol import commands
from ...protocol.errors import Refusal
from ...protocol.kernel.link import CHUNK_BYTES
from ..errors import AgentError
from ..link.connection import Link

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


def upload(link: Link, files: list[Path]) -> None:
    link.tell("forget")  # Whatever an interrupt left of an earlier one.
    for path in files:
        link.ask("upload", name=path.name, data="")
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                link.ask("upload", name=None, data=b64encode(chunk).decode())
