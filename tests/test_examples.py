"""The manual's examples, as typed. Those of tools.md are run where tools are tested."""

import json
import shutil
import subprocess

import pytest
from support import docs
from support.scripted import python, say
from support.server import TOKEN, Task, clean_environment
from traitlets.config import Config

from xagent_jupyter.server.app import XAgent

SETTINGS = [
    code
    for page in sorted(docs.DOCS.glob("*.md"))
    for code in docs.examples(page, "python")
    if "c.XAgent." in code
]


def shell(script, folder, environment):
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("code", SETTINGS, ids=range(len(SETTINGS)))
def test_an_example_of_settings_sets_real_traits(code):
    exec(code, {"c": (config := Config())})
    app = XAgent(config=config)
    assert {name: getattr(app, name) for name in config.XAgent} == config.XAgent


def test_the_examples_of_the_magic_run_as_cells(model, fresh_kernel):
    model.script(python("by_region = 7"), say("North."), say("Nine."), say("None."))
    load, cell, line, handle = docs.examples("magic.md", "python")
    fresh_kernel.run(load)
    asking, task = fresh_kernel.agent(cell)
    task.decide()
    assert asking.wait().status == "ok"
    fresh_kernel.run(line)
    fresh_kernel.run(handle)
    assert fresh_kernel.value("[by_region, answer]") == [7, "None."]


def test_the_example_of_the_api_starts_a_task(model, server):
    model.script(say("No."))
    script = docs.examples("api.md", "sh")[0].replace("8888", str(server.port))
    started = json.loads(shell(script, server.root, server.environment | {"TOKEN": TOKEN}))
    assert Task(server, started["task_id"]).wait("completed")["answer"] == "No."


def test_the_examples_of_sharing_replay_and_export_a_notebook(tmp_path):
    notebooks = docs.DOCS.parent / "notebooks"
    shutil.copy(notebooks / "penguins.csv", tmp_path)
    shutil.copy(notebooks / "sharing.ipynb", tmp_path / "analysis.ipynb")
    script = "".join(docs.examples("sharing.md", "sh"))
    shell(script, tmp_path, clean_environment(tmp_path / "home"))
    assert "counts" in (tmp_path / "analysis-code.ipynb").read_text("utf-8")
    assert "Adelie" in (tmp_path / "analysis.html").read_text("utf-8")
