"""A replay leaves the first release's outputs in a notebook as they are."""

from contextlib import closing

import pytest
from support.notebook import Notebook
from support.server import Server

from .snapshot import DATA, unpack


@pytest.mark.parametrize("has_log", [True, False], ids=["here", "elsewhere"])
def test_a_replayed_notebook_is_saved_byte_for_byte(model, tmp_path, has_log):
    unpack(folder := tmp_path / "server")
    if not has_log:
        (folder / DATA).rename(folder / "theirs")
    with (
        Server(folder, model.environment) as server,
        closing(Notebook(server, "saved/analysis.ipynb")) as notebook,
    ):
        server.json("PATCH", "api/chat/settings", json={"approval_mode": "bypass"})
        notebook.path.with_name("report.md").write_text("The total is unknown.\n")
        before, cells = notebook.path.read_text(), {}
        notebook.restart()
        for number, saved in list(enumerate(notebook.read().cells))[1:]:
            notebook.save(cells | {number: None})
            cells[number], task = notebook.kernel.agent(saved.source, cell_id=saved.id)
            if task.until(lambda detail: detail["outcome"] or detail["approvals"])["approvals"]:
                task.decide()
            assert all(run["replayed"] for run in cells[number].wait().record["runs"])
            notebook.save(cells)
        assert (notebook.path.read_text(), model.requests) == (before, [])
