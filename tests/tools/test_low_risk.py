"""The hostile commands in here go to the classifier only. None is ever run."""

import os
import shlex
import shutil
import string
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from xagent_jupyter.tools.places import Places
from xagent_jupyter.tools.shell import low_risk

PATH = "/usr/bin:/bin"
HARMLESS = [
    "ls -la",
    "pwd",
    "head -n 5 f",
    "head -5 f",
    "tail -n +2 f",
    "wc -l f",
    "grep -n a f",
    "grep -i -A2 'a|b; $(c)' f",
    "find . -name '*.py'",
    'find sub -maxdepth 2 -type f -not -name "*.txt"',
    "cat f | wc -l",
    "cut -d , -f1 f|sort -r|uniq -c",
    "cat 'two words' sub/../f größe",
]
ASKING = {
    "a second command": [
        *("ls; touch M", "ls & touch M", "ls\ntouch M", "ls\rtouch M", "ls && ls", "ls || ls"),
        *("echo x | tee M", "echo a#; touch M", "ls |& cat", "ls |", "| ls", "(ls)", ""),
    ],
    "substitution or expansion": [
        *('echo "$(touch M)"', "cat `touch M`", 'grep "`touch M`" f', "cat <(touch M)"),
        *("find . {-fprint,M}", "sort *", "cat ?", "cat [f]", "ls ~", "cat $F", 'grep "$F" f'),
        *("cat \\f", "grep $'a' f", "cat 'f"),
    ],
    "redirection": ["echo x > M", "cat <> M", "cat <<E\nx\nE", "cat <<< x", "ls 2>&1", "cat < f"],
    "a prefix or wrapper": [
        *("PAGER=./h git log", "A=b ls", "env touch M", "timeout 5 touch M", "xargs touch"),
        *("./ls", "/bin/ls", "cd .. && ls", "command ls", "ls | sh"),
    ],
    "a flag or operand that writes or runs": [
        *("find . -delete", "find . -exec touch M ';'", "find . -name a -fprint M"),
        *("sort -o M f", "sort -ro M f", "sort f -o M", "sort --compress-program=./h f"),
        *("uniq f f", "sed -n 'w M' f", "git log --output=M", "rg --pre ./h"),
    ],
    "project code or configuration": [
        *("pytest --collect-only", "make -n", "python -m json.tool f", "git status"),
    ],
    "secrets or the network": [
        *("cat .env", "env", "jupyter server list", "dig x.example.invalid", "ls .ssh"),
        *("grep -f .env f", "grep -e a .env", "grep a f .env", "wc --files0-from=f"),
        *("cat settings/key", "cat jupyter_server_config.py", "cat /proc/self/environ"),
    ],
    "never ends": ["tail -f f", "tail -F f", "tail +1f f", "cat /dev/zero", "cat fifo"],
    "wanders": [
        *("grep -r a .", "grep -R a .", "grep -d recurse a .", "ls -R", "ls -lL", "ls .."),
        *("find -L .", "find . -follow", "find . -mindepth 2", "find '!'", "find / -name a"),
        *("find . -name .env", "find . -newer .env", "cat link", "ls out", "cat out/../f"),
        *("cat sub/../../outside/f", "cat missing"),
    ],
}
repeatably = settings(max_examples=150, deadline=None, database=None)


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    top = tmp_path_factory.mktemp("low_risk").resolve()
    root = top / "root"
    names = ["f", "two words", "größe", "+1f", "a.py", "sub/b.py", "!/f", "../outside/f"]
    guarded = [".env", ".ssh/c.py", "sub/.git/d.py", "settings/key", "jupyter_server_config.py"]
    for name in [*names, *guarded]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("a\n")
    (root / "link").symlink_to(".env")
    (root / "out").symlink_to(top / "outside")
    os.mkfifo(root / "fifo")
    return Places(root, root, top / "workspace", settings=(root / "settings", top / "absent"))


def qualifies(command, places, path=PATH):
    return low_risk.pipeline(command, places, path) is not None


@pytest.mark.parametrize("command", HARMLESS)
def test_plain_reading_qualifies(places, command):
    assert qualifies(command, places)


@pytest.mark.parametrize("kind", ASKING)
def test_each_kind_of_risk_asks(places, kind):
    assert [command for command in ASKING[kind] if qualifies(command, places)] == []


@pytest.mark.parametrize("program", [*low_risk.PROGRAMS, "find"])
def test_no_program_takes_a_guarded_or_endless_operand(places, program):
    start = "grep a" if program == "grep" else program
    for operand in ".env", "sub/.git", "link", "out", "..", "settings", "fifo", "/dev/zero", "-":
        for form in "{} {}", "{} f {}", "ls | {} '{}'":
            assert not qualifies(form.format(start, operand), places)


