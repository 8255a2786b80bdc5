"""Commands in the background, and how much of their output the model has yet to read."""

import asyncio
from dataclasses import dataclass

from ...protocol.events import ProcessEnded, ProcessStarted
from ...protocol.secrets import MaskedStream
from ...protocol.task import Process, Task
from ..api import Context, ToolError
from .pipeline import Pipeline

TAIL_CHARACTERS = 50_000
PATIENCE_SECONDS = 60
_GLANCE_SECONDS = 0.1


@dataclass
class _Watch:
    unread: int = 0  # This counts characters.
    # This is cleared at the end, or it would keep the task in memory.
    following: asyncio.Task[None] | None = None


class Processes:
    """The background processes that this server has started, in all of its tasks."""

    def __init__(self) -> None:
        self._watches: dict[tuple[str, str], _Watch] = {}
        self._pipelines: set[Pipeline] = set()

    def start(self, context: Context, command: str, pipeline: Pipeline) -> Process:
        name = f"p{len(context.task.processes) + 1}"
        try:
            context.record(ProcessStarted(name, command))
        except BaseException:
            pipeline.stop()
            raise
        process = context.task.processes[name]
        process.stop = pipeline.stop
        context.notify(process)
        self._pipelines.add(pipeline)
        watch = self._watches[context.task.id, name] = _Watch()
        watch.following = asyncio.create_task(self._follow(context, process, pipeline, watch))
        return process

    async def _follow(
        self, context: Context, process: Process, pipeline: Pipeline, watch: _Watch
    ) -> None:
        def add(text: str) -> None:
            process.output = (process.output + text)[-TAIL_CHARACTERS:]
            watch.unread += len(text)
            context.notify(process)

        stream = MaskedStream(context.masker)
        try:
            code = await pipeline.follow(lambda text: add(stream.feed(text)))
            add(stream.flush())
            context.record(
                ProcessEnded(process.id, None if pipeline.stopped else code, process.output)
            )
        finally:
            self._pipelines.discard(pipeline)
            process.stop = watch.following = None

    async def read(self, task: Task, name: str) -> str:
        """Wait for news. This polls, since nothing signals that the user has paused or stopped."""
        process, watch = find(task, name), self._watches.get((task.id, name))
        for _ in range(round(PATIENCE_SECONDS / _GLANCE_SECONDS)):
            if not watch or watch.unread or not process.stop or task.ending or task.transition:
                break
            await asyncio.sleep(_GLANCE_SECONDS)
        return self._news(process, watch)

    async def stop(self, task: Task, name: str) -> str:
        process, watch = find(task, name), self._watches.get((task.id, name))
        if watch and watch.following and process.stop:
            process.stop()
            await asyncio.shield(watch.following)
        return self._news(process, watch)

    def _news(self, process: Process, watch: _Watch | None) -> str:
        """Return the output since the last time that this was asked, and the process's state."""
        if process.stop:
            state = "is running"
        elif process.code is not None:
            state = f"exited with code {process.code}"
        else:
            state = "was stopped" if watch else "is gone: the server has restarted since"
        watch = watch or _Watch(len(process.output))
        missed = watch.unread - len(process.output)
        lines = [
            f"[… {missed:,} characters left out …]" if missed > 0 else "",
            process.output[max(-missed, 0) :].removesuffix("\n"),
            f"[{process.id} {state}.{'' if watch.unread else ' No new output.'}]",
        ]
        watch.unread = 0
        return "\n".join(filter(None, lines))

    async def close(self) -> None:
        for pipeline in self._pipelines:
            pipeline.stop()
        following = [watch.following for watch in self._watches.values() if watch.following]
        await asyncio.gather(*following, return_exceptions=True)


def find(task: Task, name: str) -> Process:
    if name not in task.processes:
        known = ", ".join(task.processes) or "none"
        raise ToolError(f"There is no process {name!r}. This task has: {known}.")
    return task.processes[name]
