"""The options on the magic's line."""

import argparse
import keyword
import re
from typing import NoReturn

from ..errors import AgentError

# These options take a value. Completion offers the values that are listed.
VALUED = {
    "--mode": ["auto", "flash", "balanced", "think"],
    "--approve": ["ask", "auto", "bypass"],
    "--model": ["local:", "anthropic:", "openai:", "openai-chat:", "google:", "ollama:"],
    "--attach": [],
    "--budget": [],
    "--max-tokens": [],
    "--out": [],
}
SWITCHES = ["--background", "--continue", "--fresh", "--rerun"]
# Backslashes stay as they are, for Windows paths.
_WORD = re.compile(r"""\s*((?:"[^"]*"|'[^']*'|\S)+)""")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")


def split_line(line: str) -> tuple[list[str], str]:
    """Return the options at the start of a line, and the untouched rest. `--` ends the options."""
    words: list[str] = []
    position = 0
    while match := _WORD.match(line, position):
        if not (match[1].startswith("--") or (words and words[-1] in VALUED)):
            break
        position = match.end()
        if match[1] == "--":
            break
        words.append(_QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or "", match[1]))
    return words, line[position:].lstrip()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise AgentError(f"{message[0].upper()}{message[1:]}. See %xagent? for the options.")


def _variable(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise argparse.ArgumentTypeError(f"{name!r} is not a variable name")
    return name


def parse(words: list[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--mode", choices=VALUED["--mode"], type=str.lower)
    parser.add_argument("--approve", choices=VALUED["--approve"], type=str.lower)
    parser.add_argument("--model")
    parser.add_argument("--background", action="store_true")
    parser.add_argument("--continue", action="store_true", dest="follow_up")
    parser.add_argument("--attach", action="append", default=[])
    parser.add_argument("--budget", type=float)
    parser.add_argument("--max-tokens", type=int)
    again = parser.add_mutually_exclusive_group()
    again.add_argument("--fresh", action="store_true")
    again.add_argument("--rerun", action="store_true")
    parser.add_argument("--out", type=_variable)
    return parser.parse_args(words)
