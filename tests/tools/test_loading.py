import subprocess
import sys

LOAD = """
import asyncio, sys
from types import SimpleNamespace
from importlib.metadata import entry_points
from xagent_jupyter.protocol.secrets import Masker
from xagent_jupyter.tools import Setup

settings = SimpleNamespace(pages=None, private=False, ssh_hosts=["a"], mcp_servers={})
for point in entry_points(group="xagent_jupyter.tools"):
    if callable(family := point.load()):
        assert asyncio.run(family(Setup(settings, None, Masker())).tools()) or "mcp" in point.name
print(*sys.modules)
"""
HEAVY = "aiohttp bs4 docx httpx2 markdown_it mcp nbformat openpyxl pandas PIL pyarrow pydantic yarl"


def test_listing_the_tools_loads_no_heavy_library(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "unused")
    loaded = subprocess.check_output([sys.executable, "-c", LOAD], text=True).split()
    assert not set(HEAVY.split()) & set(loaded)
