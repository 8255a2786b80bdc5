"""CPU time and added memory of `%load_ext` in a fresh kernel, against jupyter-ai's `%%ai`."""

import os
import sys
from statistics import median
from subprocess import DEVNULL

import psutil
from jupyter_client import KernelManager

from .peers import python_of

RUNS = 5
# Keeps the peer from fetching its price list, which would count against it.
PEER_ENVIRONMENT = {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}


def measure(python, extension):
    manager = KernelManager()
    manager.kernel_spec.argv[0] = python
    manager.start_kernel(env=os.environ | PEER_ENVIRONMENT, stdout=DEVNULL, stderr=DEVNULL)
    client = manager.client()
    try:
        client.wait_for_ready()
        client.execute_interactive("%reload_ext storemagic")  # Loads IPython's own machinery.
        process = psutil.Process(manager.provisioner.pid)
        memory = process.memory_info().rss
        code = (
            f"import time; began = time.process_time()\n%load_ext {extension}\n"
            "spent = time.process_time() - began"
        )
        reply = client.execute(code, user_expressions={"cpu": "spent"}, reply=True)["content"]
        cpu = float(reply["user_expressions"]["cpu"]["data"]["text/plain"])
        return cpu, (process.memory_info().rss - memory) / 2**20
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def main():
    sides = {
        "xagent_jupyter": sys.executable,
        "jupyter_ai_magic_commands": python_of("jupyter-ai"),
    }
    runs = [[measure(python, name) for name, python in sides.items()] for _ in range(RUNS + 1)][1:]
    for place, name in enumerate(sides):
        cpu, memory = (median(run[place][figure] for run in runs) for figure in (0, 1))
        print(f"  {name:28} {cpu * 1000:8.1f} ms {memory:7.1f} MiB")
