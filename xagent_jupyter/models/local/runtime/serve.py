"""The child process that holds llama.cpp's server."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil
import xllamacpp

from ....protocol.chat import ModelError
from .child import Progress, run

_servers: list[xllamacpp.Server] = []  # A server stops when it is collected.


def serve(progress: Progress, file: str, key: str, context_tokens: int) -> str:
    """Start the server on a free loopback port, and return its address."""
    params = xllamacpp.CommonParams()
    params.model.path = file
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]
    params.ui = False
    params.verbosity = 1  # Errors only.
    params.n_ctx = context_tokens
    # Progress is reported, and a closed connection noticed, only between batches.
    params.n_batch = params.n_ubatch = 128
    params.cache_ram_mib = 1024  # For the prompts of tasks that take turns. The default is 8 GiB.
    for cpu in (params.cpuparams, params.cpuparams_batch):
        cpu.n_threads = cores()
        cpu.poll = 0  # No spinning. Builds with OpenMP go by OMP_WAIT_POLICY instead.
    try:
        _servers.append(xllamacpp.Server(params))
    except RuntimeError as error:
        raise ModelError(
            f"{file} could not be loaded. Check that it is a whole GGUF file, and fits in memory."
        ) from error
    return str(_servers[0].listening_address)


def cores() -> int:
    """The physical cores that this process may use. More threads than that are slower."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    with suppress(AttributeError):  # macOS has no affinity.
        limits.append(len(psutil.Process().cpu_affinity()))
    with suppress(OSError, ValueError):  # Not in a container, or in one with no quota.
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        limits.append(math.ceil(int(quota) / int(period)))
    return int(min(limits))


if __name__ == "__main__":
    run(serve)