@pytest.mark.parametrize("name", low_risk.PROGRAMS)
def test_no_program_takes_a_flag_that_is_not_listed(places, name):
    program = low_risk.PROGRAMS[name]
    unlisted = {f"-{c}" for c in string.ascii_letters if c not in program.switches}
    for flag in unlisted - set(program.valued) | {"--", "--help"}:
        assert not qualifies(f"{name} {flag} f", places)
        assert not qualifies(f"{name} f {flag}", places)


@pytest.mark.parametrize("entry", [".", "", "bin", "{root}/bin"])
def test_a_program_of_the_project_that_is_earlier_on_the_path_asks(tmp_path, entry):
    places, entry = Places(tmp_path, tmp_path, tmp_path / "w"), entry.format(root=tmp_path)
    assert qualifies("ls", places, f"{entry}:{PATH}")
    (tmp_path / "bin").mkdir()
    for folder in tmp_path, tmp_path / "bin":
        (folder / "ls").touch(0o755)
    assert not qualifies("ls", places, f"{entry}:{PATH}")
    assert qualifies("ls", places, f"{PATH}:{entry}")


def test_nothing_qualifies_in_a_guarded_folder(places):
    assert not qualifies("ls", replace(places, folder=places.root / ".ssh"))


def test_the_kernels_files_ask_even_when_the_root_holds_them(places):
    assert not qualifies("cat /proc/version", replace(places, root=places.root.parents[-1]))


@pytest.mark.parametrize(
    ("command", "folder", "found"),
    [
        ("find . -name '?.py'", ".", {"./a.py", "./sub/b.py"}),
        ("find -name key -o -name '?.py' -maxdepth 1", ".", {"./a.py"}),
        ("find .. -name key -o -name '?.py'", "sub", {"../a.py", "../sub/b.py"}),
        ("find sub", ".", {"sub", "sub/b.py"}),
    ],
)
def test_find_passes_over_hidden_and_guarded_folders(places, command, folder, found):
    places = replace(places, folder=places.root / folder)
    (arguments,) = low_risk.pipeline(command, places, PATH)
    assert set(subprocess.check_output(arguments, cwd=places.folder, text=True).split()) == found


def test_only_the_locale_is_passed_on():
    usual = {"LANG": "C", "LC_ALL": "C", "LD_PRELOAD": "h.so", "GREP_OPTIONS": "-r"}
    assert low_risk.environment(usual) == {"LANG": "C", "LC_ALL": "C"}


@seed(1)
@repeatably
@given(st.sampled_from(HARMLESS), st.data())
def test_a_metacharacter_outside_quotes_never_qualifies(places, command, data):
    outside = [
        at
        for at in range(1, len(command))
        if command[:at].count("'") % 2 == command[:at].count('"') % 2 == 0
    ]
    at = data.draw(st.sampled_from(outside))
    for character in ";&<>()$`\\*?[]{}~#!^\n\r\t\0\u00a0\u2028\u202e":
        assert low_risk.split(command[:at] + character + command[at:]) is None
        assert not qualifies(command[:at] + character + command[at:], places)


# These cannot spell a program's name, so a wrong split could run nothing.
pieces = st.one_of(
    st.text("zé7_./,:+=@%-", min_size=1, max_size=4),
    st.text('z |*?~#{,}$\\"', max_size=4).map("'{}'".format),
    st.text("z |*?~#{,}'", max_size=4).map('"{}"'.format),
)
words = st.lists(pieces, min_size=1, max_size=3).map("".join)
stages = st.lists(words, max_size=3).map(lambda words: " ".join(["show", *words]))


@seed(1)
@repeatably
@given(st.lists(stages, min_size=1, max_size=3), st.sampled_from(["|", " | ", "  |"]))
def test_what_the_grammar_accepts_splits_the_same_way_in_bash(places, stages, pipe):
    command = pipe.join(stages)
    ours = low_risk.split(command)
    show = """show() { while IFS= read -r l; do printf '%s\\n' "$l"; done
        printf '%s\\t' show "$@"; echo; }"""
    printed = subprocess.check_output(
        [shutil.which("bash"), "-c", f"{show}\n{command}"],
        stdin=subprocess.DEVNULL,
        cwd=places.root,
        env={"PATH": "/nonexistent"},
        encoding="utf-8",
    )
    assert ours == [line.split("\t")[:-1] for line in printed.splitlines()]


@seed(1)
@repeatably
@given(st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=20))
def test_any_quoted_pattern_stays_one_argument(places, pattern):
    stages = low_risk.pipeline(f"grep {shlex.quote('a' + pattern)} f", places, PATH)
    assert [stage[1:] for stage in stages] == [["a" + pattern, "f"]]
