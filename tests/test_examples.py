"""The manual's examples, as typed. The cells of guide.md and tools.md have their own tests."""

import json
import runpy
import shlex
import shutil
import subprocess
import tomllib
from importlib.metadata import entry_points
from types import SimpleNamespace

import jsonschema
import yaml
from jupyter_server.auth import User
from jupyter_server.serverapp import ServerApp
from jupyterhub.spawner import Spawner
from support import docs
from support.scripted import call, say
from support.server import TOKEN, Server, Task, clean_environment
from traitlets.config import Config

from xagent_jupyter.protocol.secrets import Masker
from xagent_jupyter.server.app import XAgent
from xagent_jupyter.tools.mcp.config import servers_in


def shell(script, folder, environment, status=0):
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=folder,
        env=environment,
        input="",
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def loaded(code):
    exec(code, {"c": (config := Config())})
    return config


def test_every_example_of_a_config_file_sets_real_traits():
    classes = {"XAgent": XAgent, "ServerApp": ServerApp, "Spawner": Spawner}
    for config in map(loaded, docs.configurations()):
        for name, values in list(config.items()):
            assert values.keys() <= classes[name].class_traits(config=True).keys()
            configured = classes[name](config=config)
            assert {trait: getattr(configured, trait) for trait in values} == values


def test_the_example_of_an_authorizer_lets_a_guest_only_watch():
    config = loaded(docs.example("approvals.md", "Who can do what"))
    authorizer = ServerApp(config=config).authorizer_class()

    def rights(name):
        actions = "read", "write", "execute"
        return [a for a in actions if authorizer.is_authorized(None, User(name), a, "xagent")]

    assert (rights("guest"), rights("owner")) == (["read"], ["read", "write", "execute"])


def test_the_example_of_mcp_sets_up_both_servers(monkeypatch):
    monkeypatch.setenv("WAREHOUSE_PASSWORD", "one")
    monkeypatch.setenv("TICKETS_TOKEN", "two")
    config = loaded(docs.example("github-and-mcp.md", "MCP"))
    tickets, warehouse = servers_in(config.XAgent.mcp_servers, Masker([])).values()
    assert warehouse.env == {"DB_PASSWORD": "one"}
    assert (tickets.headers, tickets.strict) == ({"Authorization": "Bearer two"}, True)


def test_jupyterlab_starts_with_an_operators_examples_and_a_setting_on_its_line(model, tmp_path):
    (tmp_path / "one").write_text("the-key-of-user-one\n")
    hub = docs.example("operators.md", "JupyterHub").replace("/etc/jupyterhub/keys", str(tmp_path))
    given = Spawner(config=loaded(hub.replace("https://models.example.org", model.address)))
    spawner = SimpleNamespace(user=SimpleNamespace(name="one"))
    environment = {name: v(spawner) if callable(v) else v for name, v in given.environment.items()}
    locks = docs.example("operators.md", "Locking the policy")
    (tmp_path / "jupyter_server_config.py").write_text(locks)
    environment["JUPYTER_CONFIG_PATH"] = str(tmp_path)
    (line,) = docs.examples("settings.md", "sh")
    jupyter, app, *arguments = shlex.split(line)
    arguments.append("--ServerApp.jpserver_extensions=jupyter_lsp=False")  # It is slow to stop.

    model.script(say("Hello."))
    with Server(tmp_path, environment, arguments, app=jupyter + app) as server:
        server.task().wait("completed")
        settings = server.json("GET", "api/chat/settings")
    assert (model.requests[0]["model"], model.keys) == ("analyst", ["the-key-of-user-one"])
    assert (settings["approval_modes"], settings["low_risk"]) == (["ask"], True)


def test_the_examples_of_the_magic_run_as_cells(model, kernel):
    model.script(say("Nine."), say("Returns."), say("None."))
    line, pointing, handle = docs.examples("magic.md", "python")
    kernel.run(line)
    assert kernel.run(pointing).status == "ok"
    kernel.run(handle)
    assert kernel.value("answer") == "None."


