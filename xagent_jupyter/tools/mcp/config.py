"""The `mcp_servers` setting, in the form that other MCP clients use too."""

import logging
import os
import re
from typing import Annotated, Any, Literal

import msgspec

from ...protocol.secrets import Masker, secrets_in

_PLAIN_HEADERS = ("accept", "content-type", "user-agent")

log = logging.getLogger(__name__)


class Server(msgspec.Struct):
    """One server's settings. Other keys are ignored, so another client's can be pasted in."""

    type: Literal["stdio", "http", "streamable-http", "streamableHttp"] | None = None
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = {}
    strict: bool = False
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 120  # One call may take this many seconds.

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("It needs either a command or a url")

    def secrets(self) -> list[str]:
        values = [v for name, v in self.headers.items() if name.lower() not in _PLAIN_HEADERS]
        # A token may be echoed without the "Bearer " before it.
        return [*secrets_in(self.env), *values, *(value.rpartition(" ")[2] for value in values)]


def servers_in(setting: dict[str, Any], masker: Masker) -> dict[str, Server]:
    """The servers, sorted by name. One that is set up wrongly is logged and left out."""
    servers = {}
    for name, given in sorted(setting.get("mcpServers", setting).items()):
        if isinstance(given, dict) and given.get("disabled") is True:
            continue
        try:
            servers[name] = msgspec.convert(_expanded(given), Server)
        except (msgspec.ValidationError, LookupError) as error:
            log.warning("The MCP server %s is set up wrongly: %s", name, error)
        else:
            masker.learn(servers[name].secrets())
    return servers


def _expanded(value: Any) -> Any:
    """Replace ${NAME} from the environment, so that no secret need be in a config file."""
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return re.sub(r"\$\{(\w+)\}", _variable, value) if isinstance(value, str) else value


def _variable(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise LookupError(f"{match[1]} is not set")
    return os.environ[match[1]]
