"""The main job, where our modules are given only what Python has on Windows."""

import re
from pathlib import Path

from support.scripted import call, python, say
from support.server import printed, until

import xagent_jupyter

ABSENT = {"fcntl", "grp", "pty", "pwd", "resource", "syslog", "termios", "tty"}
ONLY_ON_MACOS = re.compile(r'^( *)if sys.platform == "darwin":\n\1    import \w+$', re.M)
# Every process of the test starts with this. Libraries keep the real modules, or they would
# call what only Windows has.
SITECUSTOMIZE = """
import asyncio, builtins, sys, types

LACKING = {
    "os": "chown fchmod fchown fork forkpty getegid geteuid getgid getpgid getpgrp getsid getuid "
    "killpg mkfifo nice openpty pread pwrite register_at_fork set_blocking setpgid setsid statvfs "
    "uname wait wait3 wait4 O_DIRECTORY O_NOFOLLOW O_NONBLOCK WNOHANG",
    "signal": "alarm pause pthread_kill pthread_sigmask setitimer SIGALRM SIGCHLD SIGCONT SIGHUP "
    "SIGKILL SIGPIPE SIGQUIT SIGSTOP SIGUSR1 SIGUSR2",
    "socket": "AF_UNIX",
    "select": "epoll poll select",  # There, it takes only sockets.
    "selectors": "DefaultSelector",
    "sys": "abiflags",
}
real_import = builtins.__import__

class Lacking(types.ModuleType):
    platform = "win32"

    def __getattr__(self, name):
        if name in LACKING[self.__name__].split():
            raise AttributeError(f"Windows has no {self.__name__}.{name}")
        return getattr(sys.modules[self.__name__], name)

def importing(name, globals=None, locals=None, fromlist=(), level=0):
    module = real_import(name, globals, locals, fromlist, level)
    if level or "xagent_jupyter" not in str((globals or {}).get("__file__")):
        return module
    return Lacking(name) if name in LACKING else module

def refuse(*arguments, **options):
    raise NotImplementedError("The selector loop of Windows cannot do this")

builtins.__import__ = importing
for name in "add_signal_handler", "_make_subprocess_transport", "connect_read_pipe":
    setattr(asyncio.SelectorEventLoop, name, refuse)
"""


def test_no_module_imports_what_only_posix_has():
    for path in Path(xagent_jupyter.__file__).parent.rglob("*.py"):
        source = ONLY_ON_MACOS.sub("", path.read_text("utf-8"))
        imported = re.findall(r"^\s*(?:import|from) (\w+)", source, re.M)
        assert not ABSENT & set(imported), path


def test_the_agent_asks_runs_edits_undoes_and_stops(model, start_server, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE)
    server = start_server(environment={"PYTHONPATH": str(tmp_path)})
    (notes := server.root / "notes.txt").write_text("old")
    kernel = server.kernel()
    kernel.run("%load_ext xagent_jupyter\nx = 1")
    edit = call("edit_file", path="notes.txt", old="old", new="new")
    model.script(python("x = 2; print(x)") + edit, say("Done."))
    cell, task = kernel.agent("%%xagent --attach notes.txt\nGo.")
    task.decide()
    assert cell.wait().status == "ok"
    assert (model.requests[1].results[0].strip(), notes.read_text()) == ("2", "new")
    server.json("POST", f"{task.path}/undo")
    assert (kernel.value("x"), notes.read_text()) == (1, "old")

    model.script(python("print('busy')\nwhile True: pass"))
    cell, task = kernel.agent("%xagent --approve auto Go.")
    until(lambda: "busy" in map(printed, task.calls()))
    task.send("stop")
    assert cell.wait().error == "AgentError: Stopped."
    assert "xagent_jupyter/" not in server.log
    lacking = kernel.submit(
        "from xagent_jupyter.kernel.execution.executor import signal; signal.pthread_kill"
    )
    assert "Windows has no" in lacking.wait().error
