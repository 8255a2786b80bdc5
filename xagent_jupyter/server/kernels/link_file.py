"""Tells the kernels that this server starts where to find it."""

import os
import re
import secrets
from pathlib import Path

import msgspec
from jupyter_core.paths import secure_write
from jupyter_server.serverapp import ServerApp

from ...protocol.kernel.link import ROUTE, VARIABLE, Door

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.S)


def write_link_file(server: ServerApp, private: bool) -> Door:
    url = server.connection_url
    if not server.sock and server.ip in ("", "0.0.0.0", "::"):
        url = f"{url.partition(':')[0]}://localhost:{server.port}{server.base_url}"
    # Only the first certificate is taken. The file may also hold the key, and authorities.
    found = server.certfile and _CERTIFICATE.search(Path(server.certfile).read_text("latin-1"))
    door = Door(url + ROUTE, secrets.token_hex(32), found[0] if found else "", private)
    path = Path(server.runtime_dir, f"xagent-{os.getpid()}.json")
    with secure_write(str(path), binary=True) as file:
        file.write(msgspec.json.encode(door))
    os.environ[VARIABLE] = str(path)
    return door


def remove_link_file() -> None:
    if path := os.environ.pop(VARIABLE, None):
        Path(path).unlink(missing_ok=True)
