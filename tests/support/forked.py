"""Real servers that start in a fraction of the time: each is forked once the imports are done."""

import json
import subprocess
import sys
from functools import cache

import psutil

from .server import Server

# It ends when its input closes.
FORKER = """
import json, os, signal, sys
sys.modules["rfc3987_syntax"] = None
sys.path.remove("")
import xagent_jupyter.models.wires.chat, xagent_jupyter.models.hosted, xagent_jupyter.server.app
from importlib.metadata import entry_points
from jupyter_server.serverapp import ServerApp
for point in entry_points(group="xagent_jupyter.tools"):
    point.load()
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for arguments, environment, folder, log in map(json.loads, sys.stdin):
    if not (pid := os.fork()):
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(folder)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 1)
        os.dup2(1, 2)
        sys.exit(ServerApp.launch_instance(arguments))
    print(pid, flush=True)
"""
NO_LAB = "--ServerApp.jpserver_extensions=jupyterlab=False"


@cache
def _forker():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", FORKER], text=True, **pipes)


class _Process(psutil.Process):
    def poll(self):
        return None if self.is_running() else 1


class ForkedServer(Server):
    def spawn(self, arguments, log):
        arguments = [*self.arguments, *arguments, NO_LAB]
        order = json.dumps([arguments, self.environment, str(self.root), log.name])
        print(order, file=_forker().stdin, flush=True)
        return _Process(int(_forker().stdout.readline()))
