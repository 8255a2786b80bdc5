"""GitHub, through its REST API. Models know that API, so two tools cover all of it."""

import asyncio
import json
import os
import re
from base64 import b64encode
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from msgspec import Meta

from ...protocol.events import Shown
from ...protocol.outputs import Plain
from ..api import Action, Context, Family, Setup, Tool, ToolError, Use, headline
from .reading import decoded, readable, status

if TYPE_CHECKING:
    from .client import Client

_FILE = re.compile(r"(repos/[^/]+/[^/]+|repositories/\d+)/contents/")


class GithubRead(Use):
    """GET a GitHub REST API path, such as /repos/OWNER/REPO/issues?state=open or
    /repos/OWNER/REPO/contents/FILE. Lists are followed for up to `pages` pages."""

    access = "free"
    path: str
    pages: Annotated[int, Meta(ge=1, le=10)] = 3

    async def action(self, context: Context) -> Action:
        url = _client(context).url(self.path)
        return Action(headline(f"Read {self.path} on GitHub"), [Shown(f"GET {url}")])

    async def run(self, context: Context) -> str | None:
        client = _client(context)
        url = client.url(self.path)
        for _ in range(self.pages):
            response = await client.get(url, context)
            text = await asyncio.to_thread(readable, response, client.base, context.masker.mask)
            # 204 is how GitHub says yes, and 202 that it is still working the answer out.
            context.show(
                Plain(f"{status(response) if response.status_code in (202, 204) else text}\n")
            )
            if not (following := response.links.get("next", {}).get("url")):
                return None
            url = str(response.url.join(following))
            if not client.serves(url):
                return "[There is more, but at another address, which is not sent the token.]"
        return f"[There is more. Read on at {url.removeprefix(client.base)}]"


class GithubWrite(Use):
    """Change something through GitHub's REST API, such as POST /repos/OWNER/REPO/issues. To PUT
    a file's contents, give `text` in the body in place of base64 `content`."""

    access = "always"
    not_undone = "It was done on GitHub."
    method: Literal["POST", "PATCH", "PUT", "DELETE"]
    path: str
    body: dict[str, Any] | None = None

    async def action(self, context: Context) -> Action:
        shown, body = [Shown(f"{self.method} {_client(context).url(self.path)}")], self._body()
        if body is not None:
            shown.append(Shown(json.dumps(body, indent=2, ensure_ascii=False), "json", "Body"))
            # Nobody can approve base64 by reading it.
            if self._is_file() and (text := decoded(body.get("content"))):
                shown.append(Shown(text, label="Its content, decoded"))
        return Action(headline(f"{self.method} {self.path} on GitHub"), shown)

    async def run(self, context: Context) -> str:
        client = _client(context)
        response = await client.send(self.method, client.url(self.path), self._body(), context)
        if not response.is_success:
            target = response.headers.get("location", "").removeprefix(client.base)
            raise ToolError(f"Nothing was changed. GitHub says that this has moved to {target}")
        text = await asyncio.to_thread(readable, response, client.base, context.masker.mask)
        return f"{status(response)}\n{text}".rstrip()

    def _is_file(self) -> bool:
        return self.method == "PUT" and bool(_FILE.search(self.path))

    def _body(self) -> dict[str, Any] | None:
        if not (self.body and self._is_file() and isinstance(self.body.get("text"), str)):
            return self.body
        body = dict(self.body)
        body["content"] = b64encode(body.pop("text").encode()).decode()
        return body


class GitHub(Family):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
        setup.masker.learn([self._token])
        self._tools = [Tool.of(use, self) for use in (GithubRead, GithubWrite) if self._token]

    @cached_property
    def client(self) -> "Client":
        from .client import Client  # Not at the top, since every server loads this module.

        return Client(self.setup.settings.github_url, self._token)

    async def tools(self) -> list[Tool]:
        return self._tools

    async def close(self) -> None:
        if "client" in vars(self):
            await self.client.close()


def _client(context: Context) -> "Client":
    return cast(GitHub, context.owner).client
