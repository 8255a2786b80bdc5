"""Drives JupyterLab and the card as a user would."""

import json
from contextlib import contextmanager, suppress
from uuid import uuid4

import nbformat
from playwright.sync_api import expect
from support.server import TOKEN, until

RECORD = "application/vnd.xagent.task+json"
SERVER_SETTINGS = "api/chat/settings"
ARGUMENTS = [
    "--expose-app-in-browser",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",  # It starts Node to look for servers.
]
SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
    "@jupyterlab/notebook-extension:tracker": {"scrollPastEnd": False},
}
# This code works until the test calls `release`.
HELD = "import os, time\nprint('holding')\nwhile not os.path.exists('go'): time.sleep(0.02)\n"


def with_record(record):
    output = nbformat.v4.new_output("display_data", {RECORD: record, "text/plain": "A run."})
    return nbformat.v4.new_code_cell("%xagent Hi.", outputs=[output])


class Card:
    def __init__(self, root):
        self.root = root
        self.find = root.locator
        self.status = root.locator(".xa-status")
        self.approvals = root.get_by_role("group", name="Approval")
        self.message = self.box("Message")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def box(self, name):
        return self.root.get_by_role("textbox", name=name, exact=True)

    def step(self, number):
        return self.find(f'.xa-step[data-step="{number}"]')

    def press(self, name, nth=None):
        """An approval that has moved is disabled at its next look, and a click waits for it."""
        self.root.page.evaluate("new Promise((resolve) => setTimeout(resolve, 60))")
        button = self.button(name)
        (button if nth is None else button.nth(nth)).click()

    def say(self, text, key="Enter"):
        self.message.fill(text)
        self.message.press(key)
        expect(self.message).to_have_value("")

    def shows(self, text):
        expect(self.root).to_contain_text(text)

    def becomes(self, status):
        expect(self.status).to_have_text(status)


class Lab:
    def __init__(self, browser, server):
        self.server, self.errors = server, []
        for plugin, settings in SETTINGS.items():
            server.json("PUT", f"lab/api/settings/{plugin}", json={"raw": json.dumps(settings)})
        self.browser = browser
        self.page = browser.new_page(viewport={"width": 1200, "height": 1400})
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.on("pageerror", self._note)
        self.card = self.card_at(0)
        self.load()

    @contextmanager
    def second_page(self):
        """Open the same notebook in another browser."""
        other = Lab(self.browser, self.server)
        try:
            other.path = self.path
            other.open()
            yield other
            assert not other.errors
        finally:
            other.page.close()

    def _note(self, error):
        # JupyterLab has errors of its own. Ours come from the extension, or a widget's blob.
        if "xagent-jupyter" in error.stack or "blob:" in error.stack:
            self.errors.append(error.stack)

    def load(self):
        self.page.goto(f"{self.server.url}lab?token={TOKEN}&reset")
        self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")

    def reload(self):
        self.load()
        self.open()

    def command(self, name, **arguments):
        self.page.evaluate("([n, a]) => void jupyterapp.commands.execute(n, a)", [name, arguments])

    def notebook(self, expression):
        return self.page.evaluate(f"panel.{expression}")

    def create(self, *cells, kernel=True):
        cells = [nbformat.v4.new_code_cell(c) if isinstance(c, str) else c for c in cells]
        metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        self.path = self.server.root / f"{uuid4().hex[:8]}.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), self.path)
        self.open(kernel)

    def open(self, kernel=True):
        self.page.evaluate(
            """async ([path, shouldStart]) => {
                const kernelPreference = { shouldStart, canStart: shouldStart };
                window.panel = await jupyterapp.commands.execute(
                    "docmanager:open", { path, kernelPreference });
                await panel.context.ready;
                panel.context.saveState.connect((_, state) => window.saving = state === "started");
                await panel.revealed;
            }""",
            [self.path.name, kernel],
        )
        # Commands go to the current tab.
        self.page.wait_for_function(
            "jupyterapp.shell.activateById(panel.id), jupyterapp.shell.currentWidget === panel",
            polling=100,
        )

    def run(self, *cells):
        """Run All in a new notebook. The first cell is the magic's, and `cells` follow it."""
        self.create("%load_ext xagent_jupyter", *cells)
        return self.run_all()

    def show(self, task):
        """Show the card of a task from the API, which spares a test the start of a kernel."""
        self.create(with_record({"format": 1, "view": task.view()}), kernel=False)
        return self.card

    def run_all(self):
        until(lambda: self.notebook("sessionContext.session?.kernel?.status") == "idle")
        self.command("notebook:run-all-cells")
        return self.card

    def restart_and_run_all(self):
        self.command("notebook:restart-run-all")
        self.page.locator(".jp-Dialog .jp-mod-accept").click()

    @contextmanager
    def without_extension(self):
        config = self.server.folder / "home/.jupyter/labconfig/page_config.json"
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(json.dumps({"disabledExtensions": {"xagent-jupyter": True}}))
        try:
            self.reload()
            yield
        finally:
            config.unlink()
            self.load()

    def card_at(self, index):
        return Card(self.page.locator(".xa-card").nth(index))

    def output(self, cell):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(cell).locator(".jp-OutputArea")

    def sources(self):
        return self.notebook("model.sharedModel.cells.map((cell) => cell.source)")

    def type_in(self, cell, text):
        self.page.locator(".jp-Notebook .jp-Cell .cm-content").nth(cell).click()
        self.page.keyboard.press("ControlOrMeta+End")
        self.page.keyboard.type(text)

    def release(self):
        (self.server.root / "go").touch()

    def file(self):
        def whole():
            with suppress(ValueError):  # It is being written.
                return nbformat.read(self.path, 4)

        return until(whole, 30)

    def saved(self, state=None):
        """Wait until the file has the card's output, in this state if one is given."""

        def found():
            outputs = [o.get("data", {}) for c in self.file().cells for o in c.get("outputs", [])]
            cards = [data for data in outputs if RECORD in data]
            there = cards and state in (None, cards[0][RECORD]["view"]["head"]["state"])
            return there and cards[0]

        return until(found, 30)

    def close(self):
        # Closing a notebook in the middle of a save brings up an error dialog.
        self.page.wait_for_function("!window.saving && (window.panel?.dispose(), true)")
        expect(self.page.locator(".jp-Notebook")).to_have_count(0)

    def unconnected(self):
        until(lambda: not any(k["connections"] for k in self.server.json("GET", "api/kernels")))

    def tidy(self):
        """Leave nothing for the next test, and fail this one if our code has thrown."""
        errors = self.errors[:]
        self.server.tidy()
        self.close()
        self.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        (self.server.root / "go").unlink(missing_ok=True)
        self.errors.clear()
        assert not errors
