"""The guide's cells, as typed, with the clicks that it describes."""

import json

import pytest
from support import docs, providers
from support.scripted import Gate, ScriptedModel, python, say

LOAD, ASK, AUTO_APPROVE, BACKGROUND, NAMED_MODEL = docs.examples("guide.md", "python")
NOTEBOOKS = docs.DOCS.parent / "notebooks"


@pytest.fixture
def penguins(kernel):
    kernel.run(LOAD)
    kernel.run(f"import pandas as pd; df = pd.read_csv({str(NOTEBOOKS / 'penguins.csv')!r})")
    return kernel


@pytest.fixture
def anthropic():
    provider = ScriptedModel(providers.Anthropic)
    yield provider
    provider.shutdown()


def test_the_request_in_the_pictures_is_the_quickstarts():
    cells = json.loads((NOTEBOOKS / "quickstart.ipynb").read_text("utf-8"))["cells"]
    assert ASK.strip() in ["".join(cell["source"]) for cell in cells]


def test_a_request_waits_for_approval_and_leaves_its_variable(model, penguins):
    model.script(python("mass = df.groupby('species').body_mass_g.mean()"), say("Gentoo."))
    cell, task = penguins.agent(ASK)
    task.decide()
    assert cell.wait().status == "ok"
    assert penguins.value("mass.idxmax()") == "Gentoo"


def test_auto_approve_drops_the_rows_unasked_and_undo_puts_them_back(model, server, penguins):
    model.script(python("df.dropna(inplace=True)"), say("Dropped."))
    cell, task = penguins.agent(AUTO_APPROVE)
    assert cell.wait().status == "ok"
    assert penguins.value("len(df)") == 333
    server.json("POST", f"{task.path}/undo", json={})
    assert penguins.value("len(df)") == 344


def test_a_background_task_leaves_the_kernel_free_and_can_be_steered(model, penguins):
    gate = Gate()
    model.script(python("df.groupby('sex').body_mass_g.mean()", gate), say("Males."))
    _, task = penguins.agent(BACKGROUND)
    gate.wait()
    assert penguins.value("len(df)") == 344
    task.say("Use kilograms", "steer")
    gate.open()
    task.decide()
    assert task.wait("completed")["turn"] == 1
    assert "Use kilograms" in model.requests[1].text


def test_a_cell_can_name_its_model_and_budget(anthropic, start_server):
    anthropic.script(say("The bill's length."))
    variables = {
        "ANTHROPIC_BASE_URL": anthropic.address,
        "ANTHROPIC_API_KEY": "sk-0123456789abcdef",
    }
    kernel = start_server(environment=variables).kernel()
    kernel.run(LOAD)
    _, task = kernel.agent(NAMED_MODEL)
    assert task.wait("completed")["answer"] == "The bill's length."
    assert anthropic.requests[0]["model"] == "claude-sonnet-5-6"
