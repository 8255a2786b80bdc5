from uuid import uuid4

import pytest
from support.forked import ForkedServer
from support.notebook import ASK, Notebook
from support.scripted import say


@pytest.fixture(scope="module")
def elsewhere_server(tmp_path_factory):
    """A colleague's: an empty data folder, and no model."""
    with ForkedServer(tmp_path_factory.mktemp("elsewhere")) as server:
        yield server


@pytest.fixture
def elsewhere(elsewhere_server):
    yield elsewhere_server
    elsewhere_server.tidy()
    elsewhere_server.json("PATCH", "api/chat/settings", json={"approval_mode": None})
    for session in elsewhere_server.json("GET", "api/sessions"):
        elsewhere_server.json("DELETE", f"api/sessions/{session['id']}")


@pytest.fixture
def record(model, server):
    """Records a notebook's first agent cell. Afterwards the model has seen no request."""
    made = []

    def record(*replies, sources=(ASK,), answer="It is 7."):
        model.script(*replies, say(answer))
        made.append(Notebook.create(server, uuid4().hex[:8], *sources).restart())
        cell, record.task = made[-1].run()
        assert cell.status == "ok", cell.error
        model.requests.clear()
        return made[-1]

    yield record
    server.tidy()
    for notebook in made:
        notebook.close()
