"""python -m benchmarks [NAME]...: run the named benchmarks, or all of them."""

import os
import platform
import sys
from importlib import import_module

NAMES = ["load", "rounds", "graph", "undo", "card"]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()!r}. They are: {', '.join(NAMES)}.")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in sys.argv[1:] or NAMES:
    benchmark = import_module(f"benchmarks.{name}")
    print(f"\n{name}: {benchmark.__doc__}", flush=True)
    benchmark.main()
