"""Secrets that are masked, data that is not, and what masking costs.

python -m benchmarks.masking [FOLDER]... also tries the notebooks and tables in those folders.
"""

import sys
import sysconfig
import time
from pathlib import Path
from secrets import token_urlsafe

from support import secret_forms

from xagent_jupyter.protocol.secrets import Masker, known
from xagent_jupyter.tools import ToolError
from xagent_jupyter.tools.files import readers

from . import unseen_forms

PACKAGES = "pandas", "matplotlib", "IPython", "jupyter_server", "requests", "huggingface_hub"
TABLES = ".csv", ".tsv"
HOSTILE = "a", "key=", "password: ", 'password="', "://a:", "sk-a", "curl ", "connect(a,", "auth=("
SEEDS = 10


def leaks(form, seed):
    """Whether any six characters in a row of any of its secrets are left."""
    text, secrets = secret_forms.filled(form, seed)
    masked = Masker().mask(text)
    return any(s[at : at + 6] in masked for s in secrets for at in range(max(len(s) - 5, 1)))


def forms(label, some):
    missed = [form for form in some.FORMS if any(leaks(form, seed) for seed in range(SEEDS))]
    print(f"  {label}: {len(some.FORMS) - len(missed)} of {len(some.FORMS)} forms are masked")
    for form in missed:
        print(f"    missed: {form!r}")
    changed = [text for text in some.HARMLESS if Masker().mask(text) != text]
    print(f"  {label}: {len(changed)} of {len(some.HARMLESS)} look-alikes are changed")
    for text in changed:
        print(f"    changed: {Masker().mask(text)!r}")


def text_of(path):
    if path.suffix != ".ipynb":
        return path.read_text("utf-8", errors="replace")
    try:
        return readers.read(path, 1, 10**9, str)[0].text
    except ToolError:
        return ""


def ordinary(label, paths):
    """One masker reads them all, so that a value which it has wrongly learnt does its damage."""
    masker, lines, size, seconds, changed = Masker(), 0, 0, 0, []
    for path in paths:
        text, start = text_of(path), time.process_time()
        masked = masker.mask(text)
        seconds += time.process_time() - start
        lines, size = lines + text.count("\n"), size + len(text)
        if masked != text:
            kept = set(masked.split("\n"))
            changed += [(path.name, line) for line in text.split("\n") if line not in kept]
    if paths:
        print(
            f"  {label}: {len(changed)} of {lines:,} lines are changed, in {len(paths):,} files,"
            f" at {seconds / size * 1e9:.0f} ns a character"
        )
    for name, line in changed:
        print(f"    {name}: {line.strip()[:100]}")


def cost(masker, text):
    start = time.process_time()
    masker.mask(text)
    return f"{(time.process_time() - start) / len(text) * 1e9:,.0f}"


def growth():
    full = Masker(token_urlsafe(20) for _ in range(known.MOST))
    prose = Path(sysconfig.get_path("stdlib"), "argparse.py").read_text("utf-8")
    print(f"  ns a character at 0.1 MB and at 1 MB, with {known.MOST:,} known values:")
    for label, unit in ("source code", prose), *((repr(unit), unit) for unit in HOSTILE):
        texts = ((unit * (size // len(unit) + 1))[:size] for size in (10**5, 10**6))
        print(f"    {label}: {', '.join(cost(full, text) for text in texts)}", flush=True)


def main(folders=()):
    forms("Tuned on", secret_forms)
    forms("Written afterwards", unseen_forms)
    installed = Path(sysconfig.get_path("purelib"))
    sources = (path for name in PACKAGES for path in sorted((installed / name).rglob("*.py")))
    ordinary("Source files", [path for path in sources if "tests" not in path.parts])
    everything = [p for top in (installed, *folders) for p in sorted(Path(top).rglob("*.*"))]
    ordinary("Notebooks", [p for p in everything if p.suffix == ".ipynb" and p.is_file()])
    ordinary("Tables", [p for p in everything if p.suffix in TABLES and p.is_file()])
    growth()


if __name__ == "__main__":
    main(sys.argv[1:])
