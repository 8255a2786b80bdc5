"""Executes a notebook from its records, so that an agent's analysis is a regression test."""

import re
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import NoSuchKernel
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError

from ..kernel.handle.console import visible
from ..protocol.errors import Refusal
from ..protocol.record import script
from ..protocol.record.mime import RECORD
from ..sharing import record, static
from .notebooks import bundles, read


def main(notebook: Path, approve: str | None, output: Path | None, rerun: bool) -> int:
    book = read(notebook)
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise Refusal(f"{output} is a folder, or is in one that does not exist. Nothing was run.")
    recorded = 0
    for number, cell in enumerate(book.cells, 1):  # A bad record is found before anything runs.
        try:
            recorded += sum(bool(script.read(record.standing(d)).beats) for d in bundles(cell))
        except Refusal as error:
            raise Refusal(f"Cell {number}: {error} Nothing was run.") from error
    if not recorded:
        raise Refusal(f"{notebook} has no completed run to replay.")

    # The kernel is told by a request, since a project's .env file could set a variable.
    told = {"file": str(notebook.resolve()), "only_replay": True, "approve": approve}
    told |= {"rerun": "code"} if rerun else {}
    setup = (
        "__import__('xagent_jupyter.kernel.session', fromlist='_').current().replaying"
        f".update({told!r})"
    )
    client = NotebookClient(
        book, allow_errors=True, resources={"metadata": {"path": notebook.resolve().parent}}
    )
    failures = 0
    try:
        with client.setup_kernel():
            assert client.kc
            client.kc.execute(setup, silent=True)
            for index, cell in enumerate(book.cells):
                client.execute_cell(cell, index)
                failures += _report(index + 1, cell)
    except (NoSuchKernel, DeadKernelError) as error:
        raise Refusal(f"The notebook's kernel cannot be used: {error}") from error
    if output:
        nbformat.write(book, output)
    runs = [run for cell in book.cells for d in bundles(cell) for run in d[RECORD]["view"]["runs"]]
    if not failures:
        print("All cells ran." if rerun else "No differences.")
    else:
        print(f"{failures} cell{'s' * (failures != 1)} {'differed or ' * (not rerun)}failed.")
    if not rerun and any(run.get("differs") for run in runs):
        print("To run the recorded code on the new data, use --rerun.")
    return int(failures > 0)


def _report(number: int, cell: Any) -> bool:
    errors = [output for output in cell.get("outputs", []) if output.output_type == "error"]
    if "raises-exception" in cell.metadata.get("tags", []):
        errors = []
    views = [data[RECORD]["view"] for data in bundles(cell)]
    for error in errors:
        words = re.sub(r"run the cell with|use jupyter xagent replay", "use", error.evalue)
        print(visible(f"Cell {number}: {words if views else f'{error.ename}: {words}'}"))
    for view in views:
        for remark in view["remarks"]:
            if remark["diff"]:
                print(visible(re.sub(r"(?m)^", "    ", remark["diff"])))
        if not errors:
            calls = sum(run["summary"]["calls"] for run in view["runs"])
            verb = "replayed" if all(run["replayed"] for run in view["runs"]) else "run again"
            print(f"Cell {number}: {verb}, {calls} call{'s' * (calls != 1)}.")
            remarks = [remark["text"] for remark in view["remarks"] if remark["kind"] == "replay"]
            for line in [*remarks, *(line for run in view["runs"] for line in static.notes(run))]:
                print(visible(f"    {line}"))
    return bool(errors)
