"""Finds the kernel's server, or starts a private one."""

import atexit
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import msgspec
from IPython.core.interactiveshell import InteractiveShell
from jupyter_core.paths import jupyter_runtime_dir

from ... import lifeline
from ...protocol.kernel.link import METADATA, VARIABLE, Address, Door
from ..errors import AgentError
from ..messaging import connection_file, metadata


def find(shell: InteractiveShell) -> Address:
    if handed := metadata(shell).get(METADATA):
        return msgspec.convert(handed, Address)
    path = os.environ.get(VARIABLE)
    named = re.fullmatch(r"kernel-([\w-]+)\.json", Path(connection_file(shell) or "").name)
    served = named and ("JPY_SESSION_NAME" in os.environ or "KERNEL_GATEWAY" in os.environ)
    served = served or Path(jupyter_runtime_dir(), f"jpserver-{os.getppid()}.json").exists()
    # A private server here would escape the policy of the server that started this kernel.
    if served and not path:
        raise AgentError(
            "This kernel's server does not run the agent. Install xagent-jupyter in the server's "
            "environment, and restart the server."
        )
    try:
        door = msgspec.json.decode(Path(path or _start_private()).read_bytes(), type=Door)
    except OSError as error:
        raise AgentError(f"The Jupyter server that {VARIABLE} names has stopped.") from error
    return door.address(named[1] if named else uuid4().hex)


def _start_private() -> str:
    with tempfile.TemporaryFile() as log:
        process = lifeline.start(["-m", "xagent_jupyter.server.private"], errors=log)
        atexit.register(_stop, process)
        assert process.stdout
        if path := process.stdout.readline().strip():
            return os.fsdecode(path)
        log.seek(0)
        reason = log.read().decode(errors="replace").strip().rpartition("\n")[2]
    raise AgentError(f"The agent's private server did not start: {reason}")


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with suppress(subprocess.TimeoutExpired):
        process.communicate(b"\n", timeout=5)
