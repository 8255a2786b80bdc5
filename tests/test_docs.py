"""The pages themselves: their links, their tables, and that each example has a test."""

import ast
import re
import runpy
import tomllib
from collections import Counter
from pathlib import Path

from markdown_it import MarkdownIt
from support import docs
from support.routes import operations

from xagent_jupyter import cli
from xagent_jupyter.kernel.magic import options
from xagent_jupyter.protocol import commands, states

ROOT = docs.DOCS.parent
# These install, build or measure, which takes from minutes to hours. The names in them are checked.
SLOW = re.compile(
    r"(\.venv/bin/)?(python dev\.py |python -m benchmarks|pip install )"
    r"|source \.venv/bin/activate$|.*npm run build\)$"
    r"|(rm -r|ln -s) .*/labextensions/xagent-jupyter$"
)
NOT_CODE = {("architecture.md", "")}  # A diagram.


def taken_by_tests():
    sources = (path.read_text("utf-8") for path in Path(__file__).parent.rglob("test_*.py"))
    calls = re.findall(r'docs\.(examples?)(\("[^"]+", "[^"]+"\))', "".join(sources))
    taken = set(docs.configurations())
    for function, arguments in calls:
        found = getattr(docs, function)(*ast.literal_eval(arguments))
        taken.update(found if function == "examples" else [found])
    return taken


def test_every_example_is_taken_from_its_page_by_a_test():
    taken = taken_by_tests()
    untested = [
        (page.name, code)
        for page in docs.PAGES
        for language, code in docs.blocks(page)
        if code not in taken and (page.name, language) not in NOT_CODE
        if not (language == "sh" and all(map(SLOW.match, code.splitlines())))
    ]
    assert untested == []


def test_the_extras_tasks_and_benchmarks_that_the_pages_name_exist():
    manual = "".join(map(docs.text, docs.PAGES))

    def named(pattern):
        found = re.findall(r"[\w-]+", " ".join(re.findall(pattern, manual)))
        assert found, pattern
        return set(found)

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert named(r"pip install '?(?:\.|xagent-jupyter)\[([\w,-]+)\]") <= set(
        project["optional-dependencies"]
    )
    assert named(r"python dev\.py (\w+)") <= set(runpy.run_path(str(ROOT / "dev.py")))
    benchmarks = {path.stem for path in (ROOT / "benchmarks").iterdir()}
    assert named(r"python (?:-m benchmarks[ .]|dev\.py bench )([a-z_]+)") <= benchmarks


def links(page):
    for block in MarkdownIt().enable("table").parse(docs.text(page)):
        for token in block.children or ():
            target = token.attrs.get("href") or token.attrs.get("src")
            if target and not target.startswith("https://"):
                path, _, anchor = target.partition("#")
                yield Path(page.parent, path or page.name).resolve(), anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", docs.prose(page), re.M)
    slugs = Counter(re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def test_every_link_leads_somewhere():
    broken = [
        (page.name, str(target), anchor)
        for page in docs.PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in docs.DOCS.glob("*.md")} - linked == set()


def test_the_settings_page_has_the_table_that_the_traits_give(capsys):
    runpy.run_path(str(docs.DOCS / "settings.py"))
    assert capsys.readouterr().out in docs.section("settings.md", "Traits")


def first_column(page, heading):
    """What stands there as code."""
    return re.findall(r"`([^`]+)`", " ".join(row[0] for row in docs.table(page, heading)[1:]))


def test_the_tables_have_every_option_state_and_command():
    flags = re.findall(r"^\| `(--[\w-]+)", docs.section("magic.md", "Options"), re.M)
    assert set(flags) == {*options.VALUED, *options.SWITCHES}
    assert set(first_column("runs.md", "States")) == set(states.TABLE)
    tags = {command.__struct_config__.tag for command in commands.Command.__args__}
    assert set(first_column("api.md", "Commands")) == tags


def test_the_api_page_has_every_route():
    listed = set()
    for row in docs.table("api.md", "Routes")[1:]:
        methods, path = re.fullmatch(r"([A-Z, ]+) `([^`?]+).*`", row[0]).groups()
        listed |= {f"{method} {path}" for method in methods.split(", ")}
    assert listed == operations()


def test_the_command_lines_table_has_every_option():
    rows = docs.table("front-ends.md", "The command line")[1:]
    listed = {re.search(r"\w+", row[0])[0]: set(re.findall(r"--[\w-]+", row[1])) for row in rows}
    (subcommands,) = cli.parser()._subparsers._group_actions
    assert listed == {
        name: set(re.findall(r"--[\w-]+", parser.format_help())) - {"--help"}
        for name, parser in subcommands.choices.items()
    }
