"""The server that a kernel starts for itself when it has none: `python -m` this module.

It prints the path of its link file once it listens, and ends when the kernel does.
"""

import gc
import os
import sys
import threading

from .patches import Patches, skip_iri_parser


def main() -> None:
    gc.disable()  # Collecting would only slow the start, for which a cell waits.
    skip_iri_parser()
    from jupyter_server.serverapp import ServerApp

    from .. import lifeline
    from ..protocol.kernel.link import VARIABLE
    from .app import XAgent

    _, wait_for_kernel = lifeline.hold()

    class PrivateServer(ServerApp):
        def find_server_extensions(self) -> None:
            self.jpserver_extensions = {"xagent_jupyter": True}

        def write_server_info_file(self) -> None:
            """Only its kernel may use this server, so it is not listed."""

        def write_browser_open_files(self) -> None:
            """No browser opens this server."""

    def announce() -> None:
        gc.freeze()
        gc.enable()
        print(os.environ[VARIABLE], flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        threading.Thread(target=end_with_kernel, daemon=True).start()

    def end_with_kernel() -> None:
        wait_for_kernel()
        server.stop()

    # The user's config files still hold for the agent. These override what they say of a server.
    fixed = {
        "ip": "127.0.0.1",
        "port": 0,
        "sock": "",
        "base_url": "/",
        "certfile": "",
        "keyfile": "",
        "root_dir": ".",
        "open_browser": False,
        "allow_root": True,
        "log_level": "ERROR",
        "shutdown_no_activity_timeout": 0,
    }
    XAgent.private = True
    arguments = [f"--ServerApp.{name}={value}" for name, value in fixed.items()]
    server = PrivateServer.instance()
    server.initialize(arguments)
    server.identity_provider.token = os.urandom(24).hex()  # The user's config may turn tokens off.
    Patches().after_start(server, announce)
    server.start()


if __name__ == "__main__":
    main()
