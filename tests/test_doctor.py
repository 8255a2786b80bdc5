"""`jupyter xagent doctor`, as typed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.network import Watch
from support.scripted import KEY, NAME, fail, say
from support.server import clean_environment

MCP = str(Path(__file__).parent / "support" / "mcp_server.py")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def doctor(home, environment, *arguments):
    done = subprocess.run(
        ["jupyter", "xagent", "doctor", *arguments],
        env=clean_environment(home) | {"JUPYTER_PREFER_ENV_PATH": "0"} | environment,
        cwd=home,
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    return done.returncode, done.stdout


def test_a_sound_installation_has_no_faults_and_only_the_model_is_spoken_to(model, home, tmp_path):
    servers = {"own": {"command": sys.executable, "args": [MCP, str(tmp_path)]}}
    write(home / ".jupyter/jupyter_server_config.json", {"XAgent": {"mcp_servers": servers}})
    watch = Watch(tmp_path)
    model.script(say("OK."))
    code, report = doctor(home, model.environment | watch.environment)
    subjects = "Server extension", "JupyterLab", "Data folder", "Kernel", "Model", "MCP"
    assert [line.partition(":")[0] for line in report.splitlines()] == [
        *(f"ok    {subject}" for subject in subjects),
        "No faults.",
    ]
    assert (code, f"{NAME} answered." in report) == (0, True)
    assert watch.addresses() == {f"127.0.0.1:{model.server_port}"}


def test_every_fault_is_reported_with_its_fix(model, home):
    servers = {"gone": {"command": "no-such-program"}, "unsaid": {}}
    settings = {"mcp_servers": servers, "modle": "x", "data_dir": str(home / "file" / "data")}
    off = {"jpserver_extensions": {"xagent_jupyter": False}}
    write(home / ".jupyter/jupyter_server_config.json", {"XAgent": settings, "ServerApp": off})
    disabled = {"disabledExtensions": {"xagent-jupyter": True}}
    write(home / ".jupyter/labconfig/page_config.json", disabled)
    write(home / "file", "")
    lacking = "import sys, runpy; sys.modules['xagent_jupyter'] = None;"
    lacking += "runpy.run_module('ipykernel_launcher', run_name='__main__')"
    argv = [sys.executable, "-c", lacking, "-f", "{connection_file}"]
    write(home / "data/kernels/bare/kernel.json", {"argv": argv, "display_name": "Bare"})
    model.script(fail(401, f"Incorrect key {KEY}"))

    environment = model.environment | {"JUPYTER_PATH": str(home / "data")}
    code, report = doctor(home, environment, "--kernel", "bare")
    fixes = [
        "XAgent has no 'modle'.",
        "Fix: jupyter server extension enable",
        "Fix: jupyter labextension enable xagent-jupyter",
        "set XAGENT_DATA_DIR",
        "%pip install xagent-jupyter",
        "Check OPENAI_API_KEY. HTTP 401: Incorrect key [masked secret].",
        "unsaid is set up wrongly: It needs either a command or a url",
        "gone is not available: [Errno 2]",
    ]
    assert [fix for fix in fixes if fix not in report] == [], report
    assert (code, report.splitlines()[-1]) == (1, "8 faults.")
