"""python -m benchmarks [NAME]...: run the named benchmarks, or those against the peers."""

import os
import platform
import sys
from importlib import import_module

PEERS = ["rounds", "chunks", "load", "click", "prefix", "disk"]
OTHERS = [
    "sizes",
    "graph",
    "observing",
    "conversation",
    "card",
    "routes",
    "crowd",
    "stored",
    "flood",
    "soak",
    "fuzz",
    "masking",
    "figures",
]

if unknown := set(sys.argv[1:]) - {*PEERS, *OTHERS}:
    sys.exit(f"There is no benchmark {unknown.pop()!r}. They are: {', '.join(PEERS + OTHERS)}.")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in sys.argv[1:] or PEERS:
    benchmark = import_module(f"benchmarks.{name}")
    print(f"\n{name}: {benchmark.__doc__}", flush=True)
    benchmark.main()
