"""Reads a notebook that was named on the command line."""

import re
from pathlib import Path
from typing import Any

import nbformat

from ..protocol.errors import Refusal
from ..protocol.record.mime import RECORD

MAGIC = re.compile(r"^([ \t]*)%%?xagent\b(?!\?)(.*)$", re.M)


def read(path: Path) -> Any:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        return nbformat.reads(text, as_version=4)
    except Exception as error:  # nbformat raises errors of many kinds.
        reason = str(error).partition("\n")[0][:200]
        raise Refusal(f"{path} is not a notebook: {reason}") from error


def bundles(cell: Any) -> list[dict[str, Any]]:
    outputs = cell.get("outputs", [])
    return [output["data"] for output in outputs if RECORD in output.get("data", {})]
