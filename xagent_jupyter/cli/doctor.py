"""Checks the installation as a server that was started from this shell would find it."""

import asyncio
import logging
import os
import shlex
import sys
from collections.abc import AsyncIterator, Iterator
from importlib.util import find_spec
from logging.handlers import BufferingHandler
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryFile
from typing import Any, Literal

from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel
from jupyter_client.manager import AsyncKernelManager
from jupyter_core import paths
from jupyter_server.extension.config import ExtensionConfigManager
from jupyter_server.serverapp import ServerApp
from jupyter_server.services.config.manager import ConfigManager
from psutil import pid_exists
from traitlets import TraitError
from traitlets.config import Config

from ..kernel.handle.console import visible
from ..models.catalog import Catalog, embedded_is_installed
from ..protocol.errors import Refusal
from ..protocol.secrets import Masker, secrets_in
from ..server.app import XAgent
from ..store.preferences import Preferences
from ..tools import Setup
from ..tools.mcp.config import servers_in
from .stored import configuration, open_log

KERNEL_SECONDS = 60
# The card needs these labextensions. Each is listed with the package that brings it.
LABEXTENSIONS = {
    "xagent-jupyter": "xagent-jupyter",
    "anywidget": "anywidget",
    "@jupyter-widgets/jupyterlab-manager": "jupyterlab-widgets",
}
PIP = f"{shlex.quote(sys.executable)} -m pip install"

Finding = tuple[Literal["ok", "note", "FAULT"], str, str]  # The texts are a fact and its fix.


class Report:
    def __init__(self) -> None:
        self.masker = Masker(secrets_in(os.environ))
        self.faults = 0

    def add(self, subject: str, finding: Finding) -> None:
        verdict, words, fix = finding
        self.faults += verdict == "FAULT"
        lines = f"{verdict:6}{subject}: {words}" + (f"\n      Fix: {fix}" if fix else "")
        print(visible(self.masker.mask(lines)), flush=True)


def main(model: str | None, kernel: str | None) -> int:
    report = Report()
    asyncio.run(_examine(report, model, kernel))
    print(f"{report.faults or 'No'} fault{'s' * (report.faults != 1)}.")
    return int(report.faults > 0)


async def _examine(report: Report, model: str | None, kernel: str | None) -> None:
    config = configuration()
    for name in sorted(config.XAgent.keys() - XAgent.class_trait_names()):
        report.add("Settings", ("FAULT", f"XAgent has no {name!r}.", "Check its spelling."))
        del config.XAgent[name]
    try:
        settings = XAgent(config=config)
    except TraitError as error:
        report.add("Settings", ("FAULT", str(error), "Correct it in Jupyter's config file."))
        settings = XAgent()
    for finding in _server_extension(config):
        report.add("Server extension", finding)
    for finding in _labextensions():
        report.add("JupyterLab", finding)
    folder, chosen = _data_folder(settings.data_dir)
    report.add("Data folder", folder)
    report.add("Kernel", await _kernel(config, kernel))
    report.add("Model", await _model(model or settings.model or chosen))
    async for finding in _mcp_servers(Setup(settings, ServerApp(), report.masker)):
        report.add("MCP", finding)


def _server_extension(config: Config) -> Iterator[Finding]:
    manager = ExtensionConfigManager(read_config_path=paths.jupyter_config_path())
    given = config.ServerApp.get("jpserver_extensions")
    enabled = manager.get_jpserver_extensions() | (given if isinstance(given, dict) else {})
    if not enabled.get("xagent_jupyter"):
        yield "FAULT", "It is not enabled.", "jupyter server extension enable --user xagent_jupyter"
        return
    yield "ok", "It is enabled.", ""
    for file in sorted(Path(paths.jupyter_runtime_dir()).glob("jpserver-*.json")):
        pid = file.stem.removeprefix("jpserver-")
        without = not file.with_stem(f"xagent-{pid}").exists()
        if without and pid.isdigit() and pid_exists(int(pid)):
            yield "note", f"The server with process id {pid} runs without it.", "Restart it."


def _labextensions() -> Iterator[Finding]:
    if not find_spec("jupyterlab"):
        yield "note", "It is not installed here. Other front ends work.", f"{PIP} jupyterlab"
        return
    page = ConfigManager(config_dir_name="labconfig").get("page_config")
    disabled, folders = page.get("disabledExtensions", {}), paths.jupyter_path("labextensions")
    faults: list[Finding] = []
    for name, package in LABEXTENSIONS.items():
        if not any(Path(folder, name, "package.json").exists() for folder in folders):
            fix = f"{PIP} --force-reinstall --no-deps {package}"
            faults.append(("FAULT", f"The extension {name} is not installed.", fix))
        elif name in disabled and (isinstance(disabled, list) or disabled[name]):
            fix = f"jupyter labextension enable {name}"
            faults.append(("FAULT", f"The extension {name} is disabled.", fix))
    yield from faults or [("ok", "The card's extensions are installed and enabled.", "")]


