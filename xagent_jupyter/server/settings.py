"""The settings in force: the user's preferences over the traits, as far as the operator permits."""

import json
import os
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol

from jupyter_core import paths
from jupyter_server.serverapp import ServerApp

from ..engine import host
from ..engine.calls.policy import Rules
from ..protocol.commands import Approve
from ..protocol.record.folders import swapped
from ..protocol.task import Task
from ..store.folder import DataFolder
from ..store.preferences import Preferences
from ..tools.places import Places


class Traits(host.Settings, Protocol):
    """These are the extension's traits that the server reads. `app.py` describes them."""

    model: str
    data_dir: str
    ssh_config: str
    connect_url: str
    allow_auto_approve: bool
    allow_bypass: bool


class Settings:
    def __init__(
        self, traits: Traits, preferences: Preferences, folder: DataFolder, server: ServerApp
    ) -> None:
        self.traits, self.preferences, self.folder = traits, preferences, folder
        self._root = Path(server.root_dir).resolve()
        self._remote = server.gateway_config.gateway_enabled
        folders = [*paths.jupyter_config_path(), *paths.jupyter_path(), server.runtime_dir]
        folders += filter(None, [traits.data_dir, server.config_file, traits.ssh_config])
        self._private = tuple(Path(each).expanduser().resolve() for each in folders)
        self._cached = lru_cache(256)(self._places)  # Paths are slow to resolve for every call.

    def value(self, name: str) -> Any:
        chosen = getattr(self.preferences.read(), name)
        return getattr(self.traits, name) if chosen is None else chosen

    def model(self) -> str | None:
        return self.traits.model or self.preferences.read().model

    def personal_instructions(self) -> str:
        return self.preferences.read().instructions or ""

    def modes(self) -> tuple[Approve, ...]:
        if not self.traits.allow_auto_approve:
            return ("ask",)
        return ("ask", "auto", "bypass") if self.traits.allow_bypass else ("ask", "auto")

    def approval_mode(self) -> Approve:
        mode: Approve = self.value("approval_mode")
        return mode if mode in self.modes() else "ask"

    def rules(self) -> Rules:
        low_risk = self._loosened("low_risk")
        return Rules(self.modes(), low_risk, frozenset(self.value("bypassed_tools")))

    def places(self, task: Task) -> Places:
        workspace = self.folder.workspace(task)
        return self._cached(task.origin.folder, workspace.root, *self._loosened("scratch_folders"))

    def places_in(self, folder: str) -> Places:
        """The places for a folder below the root, where there is no task and so no workspace."""
        return self._places(str(self._root / folder), Path(os.devnull))

    def _places(self, folder: str | None, workspace: Path, *scratch_folders: str) -> Places:
        configured = (self._root / os.path.expanduser(f) for f in scratch_folders)  # noqa: PTH111
        scratch = workspace / "scratch", *(each.resolve() for each in configured)
        start = Path(folder or self._root).resolve()
        return Places(start, self._root, workspace, scratch, self._private, self._remote)

    def trust(self, task: Task) -> None:
        trusted = self.preferences.read().trusted_replays
        self.preferences.update(trusted_replays=[*trusted[-999:], self._replay_digest(task)])

    def trusts(self, task: Task) -> bool:
        trusted = self.preferences.read().trusted_replays
        return "auto" in self.modes() and self._replay_digest(task) in trusted

    def _replay_digest(self, task: Task) -> str:
        assert task.replay
        script = task.replay.script
        actions = json.dumps([[call.tool, call.arguments, call.status] for call in script.calls])
        # A replay's own record names this machine's folders, but must count as the same actions.
        folders = {script.head.workspace: "\0workspace", script.head.folder: "\0folder"}
        actions = swapped(actions, {json.dumps(path)[1:-1]: name for path, name in folders.items()})
        cell = f"{self._root}\0{task.origin.notebook}\0{script.head.key}\0{actions}"
        return sha256(cell.encode()).hexdigest()

    def _loosened(self, name: str) -> Any:
        """Where every call must ask, only the operator can make an exception."""
        free = self.traits.allow_auto_approve
        return self.value(name) if free else getattr(self.traits, name)
