"""Four minutes of Schemathesis against the OpenAPI file, with a new seed each time."""

import sys
import tempfile

from support import fuzz
from support.scripted import ScriptedModel
from support.server import Server


def main(*arguments):
    model = ScriptedModel()
    environment = model.environment | fuzz.OFFLINE
    with tempfile.TemporaryDirectory() as folder, Server(folder, environment) as server:
        done = fuzz.run(server, model, *(arguments or ["--max-time=240"]))
        print(done.stdout, done.stderr)
        assert "Traceback" not in server.log, server.log[server.log.index("Traceback") :][:9000]
        assert done.returncode == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
