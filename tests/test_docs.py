import re
from pathlib import Path

from support import docs

from xagent_jupyter.server.app import XAgent


def test_the_settings_page_has_every_trait_with_its_help():
    traits = XAgent.class_own_traits(config=True)
    rows = {name.strip("`"): text for name, _, text in docs.table("settings.md", "Traits")[1:]}
    assert rows == {name: trait.help for name, trait in traits.items()}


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
