"""Both ends of a child process that works for the embedded model.

The child is given one order, and answers in lines of JSON: any number of `progress`, then a
`result` or an `error`.
"""

import asyncio
import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, cast

from .... import lifeline
from ....protocol.chat import ModelError

Progress = Callable[[str, float | None], None]

# This sets our lines apart from what the libraries log.
MARK = b"\x1e"
ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Threads that spin while they wait for each other slow to a crawl when the cores are busy.
    "OMP_WAIT_POLICY": "PASSIVE",
}


class Child:
    """Uses threads, since the event loop that Jupyter picks on Windows has no subprocesses."""

    def __init__(self, module: str, **order: Any) -> None:
        arguments = ["-m", f"{__package__}.{module}"]
        self._process = lifeline.start(arguments, order, environment=os.environ | ENVIRONMENT)
        self._messages: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        threading.Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def result(self, progress: Progress) -> Any:
        while "progress" in (message := await self._messages.get()):
            progress(*message["progress"])
        if "error" in message:
            raise ModelError(message["error"])
        return message["result"]

    async def end(self) -> None:
        self._process.kill()
        cast(IO[bytes], self._process.stdin).close()
        await asyncio.to_thread(self._process.wait)

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        def post(message: dict[str, Any]) -> None:
            with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
                loop.call_soon_threadsafe(self._messages.put_nowait, message)

        last_words = "it gave no reason"
        with cast(IO[bytes], self._process.stdout) as output:
            for line in output:
                if line.startswith(MARK):
                    post(json.loads(line.removeprefix(MARK)))
                elif line.strip():
                    last_words = line.decode(errors="replace").strip()
        code = self._process.wait()
        post({"error": f"The embedded model's process ended with code {code}: {last_words}"})


def run(work: Callable[..., Any]) -> None:
    """Be the child: call `work(progress, **order)`, report, and stay until the parent lets go."""
    order, wait_for_parent = lifeline.hold()

    def follow_parent() -> None:
        wait_for_parent()
        os._exit(0)

    follower = threading.Thread(target=follow_parent, daemon=True)
    follower.start()
    try:
        _send(result=work(lambda label, fraction: _send(progress=[label, fraction]), **order))
    except Exception as error:
        reason = " ".join(str(error).split())
        if not isinstance(error, ModelError):
            reason = f"The embedded model could not be prepared: {type(error).__name__}: {reason}"
        _send(error=reason)
    follower.join()


def _send(**message: Any) -> None:
    os.write(1, b"\n" + MARK + json.dumps(message).encode() + b"\n")
