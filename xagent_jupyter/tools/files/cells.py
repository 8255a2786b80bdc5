"""A notebook's cells as the model reads them, and as the inputs of a call."""

import re
from collections.abc import Callable
from typing import Any

from ...disk.fingerprints import short
from ...protocol.observed import Input

_NO_DATA = re.compile(r"^(?:CPU times|Wall time): .*|\b0x[0-9a-fA-F]{6,16}\b", re.M)


def cell_texts(cells: list[dict[str, Any]], mask: Callable[[str], str]) -> list[str]:
    """Each cell as text. It is masked before it is shortened, since a cut could halve a secret."""
    # A secret can be printed above the cell that says what it is, so the sources come first.
    blocks, sources = [], [mask("".join(cell["source"])) for cell in cells]
    for number, (cell, source) in enumerate(zip(cells, sources, strict=True), 1):
        blocks.append(f"## Cell {number} ({cell['cell_type']})\n{source}")
        if shown := mask("\n".join(map(_output_text, cell.get("outputs", [])))).strip():
            brief = shown if len(shown) <= 600 else f"{shown[:300]}\n[…]\n{shown[-300:]}"
            blocks[-1] += f"\nOutput:\n{brief}"
    return blocks


def _output_text(output: dict[str, Any]) -> str:
    if "ename" in output:
        return f"{output['ename']}: {output['evalue']}"
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", "")).rstrip()


def cell_inputs(
    cells: list[dict[str, Any]], mask: Callable[[str], str], first: int = 1
) -> list[Input]:
    """An agent's cell is left out, since its output is the record of a run."""
    inputs = []
    for number, cell in enumerate(cells, first):
        if "%xagent" not in (source := "".join(cell["source"])):
            outputs = (
                output for output in cell.get("outputs", []) if output.get("name") != "stderr"
            )
            shown = _NO_DATA.sub("", "\n".join(map(_output_text, outputs))).strip()
            parts = {"output": short(mask(shown))} if shown else {}
            name, digest = str(cell.get("id", number)), short(mask(source))
            inputs.append(Input("cell", name, f"Cell {number}", digest, parts=parts))
    return inputs
