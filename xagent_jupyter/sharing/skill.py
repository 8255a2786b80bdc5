"""Turns a saved run into the text of a `SKILL.md`."""

import re
from typing import Any

import yaml

from ..protocol.errors import Refusal
from ..protocol.record import script
from . import export

_ADVICE = (
    "This is how the request below was once answered in a notebook. Use the same method. Adapt the "
    "names of variables, columns and files to the data at hand, and compute every figure anew."
)


def text(data: dict[str, Any], name: str, description: str) -> str:
    """The answers are left out, because their figures are of the old data."""
    recorded = script.read(data)
    runs = [run for run, _ in recorded.runs if not run.undone]
    if not any(run.outcome == "completed" for run in runs):
        raise Refusal("The cell has no completed run to make a skill of.")
    fields = {"name": name, "description": " ".join(description.split())}
    head = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=2**16)
    blocks = [f"---\n{head}---", f"# {name}", _ADVICE, "## The request"]
    blocks += (_quoted(run.prompt) for run in runs if not run.resumed)
    if code := export.code(data):
        blocks += ["## The code that worked", *map(_fenced, code)]
    return "\n\n".join(blocks) + "\n"


def _quoted(prompt: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in prompt.strip().splitlines())


def _fenced(code: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
    return f"{fence}python\n{code}\n{fence}"
