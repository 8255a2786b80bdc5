import subprocess
import sys

from support.server import clean_environment

from xagent_jupyter.models.catalog import Catalog

LOADS_A_MODEL = """
import asyncio, sys, threading

def note(event, arguments):
    heavy = "aiohttp", "anthropic", "genai_prices", "openai", "pydantic_ai"
    if event == "import" and arguments[0] in heavy:
        print(arguments[0], threading.current_thread() is threading.main_thread())

sys.addaudithook(note)
from xagent_jupyter.models.catalog import Catalog
for name in "vllm:m", "anthropic:m":
    asyncio.run(Catalog().get(name, {"VLLM_BASE_URL": sys.argv[1], "ANTHROPIC_API_KEY": "k"}))
    print(name)
"""


def test_only_the_libraries_that_a_model_needs_are_imported_and_never_on_the_loop(model, tmp_path):
    command = [sys.executable, "-c", LOADS_A_MODEL, model.url]
    printed = subprocess.check_output(command, env=clean_environment(tmp_path), text=True)
    first, second = (set(each.split("\n")[:-1]) for each in printed.split("vllm:m\n"))
    assert first == {"aiohttp False", "genai_prices False"}
    assert second == {"pydantic_ai False", "anthropic:m"}


def test_the_card_offers_only_a_key_that_would_be_sent_and_shows_no_password(monkeypatch, tmp_path):
    server = {"OPENAI_API_KEY": "sk-server", "OPENAI_BASE_URL": "http://me:word@models.test/v1"}
    monkeypatch.setattr("os.environ", server)
    _, offer = Catalog(tmp_path).choices(server)
    assert "are sent to http://models.test/v1," in offer.detail
    assert len(Catalog(tmp_path).choices(server | {"OPENAI_BASE_URL": "http://other.test"})) == 1
