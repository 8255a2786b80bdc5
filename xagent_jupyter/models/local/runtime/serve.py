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
    params.verbosity = 1  # This logs only errors.
    params.n_ctx = context_tokens
    # Progress is reported, and a closed connection noticed, only between batches.
    params.n_batch = params.n_ubatch = 128
    params.cache_ram_mib = 1024  # This caches the prompts of tasks. The default is 8 GiB.
    for cpu in (params.cpuparams, params.cpuparams_batch):
        cpu.n_threads = cores()
        cpu.poll = 0  # Threads must not spin. OpenMP builds go by OMP_WAIT_POLICY instead.
    try:
        _servers.append(xllamacpp.Server(params))
    except RuntimeError as error:
        raise ModelError(
            f"{file} could not be loaded. Check that it is a whole GGUF file, and fits in memory."
        ) from error
    return str(_servers[0].listening_address)


def cores() -> int:
    """Count the physical cores that this process may use. More threads than that are slower."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    with suppress(AttributeError):  # macOS has no affinity.
        limits.append(len(psutil.Process().cpu_affinity()))
    with suppress(OSError, ValueError):  # There may be no container, or no quota.
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        limits.append(math.ceil(int(quota) / int(period)))
    return int(min(limits))


if __name__ == "__main__":
    run(serve)
