"""What `jupyter xagent export` and `replay` do with a notebook before any record is read."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from xagent_jupyter.cli import export, replay
from xagent_jupyter.protocol.errors import Refusal


def notebook(folder, *sources):
    nbformat.write(new_notebook(cells=[*map(new_code_cell, sources)]), folder / "a.ipynb")
    return folder / "a.ipynb"


def test_an_export_drops_only_our_own_load_ext_and_leaves_valid_code(tmp_path):
    guarded = "try:\n    {}\nexcept ImportError:\n    pass"
    ours, other = "%load_ext xagent_jupyter", "%load_ext xagent_jupyter_extras"
    path = notebook(tmp_path, ours, guarded.format(ours), other, f"{ours}  # Load.\nx = 1")
    export.main(path, None, None, force=False)
    cells = nbformat.read(tmp_path / "a-code.ipynb", 4).cells
    assert [cell.source for cell in cells] == [guarded.format("pass"), other, "# Load.\nx = 1"]


@pytest.mark.parametrize("output", ["gone/b.ipynb", "."])
def test_a_replay_that_could_not_be_written_is_not_run(tmp_path, output):
    with pytest.raises(Refusal, match=r"is a folder, or .* Nothing was run"):
        replay.main(notebook(tmp_path), None, tmp_path / output, False)
