"""What a family of tools may ask of the server that it runs in."""

from typing import Any, Protocol


class Page(Protocol):
    async def ask(self, request: dict[str, Any]) -> list[dict[str, Any]]:
        """Raises `ToolError` if the page refuses, or does not answer."""


class Pages(Protocol):
    def holding(self, path: str) -> Page | None: ...


class Settings(Protocol):
    """Tools read this much of the extension. `server/app.py` describes its traits."""

    mcp_servers: dict[str, Any]
    ssh_hosts: list[str]
    ssh_config: str
    github_url: str
    private: bool  # A kernel has started this server for itself.

    @property
    def pages(self) -> Pages: ...


class Server(Protocol):
    """Tools use this much of Jupyter's `ServerApp`. An operator can replace either manager."""

    session_manager: Any
    contents_manager: Any
