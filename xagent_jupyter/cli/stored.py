"""Reads the event log with no server."""

from pathlib import Path

from jupyter_core.application import JupyterApp

from ..store.folder import default_data_dir
from ..store.log import Log


class _Config(JupyterApp):
    """Only for the `data_dir` that the server would use."""

    name = "jupyter-server"


def open_log() -> Log | None:
    app = _Config()
    app.load_config_file()
    folder = app.config.XAgent.get("data_dir") or default_data_dir()
    path = Path(folder, "events.sqlite").expanduser()
    return Log(path, owner="") if path.exists() else None
