"""Tools that run commands on the server's machine."""

import asyncio
import os
from typing import cast

from ...protocol.events import Shown
from ...protocol.outputs import Plain
from ..api import Action, Context, Family, Setup, Tool, ToolError, Use, headline
from . import low_risk
from .pipeline import Pipeline, in_shell
from .processes import Processes, find

LANGUAGE = "bash" if os.name == "posix" else "powershell"


class RunCommand(Use):
    """Run a shell command in the working folder, with no input, and wait for it to end."""

    not_undone = "A command cannot be undone."
    command: str

    def as_cell(self) -> str:
        return f"%%bash\n{self.command}"

    async def action(self, context: Context) -> Action:
        safe = await self._low_risk(context) is not None
        shown = _shown(self.command, context)
        return Action(headline(f"Run {self.command}"), shown, low_risk=safe, editable="command")

    async def run(self, context: Context) -> str | None:
        note = None
        if not context.as_low_risk:
            pipeline = await _in_shell(self.command, context)
        elif stages := await self._low_risk(context):
            environment = low_risk.environment(_family(context).setup.environment())
            pipeline = Pipeline(stages, context.places.folder, environment)
            if any(program.endswith("/find") for program, *_ in stages):
                note = "[Hidden files and folders were passed over.]"
        else:
            raise ToolError("The command's files have just changed, so it was not run.")
        if code := await pipeline.follow(lambda text: context.show(Plain(text))):
            raise ToolError(f"The command exited with code {code}.")
        return note

    async def _low_risk(self, context: Context) -> list[list[str]] | None:
        search_path = _family(context).setup.environment().get("PATH", os.defpath)
        return await asyncio.to_thread(low_risk.pipeline, self.command, context.places, search_path)


class StartProcess(Use):
    """Start a long shell command, such as a server, in the background. Returns its id."""

    not_undone = "What a process did cannot be undone."
    command: str

    async def action(self, context: Context) -> Action:
        shown = _shown(self.command, context)
        return Action(headline(f"Start {self.command}"), shown, editable="command")

    async def run(self, context: Context) -> str:
        pipeline = await _in_shell(self.command, context)
        return f"Started as {_family(context).processes.start(context, self.command, pipeline).id}."


class ReadProcess(Use):
    """Wait for a background process to print or exit, and get its new output."""

    access = "free"
    polls = True
    id: str

    async def action(self, context: Context) -> Action:
        return Action(headline(f"Read process {self.id}"))

    async def run(self, context: Context) -> str:
        return await _family(context).processes.read(context.task, self.id)


class StopProcess(Use):
    """Stop a background process."""

    not_undone = "A stopped process is not started again."
    id: str

    async def action(self, context: Context) -> Action:
        command = find(context.task, self.id).command
        return Action(headline(f"Stop {command}"), [Shown(command, LANGUAGE, f"Stop {self.id}")])

    async def run(self, context: Context) -> str:
        return await _family(context).processes.stop(context.task, self.id)


class Commands(Family):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.processes = Processes()
        uses = RunCommand, StartProcess, ReadProcess, StopProcess
        self._tools = [Tool.of(use, self) for use in uses]

    async def tools(self) -> list[Tool]:
        return self._tools

    async def close(self) -> None:
        await self.processes.close()


def _family(context: Context) -> Commands:
    return cast(Commands, context.owner)


def _shown(command: str, context: Context) -> list[Shown]:
    if not command.strip():
        raise ToolError("The command is empty.")
    return [Shown(command, LANGUAGE, f"In {context.places.folder}")]


async def _in_shell(command: str, context: Context) -> Pipeline:
    # Python holds back what it prints to a pipe, and the output is meant to be live.
    environment = {"PYTHONUNBUFFERED": "1"} | _family(context).setup.environment()
    return Pipeline(
        [await asyncio.to_thread(in_shell, command)], context.places.folder, environment
    )
