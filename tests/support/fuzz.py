"""Schemathesis against a real server. `run` starts it, and it loads `fuzz_hooks` in its process."""

import json
import subprocess
import sys
from pathlib import Path

import xagent_jupyter

from .scripted import call, say
from .server import TOKEN, clean_environment

OFFLINE = {"HF_HUB_OFFLINE": "1"}
SPEC = Path(xagent_jupyter.__file__).parent / "server" / "openapi.yaml"
CONFIG = """
generation.database = "none"
checks.missing_required_header.enabled = false  # It wants a 401, and Jupyter answers 403.
checks.negative_data_rejection.expected-statuses = ["400", "403", "404", "405", "409", "413"]

[[operations]]  # It cannot speak to a socket.
include-operation-id = ["followEvents", "followView", "followTasks", "answerForNotebooks"]
enabled = false

[[operations]]  # A schema cannot say what a sound record or a plain file name is.
include-operation-id = ["adoptRecord", "exportCells", "saveSkill", "attachFile"]
checks.positive_data_acceptance.expected-statuses = ["2xx", "400", "404", "409"]
"""


def respond(request):
    """No reply runs code, so no kernel is ever started."""
    first = request.last.endswith("Write it.")
    return call("write_file", path="fuzzed.txt", content="x") if first else say("Done.")


def run(server, model, *arguments):
    """The finished process. `server` must have been started with `OFFLINE`."""
    assert OFFLINE.items() <= server.environment.items()
    model.respond = respond
    tasks = [server.task(prompt) for prompt in ("Hi.", "Write it.", "Delete me.")]
    for task in tasks:
        task.wait("completed", "waiting_for_user")
        for name in "GET.html", "DELETE.html":
            server.json("PUT", f"api/chat/workspace/{task.id}/files/uploads/{name}", content=b"a")
    known = {"tasks": [task.id for task in tasks], "reply": tasks[0].view()["replies"][0]["id"]}
    known["record"] = server.json("GET", f"{tasks[0].path}/record")
    (server.folder / "known.json").write_text(json.dumps(known))
    (server.folder / "schemathesis.toml").write_text(CONFIG)
    environment = clean_environment(server.folder / "home") | {
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "SCHEMATHESIS_HOOKS": "support.fuzz_hooks",
    }
    command = [Path(sys.executable).with_name("st"), "run", SPEC, "--url", server.url]
    command += ["-H", f"Authorization: token {TOKEN}", "--max-redirects=0"]
    command += ["--suppress-health-check=all", *arguments]
    return subprocess.run(
        command, cwd=server.folder, env=environment, capture_output=True, text=True, check=False
    )
