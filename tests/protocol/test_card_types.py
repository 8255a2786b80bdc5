"""The card's TypeScript types are generated from the Python ones, and committed."""

import runpy
from pathlib import Path

SCRIPT = "labextension/scripts/generate_types.py"


def test_the_committed_types_are_what_the_python_types_give_today():
    generator = runpy.run_path(str(Path(__file__).parents[2] / SCRIPT))
    committed = generator["TARGET"].read_text()
    assert committed == generator["typescript"](), f"They are stale. Run `python {SCRIPT}`."
