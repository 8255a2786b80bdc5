"""Finds a model by its name, and lists the models that are ready to offer."""

import asyncio
import gc
import os
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from ..protocol.chat import Model, ModelError, Request, UserMessage
from ..protocol.events import Choice
from . import local
from .credentials import WITHHELD, credentials, shown
from .local.runtime.server import EXTRA

if TYPE_CHECKING:
    from .hosted import HostedModel

TRIAL_SECONDS = 30
# The card offers these if it finds a key. Each has a provider, a label, a model and its package.
OFFERS = [
    ("anthropic", "Anthropic", "claude-sonnet-5-6", "aiohttp"),
    ("openai", "OpenAI", "gpt-6.2-sol", "openai"),
    ("google", "Google", "gemini-3.8-flash", "google.genai"),
]


class Catalog:
    def __init__(self, folder: Path | None = None) -> None:
        self._runtime = local.Runtime(folder or user_cache_path("xagent_jupyter") / "models")
        self._hosted: dict[tuple[str, ...], HostedModel] = {}
        self._lock = asyncio.Lock()

    async def get(self, name: str, environment: Mapping[str, str]) -> Model:
        """`environment` is the kernel's. Its keys come before the server's."""
        provider, _, rest = name.partition(":")
        if provider == "local":
            return self._runtime.model(rest)
        arguments = credentials(provider, environment)
        key = (name, *arguments, *arguments.values())
        if key not in self._hosted:
            async with self._lock:
                if key not in self._hosted:
                    self._hosted[key] = await _loading(lambda it: it.HostedModel(name, arguments))
        return self._hosted[key]

    async def check(self, name: str) -> None:
        """Refuse a name that could never work. A key that is missing can still be set."""
        provider, _, rest = name.partition(":")
        if provider == "local":
            self._runtime.model(rest)
        elif not rest.strip():
            raise ModelError(
                f"Unknown model {name!r}. Write it as provider:name, for example "
                "anthropic:claude-sonnet-5-6, ollama:qwen3 or local: for the embedded one."
            )
        elif not any(key[0] == name for key in self._hosted):
            async with self._lock:
                await _loading(lambda it: it.providers.check(name))

    async def is_ready(self, name: str, environment: Mapping[str, str]) -> bool:
        try:
            await self.get(name, environment)
        except ModelError:
            return False
        provider, _, rest = name.partition(":")
        return provider != "local" or self._runtime.is_fetched(rest)

    async def try_out(self, name: str) -> tuple[bool, str]:
        """Send a request with nothing of the user's. Return whether it worked, and a message."""
        listener = _Impatient()
        try:
            await self.check(name)
            if name.startswith("local:") and not embedded_is_installed():
                return False, "It is not installed. Run: pip install 'xagent-jupyter[local]'"
            if not await self.is_ready(name, {}) and name.startswith("local:"):
                return True, "It is downloaded when a task first needs it."
            model = await self.get(name, {})
            async with asyncio.timeout(TRIAL_SECONDS):
                await model.complete(
                    Request("Reply with OK.", [UserMessage("Hello.")], []), listener
                )
        except ModelError as error:
            return False, str(error)
        except TimeoutError:
            return False, listener.waiting_for or f"{name} did not answer in {TRIAL_SECONDS} s."
        return True, f"{name} answered."

    def choices(self, environment: Mapping[str, str]) -> list[Choice]:
        found = [
            Choice(f"{provider}:{model}", f"{label}: {model}", _detail(label, arguments))
            for provider, label, model, sdk in OFFERS
            if (arguments := credentials(provider, environment))
            and arguments.get("api_key", WITHHELD) != WITHHELD
            and _installed(sdk)
        ]
        return [
            Choice(f"local:{local.DEFAULT}", "The embedded model", self._runtime.offer()),
            *found,
        ]

    async def close(self) -> None:
        await asyncio.gather(self._runtime.close(), *(m.close() for m in self._hosted.values()))


class _Impatient:
    """This listener keeps only the reason for a wait."""

    waiting_for = ""

    def progress(self, label: str, fraction: float | None = None) -> None:
        self.waiting_for = label.partition(" Try ")[0]

    def text(self, delta: str) -> None: ...
    def reasoning(self, delta: str) -> None: ...
    def code(self, delta: str) -> None: ...
    def restart(self) -> None: ...


def _detail(label: str, arguments: Mapping[str, str]) -> str:
    place = shown(arguments["base_url"]) if "base_url" in arguments else label
    return (
        "A key was found. Your request, a summary of your variables and cells, and the results of "
        f"the agent's code are sent to {place}, at its prices."
    )


def embedded_is_installed() -> bool:
    return all(map(_installed, EXTRA))


def _installed(module: str) -> bool:
    return bool(find_spec(module.partition(".")[0]) and find_spec(module))


async def _loading(use: Callable[[ModuleType], Any]) -> Any:
    """Importing the providers takes seconds, so it happens on first need, and off the loop."""

    def load() -> Any:
        os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
        # The SDKs' classes never become garbage. Each full collection that walked them would stop
        # every thread for a tenth of a second, now and for as long as the server runs.
        modules, collecting = len(sys.modules), gc.isenabled()
        gc.disable()
        try:
            return use(import_module(".hosted", __package__))
        finally:
            if len(sys.modules) > modules:
                gc.freeze()
            if collecting:
                gc.enable()

    return await asyncio.to_thread(load)
