"""Each peer gets an environment of its own, made on first use."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ANALYSIS = ["matplotlib", "pandas", "scikit-learn", "scipy", "statsmodels"]
PACKAGES = {
    "jupyter-ai": ["jupyter-ai-magic-commands", "ipykernel"],
    "langgraph": [
        "langchain",
        "langchain-anthropic",
        "langchain-openai",
        "langgraph-checkpoint-sqlite",
    ],
    "openai-agents": ["openai-agents"],
    "pydantic-ai": ["pydantic-ai-slim[anthropic,openai]"],
    "smolagents": ["smolagents[openai]", *ANALYSIS],
}


def python_of(peer):
    folder = Path(sys.prefix, "peers", peer)
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-qq", *PACKAGES[peer]], check=True)
        (folder / "ready").touch()
    return str(python)


def script(name):
    return str(Path(__file__).with_name("scripts") / f"{name}.py")
