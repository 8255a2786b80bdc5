"""Sets this checkout up in .venv, on a machine that has only Python, and then runs it.

python dev.py lab     open the quickstart in JupyterLab; further arguments go to JupyterLab
python dev.py test    run the linters, the type checkers and every test
python dev.py bench   measure against the peers, or run the benchmarks that are named
python dev.py versions PYTHON...   run the kernel's tests on these, with ipykernel 6 and 7
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: str, cwd: Path = ROOT) -> None:
    print("$", program, *arguments, flush=True)
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    command = [shutil.which(program, path=BIN) or program, *arguments]
    with subprocess.Popen(command, cwd=cwd, env=environment) as process:
        while process.returncode is None:
            try:
                process.wait()
            except KeyboardInterrupt:
                continue  # The program was interrupted too, and Jupyter asks before it stops.
    if process.returncode:
        sys.exit(process.returncode)


def install(extras: str) -> None:
    """Install, unless nothing that an install reads has changed since the last one."""
    sources = [ROOT / "pyproject.toml", *ROOT.glob("labextension/*.json")]
    sources += (path for path in ROOT.glob("labextension/s*/**/*") if path.is_file())
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()
    stamp = VENV / f"installed-{extras}"
    if stamp.exists() and stamp.read_text() == digest:
        return
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True)
    run("python", "-m", "pip", "install", "--editable", f".[{extras}]")
    stamp.write_text(digest)


def lab(*arguments: str) -> None:
    install("local,quickstart")
    root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    # A subfolder is the server's root, so that the agent's file tools stay out of the source.
    run("jupyter", "lab", *root, *arguments, "quickstart.ipynb", cwd=ROOT / "notebooks")


def test(*arguments: str) -> None:
    install("test")
    if not shutil.which("chromium"):
        run("playwright", "install", "chromium")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")
    run("npm", "ci", cwd=ROOT / "labextension")
    for script in "lint", "typecheck", "test":
        run("npm", "run", script, cwd=ROOT / "labextension")
    # The tests keep their order, so that each worker's browser tests share one JupyterLab.
    run("pytest", "--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder", *arguments)


def bench(*names: str) -> None:
    install("benchmarks")
    run("python", "-m", "benchmarks", *names)


def versions(*arguments: str) -> None:
    install("test")
    run("python", "tests/versions.py", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (This script must run on an older Python.)
        sys.exit("xagent_jupyter needs Python 3.11 or newer.")
    commands = {"lab": lab, "test": test, "bench": bench, "versions": versions}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
