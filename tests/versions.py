"""Runs the kernel-side tests on ipykernel 6 and 7, under each Python that is named.

python tests/versions.py python3.11 python3.14 [-- ARGUMENTS FOR PYTEST]

Each Python gets an environment under .venv/versions, with a wheel of this checkout. First, mypy
checks the source against what Windows has.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
TOOLS = (
    "configurable-http-proxy jupyter-console jupyter-kernel-gateway jupyterhub nbval papermill "
    "hypothesis pexpect pyarrow pytest pytest-timeout"
)
REPORT = (
    "import platform, ipykernel, IPython; print(f'Python {platform.python_version()}, '"
    "f'ipykernel {ipykernel.__version__}, IPython {IPython.__version__}')"
)


def output(*command):
    return subprocess.check_output(command, text=True).strip()


def passes(*command):
    return subprocess.run(command, cwd=ROOT).returncode == 0


def environment(interpreter, wheel):
    folder = ROOT / ".venv/versions" / output(interpreter, "--version").split()[1]
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        output(interpreter, "-m", "venv", folder)
    install(python, f"{wheel}[quickstart]", *TOOLS.split())
    install(python, "--force-reinstall", "--no-deps", wheel)  # Its version does not change.
    return python


def install(python, *what):
    output(python, "-m", "pip", "install", "--quiet", *what)


def main(arguments):
    split = arguments.index("--") if "--" in arguments else len(arguments)
    interpreters, chosen = arguments[:split], arguments[split + 1 :]
    if not interpreters:
        sys.exit(__doc__)
    results = {"mypy for Windows": passes(sys.executable, "-m", "mypy", "--platform=win32")}
    with TemporaryDirectory() as folder:
        output(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        (wheel,) = Path(folder).iterdir()
        for interpreter in interpreters:
            python = environment(interpreter, wheel)
            for major in 6, 7:
                install(python, "--upgrade", f"ipykernel=={major}.*")
                print(name := output(python, "-c", REPORT), flush=True)
                # -P, so that the wheel is tested and not the checkout.
                results[name] = passes(python, "-Pm", "pytest", "-q", *chosen or ["tests/kernel"])
    for name, passed in results.items():
        print(f"{name}: {'passed' if passed else 'FAILED'}")
    return not all(results.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
