"""Reads the settings and the event log with no server."""

from pathlib import Path

from jupyter_core.application import JupyterApp
from traitlets.config import Config

from ..store.folder import default_data_dir
from ..store.log import Log


def configuration() -> Config:
    """Return what the config files would tell a server, and our extension in it."""
    app = JupyterApp()
    for name in "jupyter_server_config", "jupyter_xagent_config":
        app.config_file_name = name
        app.load_config_file()
    return app.config


def open_log() -> Log | None:
    folder = configuration().XAgent.get("data_dir") or default_data_dir()
    path = Path(folder, "events.sqlite").expanduser()
    return Log(path, owner="") if path.exists() else None
