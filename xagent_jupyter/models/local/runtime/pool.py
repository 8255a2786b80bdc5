"""Gives out embedded models by name, and owns their processes."""

import re
from pathlib import Path

from ....protocol.chat import Model, ModelError
from ..model import LocalModel
from .model_cache import place
from .server import Server

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
REPOSITORY = re.compile(r"(?!.*(--|\.\.))\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)


class Runtime:
    """Each Jupyter server has one. `folder` keeps the fetched models, and may be shared."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._servers: dict[Path, Server] = {}

    def model(self, name: str) -> Model:
        """`name` is what follows "local:". Nothing is fetched or started until the first use."""
        name = name or DEFAULT
        if name.lower().endswith(".gguf"):
            file, repository = _existing(name), None
        elif REPOSITORY.fullmatch(name):
            file, repository = place(self._folder, name), name
        else:
            raise ModelError(
                f"{name!r} is neither a .gguf file nor a hub repository such as {DEFAULT}."
            )
        server = self._servers.setdefault(file, Server(file, repository))
        return LocalModel(f"local:{name}", server)

    def is_fetched(self, name: str) -> bool:
        return name.lower().endswith(".gguf") or place(self._folder, name or DEFAULT).exists()

    def offer(self) -> str:
        """Say what someone should know before choosing the default model."""
        if self.is_fetched(DEFAULT):
            cost = "is already downloaded"
        else:
            cost = "is a one-time download of up to 6.2 GB (about 1.9 GB is kept)"
        return (
            f"SmolLM3 3B {cost} and your data stays on this machine, "
            "but it is a small model that often makes mistakes, so check its code and answers."
        )

    async def close(self) -> None:
        for server in list(self._servers.values()):
            await server.close()


def _existing(name: str) -> Path:
    try:
        if (file := Path(name).expanduser().resolve()).is_file():
            return file
    except (OSError, RuntimeError, ValueError):  # The name is not a possible path.
        pass
    raise ModelError(f"There is no file {name!r}. Give the full path of a GGUF file.")