def _data_folder(setting: str) -> tuple[Finding, str | None]:
    """Check the folder, and also return the model that was chosen on a card."""
    folder = Path(setting).expanduser()
    try:
        TemporaryFile(dir=next(f for f in (folder, *folder.parents) if f.exists())).close()
        open_log()
        return ("ok", str(folder), ""), Preferences(folder / "preferences.json").read().model
    except (OSError, Refusal) as error:
        words = f"{folder}: {error.strerror}." if isinstance(error, OSError) else str(error)
        return ("FAULT", words, "Mend it, or set XAGENT_DATA_DIR to another folder."), None


async def _kernel(config: Config, name: str | None) -> Finding:
    if config.GatewayClient.get("url") or os.environ.get("JUPYTER_GATEWAY_URL"):
        return "note", "Kernels are on a gateway. They need xagent-jupyter installed there.", ""
    sections = config.MappingKernelManager, config.MultiKernelManager
    name = name or next(filter(None, (s.get("default_kernel_name") for s in sections)), "python3")
    specs = KernelSpecManager(config=config)
    again = f"In its environment: python -m ipykernel install --user --name {name}"
    try:
        specs.get_kernel_spec(name)
    except NoSuchKernel:
        others = ", ".join(specs.find_kernel_specs())
        return "FAULT", f"There is none named {name!r}. There are: {others}.", again
    manager = AsyncKernelManager(kernel_name=name, kernel_spec_manager=specs)
    try:
        reply = await _load_magic(manager)
    except (OSError, RuntimeError) as error:
        return "FAULT", f"{name} does not start: {error}", again
    if reply["status"] == "ok":
        return "ok", f"{name} loads the magic.", ""
    words = f"{name} cannot load the magic: {reply.get('evalue')}"
    return "FAULT", words, "In a notebook with that kernel: %pip install xagent-jupyter"


async def _load_magic(manager: AsyncKernelManager) -> Any:
    # It starts at home, since a clone of this package in the working folder would be found.
    await manager.start_kernel(cwd=Path.home(), stdout=DEVNULL, stderr=DEVNULL)
    client = manager.client()
    try:
        client.start_channels()
        await client.wait_for_ready(KERNEL_SECONDS)
        # The magic loads the rest on first use.
        code = "%load_ext xagent_jupyter\nimport xagent_jupyter.kernel.handle.widget"
        answer = await client.execute_interactive(
            code, store_history=False, timeout=KERNEL_SECONDS, output_hook=lambda _: None
        )
        return answer["content"]
    finally:
        client.stop_channels()
        await manager.shutdown_kernel(now=True)


async def _model(name: str | None) -> Finding:
    catalog = Catalog()
    try:
        if name:
            works, words = await catalog.try_out(name)
            return "ok" if works else "FAULT", words, ""
        offers = [choice.value for choice in catalog.choices({})]
        usable = offers if embedded_is_installed() else offers[1:]
        if usable:
            return "note", f"None is chosen yet. The card will offer {', '.join(usable)}.", ""
        fix = f"Set a provider's key and XAGENT_MODEL, or: {PIP} 'xagent-jupyter[local]'"
        return "FAULT", "None is set, no key was found, and the embedded one is not installed.", fix
    finally:
        await catalog.close()


async def _mcp_servers(setup: Setup) -> AsyncIterator[Finding]:
    if not setup.settings.mcp_servers:
        return
    if not find_spec("mcp"):
        yield "FAULT", "Its SDK is not installed.", f"{PIP} 'xagent-jupyter[mcp]'"
        return
    from ..tools.mcp.connection import Connection

    # A fault is reported in the words that the server's log would have.
    heard = BufferingHandler(sys.maxsize)
    logging.getLogger("xagent_jupyter.tools.mcp").addHandler(heard)
    servers = servers_in(setup.settings.mcp_servers, setup.masker)
    connections = [Connection(name, server, setup) for name, server in servers.items()]
    try:
        for connection in connections:
            connection.tend()
        for connection in connections:
            await connection.tried.wait()
            if count := len(connection.tools):
                yield "ok", f"{connection.name} offers {count} tool{'s' * (count != 1)}.", ""
            elif not any(connection.name in (record.args or ()) for record in heard.buffer):
                yield "note", f"{connection.name} answers, but offers no tools.", ""
    finally:
        await asyncio.gather(*(connection.close() for connection in connections))
    for record in heard.buffer:
        fix = "Check its entry in XAgent.mcp_servers, and that its command or URL works from here."
        yield "FAULT", record.getMessage(), fix
