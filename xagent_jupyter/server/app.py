"""The extension: its settings, its routes, its start and its end."""

import os
import re
from typing import Any

from jupyter_events import EventLogger
from jupyter_server.extension.application import ExtensionApp
from jupyter_server.serverapp import ServerApp
from traitlets import Bool, Dict, Enum, Int, List, TraitError, Unicode, default, validate
from traitlets.utils.bunch import Bunch

from ..protocol.errors import Unusable
from ..protocol.kernel import link
from ..protocol.secrets import Masker, secrets_in
from ..store.folder import default_data_dir
from ..tools import Setup
from .kernels.link_file import remove_link_file, write_link_file
from .kernels.socket import KernelSocket
from .patches import Patches
from .routes import files, mentions, pages, panel, rest, sharing, skills, sockets
from .routes.revocation import Access
from .service import Service

TASK = r"/api/chat/task/([^/]+)"
ROUTES = [
    (r"/api/chat/task", rest.NewTask),
    (r"/api/chat/tasks", rest.Tasks),
    (TASK, rest.OneTask),
    (TASK + "/status", rest.Status),
    (TASK + "/command", rest.Command),
    (TASK + "/undo", rest.Undoing),
    (TASK + "/record", sharing.Record),
    (TASK + "/sent", sharing.Sent),
    (TASK + "/suggestions", mentions.Suggestions),
    (TASK + "/events", sockets.EventSocket),
    (TASK + "/view", sockets.ViewSocket),
    (r"/api/chat/workspace/([^/]+)/(files|output)", files.Listing),
    (r"/api/chat/workspace/([^/]+)/files/(.+)", files.File),
    (r"/api/chat/cells", sharing.Cells),
    (r"/api/chat/adoption", sharing.Adopt),
    (r"/api/chat/skills", skills.Skills),
    (r"/api/chat/settings", rest.Settings),
    (r"/api/chat/openapi\.yaml", rest.Description),
    (r"/api/chat/model-test", panel.ModelTest),
    (r"/api/chat/feed", panel.Feed),
    (r"/api/chat/page", pages.PageSocket),
    (f"/{link.ROUTE}", KernelSocket),
]


class XAgent(ExtensionApp):
    name = "xagent"

    model = Unicode(
        help="The model, such as anthropic:claude-sonnet-5-6. Default: $XAGENT_MODEL, else the "
        "card asks once."
    ).tag(config=True)
    data_dir = Unicode(
        help="The folder for the event log and the workspaces. Default: $XAGENT_DATA_DIR, else "
        "xagent in Jupyter's data folder."
    ).tag(config=True)
    approval_mode = Enum(
        ["ask", "auto", "bypass"], "ask", help="How new tasks treat calls that need approval."
    ).tag(config=True)
    low_risk = Bool(
        False, help="In Ask, run read-only commands and writes to scratch folders unasked."
    ).tag(config=True)
    scratch_folders = List(
        Unicode(), help="Scratch folders besides the workspace's. Relative ones start at the root."
    ).tag(config=True)
    bypassed_tools = List(
        Unicode(), help="The always-ask tools that are ticked, and so do not ask under Bypass."
    ).tag(config=True)
    allow_auto_approve = Bool(
        True, help="Whether users may turn on Auto-approve or Bypass, or allow a tool for a task."
    ).tag(config=True)
    allow_bypass = Bool(True, help="Whether users may turn on Bypass.").tag(config=True)
    mcp_servers = Dict(
        help="MCP servers by name, in the usual mcpServers form. `strict` makes one always ask."
    ).tag(config=True)
    ssh_hosts = List(
        Unicode(), help="The hosts that ssh_command may reach, as `ssh` would be given them."
    ).tag(config=True)
    ssh_config = Unicode(help="An OpenSSH config file to use in place of ~/.ssh/config.").tag(
        config=True
    )
    github_url = Unicode(
        "https://api.github.com",
        help="GitHub's REST API. The GitHub tools are offered once GITHUB_TOKEN is set.",
    ).tag(config=True)
    connect_url = Unicode(
        help="Where kernels on a gateway reach this server, without base_url, such as "
        "https://hub.example.org. Needed unless the gateway is on this machine."
    ).tag(config=True)
    calls_per_round = Int(20, min=1, help="Tool calls in one round.").tag(config=True)
    max_rounds = Int(5, min=1, help="Rounds in a run, or in a step of a plan.").tag(config=True)
    max_parallel_steps = Int(4, min=1, help="Steps of a plan that work at once.").tag(config=True)
    max_running_tasks = Int(
        100, min=1, help="Tasks that work at once. The others wait as Pending."
    ).tag(config=True)
    context_tokens = Int(
        None, min=1024, allow_none=True, help="The model's context. Default: what is known of it."
    ).tag(config=True)

    private = False
    _service: Service | None = None
    _fault = "The extension is not running."

    @default("model")
    def _default_model(self) -> str:
        return os.environ.get("XAGENT_MODEL", "")

    @default("data_dir")
    def _default_data_dir(self) -> str:
        return default_data_dir()

    @validate("connect_url")
    def _check_connect_url(self, proposal: Bunch) -> str:
        shape = r"https?://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?/?"
        if proposal.value and not re.fullmatch(shape, proposal.value):
            raise TraitError("XAgent.connect_url must be http(s)://HOST[:PORT], with no path.")
        return str(proposal.value)

    @property
    def service(self) -> Service:
        if self._service is None:
            raise Unusable(self._fault)
        return self._service

    def initialize_handlers(self) -> None:
        self.pages = pages.Pages()
        self.access = Access(self.settings["identity_provider"])
        self._patches = Patches()
        self._patches.on_logout(self.settings["identity_provider"], self.access.logged_out)
        self.handlers.extend(ROUTES)

    async def _start_jupyter_server_extension(self, serverapp: ServerApp) -> None:
        self.door = write_link_file(serverapp, self.private)  # Only now is the port final.
        secrets = [*secrets_in(os.environ), serverapp.identity_provider.token, self.door.secret]
        setup = Setup(self, serverapp, Masker(secrets))
        self._patches.mask_logs(serverapp.log, setup.masker)
        try:
            self._service = Service(self, serverapp, self.door, self.pages, setup, self._patches)
        except (Unusable, OSError) as error:
            self._fault = str(error)
            self.log.error(self._fault)
            return
        self._patches.before_save(serverapp.contents_manager, self._before_save)
        events, schema = self.settings["event_logger"], serverapp.contents_manager.event_schema_id
        events.add_listener(schema_id=schema, listener=self._changed)
        self._patches.callback(events.remove_listener, schema_id=schema, listener=self._changed)

    async def _changed(self, logger: EventLogger, schema_id: str, data: dict[str, str]) -> None:
        if data["action"] == "rename" and self._service:
            old, new = data["source_path"].strip("/"), data["path"].strip("/")
            await self._service.actions.renamed(old, new)

    def _before_save(self, model: dict[str, Any], path: str, **_: Any) -> None:
        if model.get("type") == "notebook" and self._service:
            self._service.records.before_save(path, model.get("content") or {})

    def current_activity(self) -> bool:
        return bool(self._service and self._service.tasks.working())

    async def stop_extension(self) -> None:
        service, self._service = self._service, None
        remove_link_file()
        self.access.close()
        with self._patches:  # They are undone last, so that the log is masked until the end.
            if service:
                await service.close()
