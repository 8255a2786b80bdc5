"""A real JupyterHub, with its proxy, and a server for each user."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2

from .gateway import answers, end, free_ports
from .server import _LAUNCH, Server, clean_environment, until

ADMIN_TOKEN = "hub-token-0123456789abcdef"


class Hub:
    """`arguments` are for the users' servers. Anyone logs in, with any password."""

    def __init__(self, folder, environment, arguments=()):
        self.folder = Path(folder)
        public, api, hub = (f"http://127.0.0.1:{port}" for port in free_ports(3))
        self.url = public
        scopes = ["admin:users", "admin:servers", "tokens"]
        self.config = {
            "JupyterHub": {
                "bind_url": public,
                "hub_bind_url": hub,
                "authenticator_class": "dummy",
                "spawner_class": "simple",
                "services": [{"name": "tests", "api_token": ADMIN_TOKEN}],
                "load_roles": [{"name": "tests", "services": ["tests"], "scopes": scopes}],
                "tornado_settings": {"slow_spawn_timeout": 0},
            },
            "ConfigurableHTTPProxy": {"api_url": api},
            "Authenticator": {"allow_all": True},
            "SimpleLocalProcessSpawner": {"home_dir_template": f"{folder}/{{username}}"},
            "Spawner": {
                "cmd": [sys.executable, "-c", _LAUNCH.format(app="jupyterhub.singleuser")],
                "args": ["--allow-root", *arguments],
                "environment": environment | {"JUPYTER_RUNTIME_DIR": str(self.folder / "runtime")},
                "env_keep": ["PATH", "LANG"],
                "http_timeout": 120,
            },
        }
        (self.folder / "hub.json").write_text(json.dumps(self.config))
        command = [sys.executable, "-c", _LAUNCH.format(app="jupyterhub"), "-f", "hub.json"]
        with (self.folder / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                command, env=clean_environment(folder / "hub"), cwd=folder, stdout=log, stderr=log
            )
        self.http = _client(f"{public}/hub/api/", ADMIN_TOKEN)

    def users(self, *names):
        until(lambda: answers(self.http, "users") or self.process.poll() is not None)
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        for path in (f"users/{name}{tail}" for name in names for tail in ("", "/server")):
            self.http.post(path).raise_for_status()
        until(lambda: all(self.http.get(f"users/{name}").json()["server"] for name in names), 120)
        return [User(self, name) for name in names]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        end(self.process)


class User(Server):
    """Their server, through the Hub's proxy, with their own token."""

    def __init__(self, hub, name):
        self.hub, self.name = hub, name
        self.folder, self.root = hub.folder, hub.folder / name
        self.url = hub.url + hub.http.get(f"users/{name}").json()["server"]
        self.token = hub.http.post(f"users/{name}/tokens").json()["token"]
        self.http = _client(self.url, self.token)

    def socket(self, path, **how):
        how.setdefault("header", {"Authorization": f"token {self.token}"})
        return super().socket(path, **how)

    @contextmanager
    def browser(self):
        """A client with the cookies of a browser that has logged in and opened their server."""
        with httpx2.Client(base_url=self.hub.url, follow_redirects=True, trust_env=False) as client:
            form = {"_xsrf": client.get("hub/login").cookies["_xsrf"], "username": self.name}
            page = f"/user/{self.name}/files/page.txt"
            (self.root / "page.txt").touch()
            client.headers["Sec-Fetch-Mode"] = "navigate"
            client.post("hub/login", params={"next": page}, data=form).raise_for_status()
            yield client


def _client(url, token):
    headers = {"Authorization": f"token {token}"}
    return httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False)
