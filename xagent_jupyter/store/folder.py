"""Where everything is stored, unless a setting says otherwise."""

import os
from pathlib import Path

from jupyter_core.paths import jupyter_data_dir


def default_data_dir() -> str:
    return os.environ.get("XAGENT_DATA_DIR") or str(Path(jupyter_data_dir(), "xagent"))
