"""These fail when a library moves something that `server/patches.py` relies on."""

import asyncio
import inspect
import json
import subprocess
import sys
from types import SimpleNamespace

from jupyter_server.auth.identity import IdentityProvider
from jupyter_server.gateway.connections import GatewayWebSocketConnection
from jupyter_server.serverapp import ServerApp
from support.gateway import Gateway
from support.server import Server

from xagent_jupyter.server.patches import Patches

# It notes all that we patch: before the extension is loaded, once it has started, and after it.
NOTING = """
import json, logging
from pathlib import Path
from xagent_jupyter.server.app import XAgent

notes = []

def note(server):
    manager = server.kernel_manager
    methods = "interrupt_kernel", "restart_kernel", "shutdown_kernel", "cull_kernel_if_idle"
    patched = {name: getattr(manager, name) for name in methods} | {
        "logout": server.identity_provider.clear_login_cookie,
        "save hooks": server.contents_manager._pre_save_hooks,
        "log filters": [handler.filters for handler in server.log.handlers],
        "log parents": [logging.getLogger(name).parent for name in ("xagent_jupyter", "asyncio")],
        "listeners": server.event_logger._modified_listeners[
            server.contents_manager.event_schema_id
        ],
        "connection": server.web_app.settings["kernel_websocket_connection_class"],
    }
    notes.append({name: repr(value) for name, value in patched.items()})
    Path("notes.json").write_text(json.dumps(notes))

load, stop = XAgent.initialize_handlers, XAgent.stop_extension

def noted_load(self):
    note(self.serverapp)
    load(self)

async def noted_stop(self):
    note(self.serverapp)
    await stop(self)
    note(self.serverapp)

XAgent.initialize_handlers, XAgent.stop_extension = noted_load, noted_stop
"""


def test_every_patch_takes_hold_and_is_undone_when_the_extension_stops(tmp_path):
    (config := tmp_path / "noting.py").write_text(NOTING)
    with Gateway(tmp_path / "far", tmp_path / "near") as gateway:
        gateway.wait()
        server = Server(tmp_path / "near", arguments=[*gateway.arguments, f"--config={config}"])
        server.stop()
    before, running, after = json.loads((server.root / "notes.json").read_text())
    assert [name for name in before if running[name] == before[name]] == []
    assert after == before


def test_the_gateways_connection_still_has_the_method_that_we_override():
    parameters = inspect.signature(GatewayWebSocketConnection.handle_incoming_message).parameters
    assert list(parameters) == ["self", "message"]


# Parsers are built with lark. This prints whether anything has imported it.
PARSER = """
import sys
from xagent_jupyter.server.patches import skip_iri_parser
{}
import jupyter_server.serverapp
print("lark" in sys.modules)
"""


def test_jupyter_builds_the_slow_parser_unless_it_is_skipped():
    def builds(first):
        return subprocess.check_output([sys.executable, "-c", PARSER.format(first)], text=True)

    assert [builds("").strip(), builds("skip_iri_parser()").strip()] == ["True", "False"]


def test_the_hook_after_a_start_follows_the_extensions():
    server, heard = ServerApp(), []

    async def start_all_extensions():
        heard.append("extensions")

    started = []
    server.extension_manager = SimpleNamespace(start_all_extensions=start_all_extensions)
    server.io_loop = SimpleNamespace(add_callback=started.append, start=lambda: None)
    with Patches() as patches:
        patches.after_start(server, lambda: heard.append("hook"))
        server.start_ioloop()
    asyncio.run(started[0]())
    assert heard == ["extensions", "hook"]


def test_a_patch_that_another_extension_has_put_on_top_of_ours_stays():
    provider = IdentityProvider()
    with Patches() as patches:
        patches.on_logout(provider, print)
        provider.clear_login_cookie = theirs = object()
    assert provider.clear_login_cookie is theirs


def test_an_error_with_no_message_of_its_own_gives_tornados_reason(server):
    assert server.http.put("api/chat/tasks").json() == {"message": "Method Not Allowed"}
