"""One model's llama.cpp server: started on first need, and again if it has died."""

import asyncio
import json
import secrets
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import httpx2

from ....protocol.chat import ModelError, Overflow, Unavailable
from .child import Child, Progress
from .model_cache import obtain

CONTEXT_TOKENS = 8192
EXTRA = ["gguf", "huggingface_hub", "psutil", "xllamacpp"]
# On a CPU, a model that thinks aloud takes minutes to begin.
PLAIN = {"chat_template_kwargs": {"enable_thinking": False}}


@dataclass
class _Start:
    """A start under way. It goes on for as long as anybody waits for it."""

    task: asyncio.Task[None] = field(init=False)
    waiting: list[Progress] = field(default_factory=list)

    def progress(self, label: str, fraction: float | None) -> None:
        for progress in self.waiting:
            progress(label, fraction)


class Server:
    def __init__(self, file: Path, repository: str | None) -> None:
        self._file, self._repository = file, repository
        self._child: Child | None = None
        self._start: _Start | None = None
        self._address = self._key = ""

    async def ready(self, progress: Progress) -> None:
        while not (self._child and self._child.alive):
            if self._start is None or self._start.task.done():
                self._start = _Start()
                self._start.task = asyncio.create_task(self._launch(self._start.progress))
            start = self._start
            start.waiting.append(progress)
            try:
                await asyncio.wait([start.task])
            finally:
                start.waiting.remove(progress)
                if not start.waiting:
                    await _cancel(start.task)
            # If the others gave the start up just before we came, the loop begins another.
            if not start.task.cancelled():
                return start.task.result()
            if self._start is None:
                raise ModelError("The embedded model was shut down.")
        return None

    async def stream(
        self, messages: list[dict[str, str]], opening: str, options: dict[str, Any]
    ) -> AsyncGenerator[dict[str, Any]]:
        """Yield the events of a reply that goes on from `opening`. Closing this stops the work."""
        child = self._child
        try:
            async with httpx2.AsyncClient(
                base_url=self._address,
                headers={"Authorization": f"Bearer {self._key}"},
                timeout=None,  # A slow machine, or another task's turn, may take any time.
                trust_env=False,  # The user's data must not pass through a proxy.
                verify=False,  # There is no TLS here, and loading certificates blocks the loop.
            ) as client:
                rendered = await client.post("/apply-template", json={"messages": messages} | PLAIN)
                prompt = _checked(rendered.json())["prompt"] + opening
                body = {"prompt": prompt, "stream": True, "return_progress": True, **options}
                async with client.stream("POST", "/completion", json=body) as response:
                    if response.is_error:
                        _checked(json.loads(await response.aread()))
                    async for sent in httpx2.EventSource(response):
                        yield (event := _checked(json.loads(sent.data)))
                        if event.get("stop"):
                            return
        except httpx2.TransportError:
            pass
        if child is self._child:  # Another task may have started the next one already.
            await self._end_child()
        raise Unavailable("The embedded model stopped, perhaps for lack of memory. Try again.")

    async def close(self) -> None:
        start, self._start = self._start, None
        if start:
            await _cancel(start.task)
        await self._end_child()

    async def _end_child(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.end()

    async def _launch(self, progress: Progress) -> None:
        if not all(find_spec(module) for module in EXTRA):
            raise ModelError(
                "The embedded model is not installed. Run: pip install 'xagent-jupyter[local]'"
            )
        await self._end_child()
        if self._repository:
            await obtain(self._repository, self._file, progress)
        progress("Loading the model", None)
        key = secrets.token_urlsafe(32)
        child = Child("serve", file=str(self._file), key=key, context_tokens=CONTEXT_TOKENS)
        try:
            self._address = await child.result(progress)
        except BaseException:
            await child.end()
            raise
        self._child, self._key = child, key


async def _cancel(task: asyncio.Task[None]) -> None:
    if not task.cancelling():  # Cancelling twice would cut the task's clean-up short.
        task.cancel()
    await asyncio.wait([task])


def _checked(answer: dict[str, Any]) -> dict[str, Any]:
    if not (error := answer.get("error")):
        return answer
    if error.get("type") == "exceed_context_size_error":
        raise Overflow("The conversation is too long for the embedded model. Start a new task.")
    raise ModelError(f"The embedded model refused: {' '.join(error['message'].split())}")
