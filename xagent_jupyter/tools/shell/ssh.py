"""Commands on the hosts that the user has listed, through the system's OpenSSH client."""

import asyncio
import shlex
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from ...protocol.events import Shown
from ...protocol.outputs import Plain
from ..api import Action, Context, Family, Tool, ToolError, Use, headline
from .pipeline import Pipeline

SSH_FAILED = 255

# These win over any config file.
OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "NoHostAuthenticationForLocalhost=no",
    "ControlPath=none",  # A shared connection may have been opened under other options.
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    "ConnectTimeout=20",
    "ServerAliveInterval=30",
    "LogLevel=ERROR",
)

# With no terminal, sshd leaves a command running when its client goes, and only closes its input.
# So a watcher reads that input, and at its end, ends the process group.
WATCHED = (
    "exec 3<&0; "
    '(trap "" TERM; read _ <&3; kill -TERM -$$; sleep 1; kill -KILL -$$) >/dev/null 2>&1 & '
    '"${SHELL:-sh}" -c "$1" </dev/null 3<&-; '
    "code=$?; exec 2>/dev/null; kill -KILL $!; exit $code"
)


class SshCommand(Use):
    """Run a shell command on another machine, with no input."""

    access = "always"
    not_undone = "It ran on another machine."
    host: str
    command: str

    async def action(self, context: Context) -> Action:
        hosts = cast(Ssh, context.owner).setup.settings.ssh_hosts
        if self.host not in hosts:
            raise ToolError(f"{self.host!r} is not listed. The hosts are: {', '.join(hosts)}.")
        if not self.command.strip():
            raise ToolError("The command is empty.")
        shown = [Shown(self.command, "bash", f"On {self.host}")]
        return Action(headline(f"On {self.host}: {self.command}"), shown, editable="command")

    async def run(self, context: Context) -> None:
        setup = cast(Ssh, context.owner).setup
        client = ["ssh"]
        if config := setup.settings.ssh_config:
            client += ["-F", await asyncio.to_thread(_absolute, config)]
        # A jump host gets none of the options, and must not open a password dialog either.
        environment = setup.environment() | {"SSH_ASKPASS_REQUIRE": "never"}
        with TemporaryDirectory() as folder:
            log = Path(folder, "log")  # This keeps ssh's messages apart from the command's.
            arguments = [*client, "-E", str(log), *(f"-o{option}" for option in OPTIONS)]
            remote = shlex.join(["exec", "sh", "-c", WATCHED, "sh", self.command])
            stage = [*arguments, "--", self.host, remote]
            pipeline = Pipeline([stage], Path(folder), environment, hold_input=True)
            code = await pipeline.follow(lambda text: context.show(Plain(text)))
            if code == SSH_FAILED and (said := await asyncio.to_thread(_read, log)):
                raise ToolError(_explained(said, self.host, shlex.join([*client, self.host])))
        if code:
            raise ToolError(f"The command exited with code {code}.")


class Ssh(Family):
    async def tools(self) -> list[Tool]:
        return self._tools

    @cached_property
    def _tools(self) -> list[Tool]:
        if not (hosts := self.setup.settings.ssh_hosts):
            return []
        tool = Tool.of(SshCommand, self)
        tool.spec.schema["properties"]["host"] = {"type": "string", "enum": list(hosts)}
        return [tool]


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _read(log: Path) -> str:
    return log.read_text("utf-8", errors="replace").strip() if log.exists() else ""


def _explained(said: str, host: str, by_hand: str) -> str:
    if "IDENTIFICATION HAS CHANGED" in said:
        return (
            f"The host key of {host} has changed, so nothing was run. The user must find out why, "
            f"and then run `{by_hand}` in a terminal, which says how to remove the old key."
        )
    if "Host key verification failed" in said and "REVOKED" not in said:
        return (
            f"The host key of {host} is not known, so nothing was run. The user must run "
            f"`{by_hand}` in a terminal once, and check the fingerprint."
        )
    return f"SSH to {host} failed: {' '.join(said.split())}"
