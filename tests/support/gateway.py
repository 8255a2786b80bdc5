"""A real Kernel Gateway, whose kernels cannot see the server's files."""

import json
import random
import socket
import subprocess
import sys
from contextlib import suppress

import httpx2
import psutil

from .server import _LAUNCH, clean_environment, until

TOKEN = "gateway-token-0123456789abcdef"
# In place of another machine. A trespass is noted too, in case the kernel swallows the error.
_KERNEL = """
import os, runpy, sys

def guard(event, arguments):
    if event == "open" or event.startswith(("os.", "shutil.")):
        for path in arguments[:2]:
            if isinstance(path, str | os.PathLike) and str(path).startswith({hidden!r}):
                with open({trespasses!r}, "a") as file:
                    print(event, path, file=file)
                raise FileNotFoundError(2, "That is on the server", str(path))

sys.addaudithook(guard)
sys.modules.update(dict.fromkeys({missing!r}))
runpy.run_module("ipykernel_launcher", run_name="__main__", alter_sys=True)
"""


def free_ports(count):
    """Below those that the system gives out, since it is seconds before they are bound."""
    ports = set()
    while len(ports) < count:
        port = random.randrange(10_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.add(port)
    return list(ports)


def answers(client, path):
    with suppress(httpx2.TransportError):
        return client.get(path).is_success
    return False


def end(process):
    """With all that it has started. An orderly end takes seconds, and is not ours to test."""
    if process.poll() is not None:
        return
    top = psutil.Process(process.pid)
    for each in top, *top.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait(60)


class Gateway:
    """It has two kinds of kernel: "python3", and "bare", which lacks this package."""

    def __init__(self, folder, hidden, *arguments):
        self.work, self.temporary = folder / "work", folder / "tmp"
        self.trespasses, home = folder / "trespasses", folder / "home"
        for made in self.work, self.temporary:
            made.mkdir(parents=True)
        self.trespasses.touch()
        for name, missing in ("python3", []), ("bare", ["xagent_jupyter"]):
            code = _KERNEL.format(
                hidden=str(hidden), trespasses=str(self.trespasses), missing=missing
            )
            spec = {
                "argv": [sys.executable, "-c", code, "-f", "{connection_file}"],
                "env": {"HOME": str(home), "TMPDIR": str(self.temporary)},
                "display_name": name,
                "language": "python",
            }
            (folder / "kernels" / name).mkdir(parents=True)
            (folder / "kernels" / name / "kernel.json").write_text(json.dumps(spec))
        (port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{port}"
        environment = clean_environment(home) | {
            "JUPYTER_PATH": str(folder),
            "JUPYTER_RUNTIME_DIR": str(folder / "runtime"),
            "KG_IP": "127.0.0.1",
            "KG_PORT": str(port),
            "KG_PORT_RETRIES": "0",
            "KG_AUTH_TOKEN": TOKEN,
        }
        command = [sys.executable, "-c", _LAUNCH.format(app="kernel_gateway"), *arguments]
        command.append("--JupyterWebsocketPersonality.list_kernels=True")
        with (folder / "gateway.log").open("w") as log:
            self.process = subprocess.Popen(
                command, env=environment, cwd=self.work, stdout=log, stderr=log
            )
        headers = {"Authorization": f"token {TOKEN}"}
        self.http = httpx2.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)
        self.arguments = [f"--gateway-url={self.url}", f"--GatewayClient.auth_token={TOKEN}"]

    def wait(self):
        until(lambda: answers(self.http, "api") or self.process.poll() is not None)
        assert self.process.poll() is None, (self.work.parent / "gateway.log").read_text()

    def kernels(self):
        return {kernel["id"]: kernel for kernel in self.http.get("api/kernels").json()}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        end(self.process)
