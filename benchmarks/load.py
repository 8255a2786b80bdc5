"""`%load_ext` in a fresh kernel, and on to the first cell's request, against jupyter-ai's %%ai."""

import json
import time
from contextlib import closing
from statistics import median
from subprocess import DEVNULL

import psutil
from jupyter_client.manager import start_new_kernel
from support.scripted import say
from support.server import Kernel

from .peers import python_of
from .sides import scripted

RUNS = 5
SIDES = {
    "python3": ("xagent_jupyter", "%%xagent\nHello."),
    "peer": ("jupyter_ai_magic_commands", "%%ai openai/gpt-4o\nHello."),
}


def add_peer(model, server):
    folder = server.folder / "home/.ipython/kernels/peer"
    folder.mkdir(parents=True)
    spec = {
        "argv": [python_of("jupyter-ai"), "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": "peer",
        # Keeps the peer from fetching its price list, which would count against it.
        "env": {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "OPENAI_API_BASE": model.url},
    }
    (folder / "kernel.json").write_text(json.dumps(spec))


def measure(model, server, name):
    """Milliseconds of CPU and MiB for loading, and milliseconds from then to the request."""
    extension, cell = SIDES[name]
    session = {"path": "new.ipynb", "type": "notebook", "kernel": {"name": name}}
    with closing(Kernel(server, server.json("POST", "api/sessions", json=session))) as kernel:
        kernel.run("import time\n%reload_ext storemagic")  # Loads IPython's own machinery.
        process = psutil.Process(kernel.value("__import__('os').getpid()"))
        model.reset()
        model.script(say("Hi."))
        memory, began = process.memory_info().rss, time.perf_counter()
        kernel.run(f"_t = time.process_time()\n%load_ext {extension}\n_t -= time.process_time()")
        added = process.memory_info().rss - memory
        first = kernel.submit(cell).wait()
        assert model.asked, (first.error, first.text, first.displays)
        wait = model.asked[0] - began
        return -1000 * kernel.value("_t"), added / 2**20, 1000 * wait


def alone(model, server):
    """Milliseconds to the request in a kernel with no server, which has to start one."""
    manager, client = start_new_kernel(env=server.environment, cwd=server.root, stderr=DEVNULL)
    model.reset()
    model.script(say("Hi."))
    began = time.perf_counter()
    for cell in "%load_ext xagent_jupyter", "%%xagent\nHello.":
        client.execute(cell, allow_stdin=False, reply=True)
    client.stop_channels()
    manager.shutdown_kernel()
    return 1000 * (model.asked[0] - began)


def main():
    with scripted() as (model, server):
        add_peer(model, server)
        time.sleep(5)  # As long as a page takes to open.
        cold, *runs = (
            [*(measure(model, server, name) for name in SIDES), alone(model, server)]
            for _ in range(RUNS + 1)
        )
    for place, label in enumerate(["CPU, ms", "Added memory, MiB", "To the first request, ms"]):
        ours, peer = (median(run[side][place] for run in runs) for side in (0, 1))
        print(f"  {label}: {ours:,.1f} against {peer:,.1f}: {peer / max(ours, 0.1):.0f}x")
    print(f"  The same, as a server's very first task: {cold[0][2]:,.1f}: {peer / cold[0][2]:.0f}x")
    private = median(run[2] for run in runs)
    print(f"  The same, with a private server to start: {private:,.1f}: {peer / private:.1f}x")
