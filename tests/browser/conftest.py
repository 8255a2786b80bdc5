import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.server import Server

from .lab import ARGUMENTS, Lab

expect.set_options(timeout=30_000)


# A session scope would leave Playwright's event loop running, and other tests would trip over it.
@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome")
        path = next(filter(None, map(shutil.which, names)), None)
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="package")
def shared_lab(browser, model_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    # This host leads nowhere. It is set so that there is an always-ask tool.
    (folder / "ssh").write_text("ProxyCommand false\n")
    ssh = ["--XAgent.ssh_hosts=nowhere", f"--XAgent.ssh_config={folder / 'ssh'}"]
    arguments = [*ARGUMENTS, *ssh, "--ServerApp.base_url=/user/ana/"]
    with Server(folder, model_server.environment, arguments, app="jupyterlab") as server:
        yield Lab(browser, server)


@pytest.fixture
def lab(shared_lab, model):
    yield shared_lab
    shared_lab.tidy()
