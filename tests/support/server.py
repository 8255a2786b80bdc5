"""A real Jupyter server in a process of its own, and clients for it."""

import json
import os
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import httpx2
import psutil
import websocket

TOKEN = "jupyter-token-0123456789abcdef"
_INHERITED = ("PATH", "LANG", "SYSTEMROOT", "SSL_CERT_FILE", "HF_", "COVERAGE_")
# `python -m`, without the seconds that jsonschema spends on an optional parser that nothing uses.
_LAUNCH = (
    "import runpy, sys; sys.modules['rfc3987_syntax'] = None; sys.path.remove('');"
    "runpy.run_module({app!r}, run_name='__main__', alter_sys=True)"
)


def until(condition, timeout=60):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def clean_environment(home):
    """Nothing of the developer's own keys, config or data."""
    kept = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    Path(home).mkdir(parents=True, exist_ok=True)
    return kept | {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "XAGENT_DATA_DIR": str(Path(home, "xagent")),
        "MPLCONFIGDIR": str(Path(sys.prefix, "matplotlib")),  # Its font cache is slow to build.
    }


class Server:
    """`app` is "jupyter_server", or "jupyterlab" for a page to look at."""

    def __init__(
        self,
        folder,
        environment=None,
        arguments=(),
        app="jupyter_server",
        ready="xagent",
    ):
        self.ready = ready  # The runtime file that says so.
        self.folder, self.root = Path(folder), Path(folder, "root")
        self.root.mkdir(parents=True, exist_ok=True)
        self.environment = clean_environment(self.folder / "home") | (environment or {})
        self.environment.setdefault("JUPYTER_RUNTIME_DIR", str(self.folder / "runtime"))
        self.data = Path(self.environment["XAGENT_DATA_DIR"])
        self.app, self.arguments = app, arguments
        self.port = 0
        self.start()

    def launch(self):
        """Without waiting for it to answer."""
        fixed = [
            f"--ServerApp.port={self.port}",
            f"--ServerApp.root_dir={self.root}",
            f"--IdentityProvider.token={TOKEN}",
            "--ServerApp.tornado_settings={'ws_ping_interval': 0}",  # An idle client sends no pong.
            "--allow-root",
            "--no-browser",
        ]
        if self.app == "jupyter_server":
            # Its search for language servers would still be going on when a short test ends.
            fixed.append("--ServerApp.jpserver_extensions=jupyter_lsp=False")
        with (self.folder / "server.log").open("a") as log:
            self.process = self.spawn(fixed, log)

    def spawn(self, arguments, log):
        command = [sys.executable, "-c", _LAUNCH.format(app=self.app), *self.arguments, *arguments]
        return subprocess.Popen(
            command, env=self.environment, cwd=self.root, stdout=log, stderr=log
        )

    def start(self):
        self.launch()
        runtime, pid = Path(self.environment["JUPYTER_RUNTIME_DIR"]), self.process.pid
        ready = runtime / f"{self.ready}-{pid}.json"
        try:
            until(lambda: self.process.poll() is not None or ready.exists() or self._broken())
        finally:
            if not ready.exists():
                self.process.kill()
        assert ready.exists(), self.log
        listed = runtime / f"jpserver-{pid}.json"  # Jupyter makes it, and only then writes it.
        info = json.loads(until(lambda: listed.exists() and listed.read_text()))
        self.port, self.url = info["port"], info["url"]
        self.http = httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"token {TOKEN}"},
            timeout=60,
            trust_env=False,
            verify=False,
        )
        until(self._answers)

    def _broken(self):
        return "xagent_jupyter | error" in self.log

    def _answers(self):
        with suppress(httpx2.TransportError):
            return self.http.get("api/status").is_success
        return False

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def stored(self, but=None):
        """The bytes of the data folder, and of its compressed events once inflated."""
        with closing(sqlite3.connect(self.data / "events.sqlite")) as log:
            rows = log.execute("SELECT data FROM events WHERE typeof(data) = 'blob'").fetchall()
        files = [path for path in self.data.rglob("*") if path.is_file() and but not in path.parts]
        return b"".join([*map(Path.read_bytes, files), *(zlib.decompress(d) for (d,) in rows)])

    def stop(self, kill=False):
        if self.process.poll() is not None:
            return
        children = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(60)
        for child in psutil.wait_procs(children, timeout=0)[1]:
            child.kill()

    def restart(self, kill=True):
        self.stop(kill)
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()

    def json(self, method, path, **how):
        response = self.http.request(method, path, **how)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def socket(self, path, **how):
        how.setdefault("header", {"Authorization": f"token {TOKEN}"})
        url = self.url.replace("http", "ws", 1) + path
        return websocket.create_connection(url, timeout=60, sslopt={"cert_reqs": 0}, **how)

    def task(self, prompt="Go.", **options):
        body = {"prompt": prompt, **options}
        return Task(self, self.json("POST", "api/chat/task", json=body)["task_id"])

    def tasks(self):
        """Newest first."""
        return [Task(self, row["task_id"]) for row in self.json("GET", "api/chat/tasks")["tasks"]]

    def kernel(self, notebook=None):
        session = {"path": notebook or f"{uuid4().hex}.ipynb", "type": "notebook", "kernel": {}}
        return Kernel(self, self.json("POST", "api/sessions", json=session))

    def tidy(self):
        """Leave nothing working, so that the next test has the model to itself."""
        for row in self.json("GET", "api/chat/tasks")["tasks"]:
            if row["state"] in ("pending", "running", "waiting_for_user"):
                task = Task(self, row["task_id"])
                task.post("stop")
                task.wait("paused", "completed", "failed")


