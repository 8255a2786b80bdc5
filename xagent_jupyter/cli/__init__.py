"""The `jupyter xagent` command, which has a module for each subcommand."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from ..kernel.magic.options import VALUED
from ..protocol.errors import Refusal
from ..server.patches import skip_iri_parser

APPROVE = VALUED["--approve"]


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        "jupyter xagent", description="An agent under your notebook cell."
    )
    commands = top.add_subparsers(dest="command", required=True)

    run = commands.add_parser("run", help="run a task in the working folder")
    run.add_argument("prompt", help="the request, or - to read it from standard input")
    run.add_argument("--mode", choices=VALUED["--mode"])
    run.add_argument("--approve", choices=APPROVE)
    run.add_argument("--model")
    run.add_argument("--attach", action="append", default=[], metavar="PATH")
    run.add_argument("--budget", type=float, metavar="USD")
    run.add_argument("--max-tokens", type=int, metavar="N")

    listing = commands.add_parser("list", help="list tasks, newest first")
    listing.add_argument("search", nargs="?", default="", help="text in the prompt or notebook")
    listing.add_argument("--limit", type=int, default=30)

    show = commands.add_parser("show", help="print a task")
    show.add_argument("task_id", help="its id, or the start of it")
    show.add_argument("--json", action="store_true", dest="as_json")

    replay = commands.add_parser(
        "replay", help="execute a notebook from its records, with no model"
    )
    replay.add_argument("notebook", type=Path)
    replay.add_argument(
        "--approve", choices=APPROVE, help="allow the recorded actions (the cells' own is ignored)"
    )
    replay.add_argument(
        "--rerun", action="store_true", help="go on past differences, and mark the old answers"
    )
    replay.add_argument("--output", "-o", type=Path, help="also write the executed notebook")

    export = commands.add_parser("export", help="turn agent cells into ordinary cells, or HTML")
    export.add_argument("notebook", type=Path)
    export.add_argument(
        "--to", choices=["notebook", "html"], help="default: by the output's suffix"
    )
    export.add_argument("--output", "-o", type=Path, help="default: NAME-code.ipynb or NAME.html")
    export.add_argument("--force", action="store_true", help="replace the output if it exists")

    doctor = commands.add_parser(
        "doctor", help="check the extensions, kernel, model and MCP servers, and say what to fix"
    )
    doctor.add_argument("--model", help="check this one, and not the one that is set")
    doctor.add_argument("--kernel", metavar="NAME", help="default: the server's default kernel")
    return top


def main() -> None:
    arguments = vars(parser().parse_args())
    command = arguments.pop("command")
    if command != "run":  # Under `run`, the user's own code runs in this process.
        skip_iri_parser()
    try:
        sys.exit(import_module(f".{command}", __name__).main(**arguments))
    except (Refusal, OSError) as error:
        print(f"jupyter xagent {command}: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
