"""Which commands only read, and only where the agent may read unasked.

No parser can prove a shell command harmless. So this knows a tiny grammar, a few programs and
their exact flags, and everything else asks. What it accepts is then run with no shell, so that a
mistake in the grammar cannot become a second command.
"""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from ..places import Places

SYSTEM_FOLDERS = (Path("/bin"), Path("/usr/bin"))
_NOT_FILES = ("/proc", "/sys", "/dev")  # What looks like a file there may never end.
_LONGEST = 2000

_WORD = r"""(?:[\w./,:+=@%-]|'[^']*'|"[^"$`\\!]*")++"""
_STAGE = re.compile(rf" *+{_WORD}(?: ++{_WORD})*+ *+")
_PIPELINE = re.compile(rf"{_STAGE.pattern}(?:\|{_STAGE.pattern})*+")
_NUMBER = "[0-9]+"


@dataclass(frozen=True)
class Program:
    switches: str = ""  # These are letters, which may be run together.
    # This has the pattern of each flag's value.
    valued: dict[str, str] = field(default_factory=dict)
    texts: int = 0  # This many of the first operands are not paths.
    most_paths: int = _LONGEST


PROGRAMS = {
    "cat": Program("bns"),
    "cut": Program("s", {"-d": ".", "-f": "[0-9,-]+", "-c": "[0-9,-]+"}),
    "grep": Program("EFHchilnoqsvwx", dict.fromkeys(["-A", "-B", "-C", "-m"], _NUMBER), texts=1),
    # "-" with a number is `head -5`.
    "head": Program("", dict.fromkeys(["-n", "-c", "-"], _NUMBER)),
    "ls": Program("1AFSadhlrt"),
    "pwd": Program(most_paths=0),
    "sort": Program("fhnru", {"-k": "[0-9,nr]+", "-t": "."}),
    "tail": Program("", {"-n": r"\+?[0-9]+", "-c": _NUMBER, "-": _NUMBER}),
    "uniq": Program("cdiu", most_paths=1),  # It would write to a second path.
    "wc": Program("clmw"),
}

# A search for a hidden name asks, since here it would wrongly find nothing.
_VISIBLE = r"(?!\.[^/])(?!.*/\.).+"
# -mindepth is left out, since it would stop hidden folders above that depth from being pruned.
FIND_OPERATORS = ("-o", "-not", "-empty")
FIND_TESTS = {
    **dict.fromkeys(["-name", "-iname", "-path"], _VISIBLE),
    **dict.fromkeys(["-mtime", "-mmin"], "[+-]?[0-9]+"),
    "-maxdepth": _NUMBER,
    "-size": "[+-]?[0-9]+[ckMG]?",
    "-type": "[fdl]",
}


class _Asks(Exception):
    pass


def split(command: str) -> list[list[str]] | None:
    """Return the words of each stage, if the command is plain words and quotes, joined by pipes."""
    command = command.strip(" \n")
    if len(command) > _LONGEST or not command.isprintable() or not _PIPELINE.fullmatch(command):
        return None
    return [shlex.split(stage) for stage in _STAGE.findall(command)]


def pipeline(command: str, places: Places, search_path: str) -> list[list[str]] | None:
    """Return the argument lists to run, if the command is low-risk. This looks at the disk."""
    stages = split(command)
    if os.name != "posix" or not stages or places.is_guarded(places.folder):
        return None
    try:
        return [_stage(name, words, places, search_path) for name, *words in stages]
    except (_Asks, OSError):
        return None


def environment(usual: dict[str, str]) -> dict[str, str]:
    """Leave out the variables that add flags to a program, or load code into it."""
    return {name: value for name, value in usual.items() if re.fullmatch("LANG|LC_.*|TZ", name)}


def _stage(name: str, words: list[str], places: Places, search_path: str) -> list[str]:
    if name == "find":
        words = _fenced_find(words, places)
    elif name in PROGRAMS:
        for path in _paths(PROGRAMS[name], words):
            _check_path(path, places)
    else:
        raise _Asks
    return [_system_program(name, places, search_path), *words]


def _system_program(name: str, places: Places, search_path: str) -> str:
    """Return what a shell in the folder would run, provided that it is the system's own."""
    folders = [str(places.folder / entry) for entry in search_path.split(os.pathsep)]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if not found or Path(found).parent not in SYSTEM_FOLDERS:
        raise _Asks
    return found


def _paths(program: Program, words: list[str]) -> list[str]:
    """Flags must come first: after an operand, GNU reads them as flags but BSD as files."""
    rest = list(words)
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        if len(word) > 1 and set(word[1:]) <= set(program.switches):
            continue
        if word != "-" and word in program.valued and rest:
            word += rest.pop(0)
        if not any(re.fullmatch(flag + value, word) for flag, value in program.valued.items()):
            raise _Asks
    if not program.texts <= len(rest) <= program.texts + program.most_paths:
        raise _Asks
    return rest[program.texts :]


def _check_path(word: str, places: Places) -> None:
    # Any other start means something to some program: `tail +1f` follows, and `find !` negates.
    if not re.match(r"[\w./]", word):
        raise _Asks
    given = places.folder / word
    # A link may lead elsewhere for the command than it does for us, as /proc/self does.
    if any(part.is_symlink() for part in (given, *given.parents)):
        raise _Asks
    path = given.resolve()
    if places.is_guarded(path) or any(map(path.is_relative_to, _NOT_FILES)):
        raise _Asks
    if not (path.is_file() or path.is_dir()):
        raise _Asks


def _fenced_find(words: list[str], places: Places) -> list[str]:
    """Return the same search, changed to pass over hidden names and the folders of settings."""
    rest, starts, depth, tests = list(words), [], [], []
    while rest and not rest[0].startswith("-"):
        _check_path(rest[0], places)
        starts.append(rest.pop(0))
    while rest:
        word = rest.pop(0)
        if word in FIND_OPERATORS:
            tests.append(word)
        elif not (word in FIND_TESTS and rest and re.fullmatch(FIND_TESTS[word], rest[0])):
            raise _Asks
        elif word == "-maxdepth":
            depth = [word, rest.pop(0)]
        else:
            tests += [word, rest.pop(0)]
    fence = ["-name", ".?*", "!", "-name", ".."]
    for folder in filter(Path.exists, places.settings):
        fence += ["-o", "-samefile", str(folder)]
    wanted = ["(", *tests, ")"] if tests else []
    return [*(starts or ["."]), *depth, "(", *fence, ")", "-prune", "-o", *wanted, "-print"]