@dataclass
class Task:
    server: Server
    id: str

    @property
    def path(self):
        return f"api/chat/task/{self.id}"

    def get(self):
        return self.server.json("GET", self.path)

    def post(self, kind, **fields):
        return self.server.http.post(f"{self.path}/command", json={"type": kind, **fields})

    def send(self, kind, **fields):
        response = self.post(kind, **fields)
        assert response.is_success, response.text
        return response.json()

    def say(self, text, delivery="queue"):
        return self.send("message", text=text, delivery=delivery)

    def until(self, condition):
        return until(lambda: condition(detail := self.get()) and detail)

    def wait(self, *states):
        """The task's detail, once it is in one of these states. Any other end is a failure."""

        def arrived(detail):
            there = detail["state"] in states and not detail["transition"] and detail["turn"]
            assert there or not detail["outcome"], f"{detail['outcome']}: {detail['reason']}"
            return there

        return self.until(arrived)

    def decide(self, allow=True, **fields):
        ids = [approval["id"] for approval in self.until(lambda d: d["approvals"])["approvals"]]
        return self.send("decide", ids=ids, allow=allow, **fields)

    def calls(self):
        return [call for step in self.get()["steps"] for call in step["calls"]]

    def statuses(self):
        return [call["status"] for call in self.calls()]

    def view(self, first_turn=1):
        bundle = self.server.json("GET", f"{self.path}/record?first_turn={first_turn}")
        return bundle["application/vnd.xagent.task+json"]["view"]


def printed(call):
    return "\n".join(output.get("text", "").rstrip("\n") for output in call["outputs"])


class Kernel:
    """Runs cells as a notebook's page does, through the server's kernel socket."""

    def __init__(self, server, session):
        self.server, self.session, self.id = server, session, session["kernel"]["id"]
        self.socket = server.socket(f"api/kernels/{self.id}/channels")
        self._cells = {}

    def submit(self, code, cell_id=None, **content):
        cell = Cell(self)
        header = {"msg_id": uuid4().hex, "msg_type": "execute_request", "session": self.id}
        self._cells[header["msg_id"]] = cell
        message = {
            "channel": "shell",
            "header": header | {"username": "", "version": "5.3"},
            "parent_header": {},
            "metadata": {"cellId": cell_id or uuid4().hex},
            "content": {"code": code, "silent": False, "allow_stdin": True} | content,
        }
        self.socket.send(json.dumps(message))
        return cell

    def run(self, code, **how):
        cell = self.submit(code, **how).wait()
        assert cell.status == "ok", cell.error
        return cell

    def value(self, expression):
        return json.loads(self.run(f"print(__import__('json').dumps({expression}))").text)

    def agent(self, code, **how):
        """Submit a cell that starts a task. Returns the cell and the task."""
        cell = self.submit(code, **how)
        self.receive_until(lambda: cell.record or (cell.status and cell.idle))
        assert cell.record, cell.error
        return cell, Task(self.server, cell.record["head"]["task_id"])

    def receive_until(self, condition):
        while not condition():
            message = json.loads(self.socket.recv())
            if message["msg_type"] == "update_display_data":
                for cell in self._cells.values():
                    cell.update(message["content"])
            elif cell := self._cells.get(message["parent_header"].get("msg_id")):
                cell.hear(message["msg_type"], message["content"])

    def control(self, action):
        self.server.json("POST", f"api/kernels/{self.id}/{action}")

    def close(self):
        self.socket.close()
        self.server.http.delete(f"api/sessions/{self.session['id']}")


class Cell:
    def __init__(self, kernel):
        self.kernel = kernel
        self.status, self.idle, self.text, self.error, self.displays = None, False, "", None, []

    def hear(self, kind, content):
        if kind == "execute_reply":
            self.status = content["status"]
        elif kind == "status":
            self.idle = content["execution_state"] == "idle"
        elif kind == "stream":
            self.text += content["text"]
        elif kind == "error":
            self.error = "\n".join(content["traceback"])
        elif kind in ("display_data", "execute_result"):
            self.displays.append(content)

    def update(self, content):
        for display in self.displays:
            if display.get("transient") == content["transient"]:
                display["data"] = content["data"]

    @property
    def record(self):
        records = [d["data"].get("application/vnd.xagent.task+json") for d in self.displays]
        return next((record["view"] for record in records if record), None)

    def wait(self):
        self.kernel.receive_until(lambda: self.status and self.idle)
        return self
