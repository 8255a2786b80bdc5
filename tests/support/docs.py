"""The manual's tables and examples, so that tests can hold the product to them."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def section(page, heading):
    text = (DOCS / page).read_text(encoding="utf-8")
    return text.split(f"## {heading}\n")[1].split("\n## ")[0]


def table(page, heading):
    """The rows of a section's first table, with its header."""
    lines = re.search(r"(^\|.*\n)+", section(page, heading), re.M)[0].splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "---" not in line]


def example(page, heading):
    return re.search(r"```python\n(.*?)```", section(page, heading), re.S)[1]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M)