def test_the_examples_of_the_api_start_a_task_and_allow_its_call(model, server):
    def run(script, **variables):
        script = script.replace("8888", str(server.port))
        return json.loads(shell(script, server.root, server.environment | variables))

    model.script(call("run_command", command="expr 221 % 13 + 1"), say("No."))
    start, look, allow = "".join(docs.examples("api.md", "sh")).splitlines()
    task = Task(server, run(start, TOKEN=TOKEN)["task_id"])
    task.wait("waiting_for_user")
    assert [call["id"] for call in run(look, TOKEN=TOKEN, ID=task.id)["approvals"]] == ["c1"]
    run(allow, TOKEN=TOKEN, ID=task.id)
    assert (task.wait("completed")["answer"], task.statuses()) == ("No.", ["done"])


def test_the_example_of_undo_is_an_answer_that_the_route_could_give():
    (answer,) = docs.examples("undo.md", "json")
    api = yaml.safe_load(docs.text("../xagent_jupyter/server/openapi.yaml"))
    (route,) = (path["get"] for name, path in api["paths"].items() if name.endswith("/undo"))
    schema = route["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.validate(json.loads(answer), schema | {"components": api["components"]})


def test_the_example_of_an_entry_point_names_the_examples_tools(tmp_path):
    (declared,) = docs.examples("tools.md", "toml")
    ((group, points),) = tomllib.loads(declared)["project"]["entry-points"].items()
    assert entry_points(group=group)  # The built-in tools are in it.
    (tmp_path / "my_package.py").write_text(docs.example("tools.md", "Tools from a package"))
    module, name = points["paging"].split(":")
    (tool,) = runpy.run_path(str(tmp_path / f"{module}.py"))[name]
    assert (tool.spec.name, tool.access) == ("page_on_call", "always")


def test_the_examples_of_the_command_line_run_list_and_show_a_task(model, tmp_path):
    environment = clean_environment(tmp_path / "home") | model.environment
    (tmp_path / "big.csv").write_text("x" * 99)
    model.script(call("list_files"), say("It is big.csv."))
    run, listing, show = "".join(docs.examples("front-ends.md", "sh")).splitlines()
    assert "It is big.csv." in shell(run, tmp_path, environment)
    (row,) = shell(listing, tmp_path, environment).splitlines()
    assert "big.csv 99" in shell(show, tmp_path, environment | {"ID": row.split()[0]})


def test_the_doctor_prints_what_its_example_shows(tmp_path):
    (session,) = docs.examples("models.md", "console")
    command, shown = session.removeprefix("$ ").split("\n", 1)
    environment = clean_environment(tmp_path) | {"JUPYTER_PREFER_ENV_PATH": "0"}
    del environment["XAGENT_DATA_DIR"]
    page = tmp_path / ".jupyter/labconfig/page_config.json"
    page.parent.mkdir(parents=True)
    page.write_text(json.dumps({"disabledExtensions": {"xagent-jupyter": True}}))
    (settings,) = docs.examples("settings.md", "python")
    (tmp_path / ".jupyter/jupyter_server_config.py").write_text(settings)
    printed = shell(command, tmp_path, environment, status=1)
    assert printed.replace(str(tmp_path), "/home/me") == shown


def test_the_examples_replay_and_export_a_shared_notebook(tmp_path):
    notebooks = docs.DOCS.parent / "notebooks"
    shutil.copy(notebooks / "penguins.csv", tmp_path)
    shutil.copy(notebooks / "sharing.ipynb", tmp_path / "analysis.ipynb")
    script = "".join(docs.examples("guide.md", "sh") + docs.examples("sharing.md", "sh"))
    script += "".join(docs.examples("replay.md", "sh"))
    assert "No differences." in shell(script, tmp_path, clean_environment(tmp_path / "home"))
    assert "counts" in (tmp_path / "analysis-code.ipynb").read_text("utf-8")
    assert "Adelie" in (tmp_path / "analysis.html").read_text("utf-8")
