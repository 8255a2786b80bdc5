"""The manual's tables and examples, so that tests can hold the product to them.

`test_docs.py` reads the calls of `example` and `examples`, to see that each example has a test. So
give them literal arguments.
"""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [DOCS.parent / "README.md", DOCS.parent / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
_FENCE = re.compile(r"^ *```(.*?)\n(.*?)^ *```$", re.S | re.M)


def text(page):
    return (DOCS / page).read_text(encoding="utf-8")


def prose(page):
    return _FENCE.sub("", text(page))


def section(page, heading):
    return text(page).split(f"## {heading}\n")[1].split("\n## ")[0]


def table(page, heading):
    """The rows of a section's first table, with its header."""
    lines = re.search(r"(^\|.*\n)+", section(page, heading), re.M)[0].splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "---" not in line]


def blocks(page):
    """The language and the text of each block of code."""
    return _FENCE.findall(text(page))


def example(page, heading):
    """A section's first block of Python."""
    return next(code for kind, code in _FENCE.findall(section(page, heading)) if kind == "python")


def examples(page, language):
    """Run or unpack them all, so that a new one is not passed over."""
    return [code for kind, code in blocks(page) if kind == language]


def configurations():
    """Every example of a Jupyter config file."""
    python = (code for page in PAGES for code in examples(page, "python"))
    return [code for code in python if re.search(r"^c\.[A-Z]", code, re.M)]
