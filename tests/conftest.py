import os

import pytest
from support.forked import ForkedServer
from support.scripted import ScriptedModel
from support.server import Server

# `-m "not slow"` leaves out the tests under these paths.
SLOW = (
    "tests/browser/",
    "tests/engine/test_faults.py",
    "tests/kernel/test_endings.py",
    "tests/kernel/test_gateway.py",
    "tests/kernel/test_hub.py",
    "tests/kernel/test_no_server.py",
    "tests/models/test_local_runtime.py",
    "tests/server/test_limits.py",
    "tests/sharing/test_effects.py",
    "tests/sharing/test_notebook_context.py",
    "tests/sharing/test_replay",
    "tests/test_examples.py",
    "tests/tools/test_mcp.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def model_server():
    server = ScriptedModel()
    yield server
    server.shutdown()


@pytest.fixture
def model(model_server):
    yield model_server
    faults = model_server.faults
    model_server.reset()
    assert not faults


@pytest.fixture(scope="session")
def shared_server(model_server, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), model_server.environment) as server:
        yield server


@pytest.fixture
def server(shared_server, model):
    """The server that tests share. A test that needs other settings uses `start_server`."""
    seen = len(shared_server.log)
    yield shared_server
    shared_server.tidy()
    assert "xagent_jupyter/" not in shared_server.log[seen:], shared_server.log[seen:]


@pytest.fixture
def start_server(model, tmp_path):
    servers = []

    def start(*arguments, environment=None, **how):
        folder = tmp_path / f"server{len(servers)}"
        variables = model.environment | (environment or {})
        variables = {name: value for name, value in variables.items() if value is not None}
        forks = os.name == "posix" and not how and "PYTHONPATH" not in variables
        kind = ForkedServer if forks else Server
        servers.append(kind(folder, variables, arguments, **how))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def shared_kernel(shared_server):
    return shared_server.kernel()


@pytest.fixture
def kernel(server, shared_kernel):
    """A kernel with the magic loaded and no variables. Use `fresh_kernel` to change more."""
    shared_kernel.run("%reset -f\n%load_ext xagent_jupyter")
    return shared_kernel


@pytest.fixture
def fresh_kernel(server):
    kernel = server.kernel()
    kernel.run("%load_ext xagent_jupyter")
    yield kernel
    server.tidy()
    kernel.close()
