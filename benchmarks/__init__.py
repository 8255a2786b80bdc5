"""Benchmarks. They use the tests' scripted model and real server."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
