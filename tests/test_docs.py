import re
import runpy
from pathlib import Path

from support import docs


def test_the_settings_page_has_the_table_that_the_traits_give(capsys):
    runpy.run_path(str(docs.DOCS / "settings.py"))
    assert capsys.readouterr().out in docs.section("settings.md", "Traits")


def test_every_link_in_the_manual_leads_somewhere():
    for page in [docs.DOCS.parent / "README.md", *docs.DOCS.glob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = Path(page.parent, path or page.name)
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in slugs, (page.name, path, anchor)
