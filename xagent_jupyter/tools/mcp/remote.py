"""An MCP server's tool as one of ours: its name, its schema, its approval and its result."""

import json
import re
from base64 import b64decode, b64encode
from contextlib import suppress
from hashlib import sha256
from typing import Any, Protocol, cast

from mcp import types

from ...protocol import limits
from ...protocol.chat import ToolSpec
from ...protocol.events import Access, Shown
from ...protocol.outputs import Image, Output, Plain
from ..api import Action, Context, Tool, ToolError, Use, headline
from ..files.decoding import image_kind

# These are the limits of the strictest providers.
NAME_CHARACTERS = 64
DESCRIPTION_CHARACTERS = 1024


class Remote(Protocol):
    name: str

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult: ...


class _CallRemote(Use):
    tool: str
    arguments: dict[str, Any]

    async def action(self, context: Context) -> Action:
        what = f"{self.tool} on the MCP server {cast(Remote, context.owner).name}"
        given = json.dumps(self.arguments, indent=2, ensure_ascii=False)
        return Action(headline(f"Call {what}"), [Shown(given, "json", what)])

    async def run(self, context: Context) -> None:
        result = await cast(Remote, context.owner).call(self.tool, self.arguments)
        context.show(*_outputs(result))
        if result.is_error:
            raise ToolError


def tool_for(tool: types.Tool, strict: bool, connection: Remote) -> Tool:
    """Wrap a server's tool. Its hints, such as read-only, cannot be trusted and are ignored."""
    description = (tool.description or tool.title or tool.name).strip()[:DESCRIPTION_CHARACTERS]
    schema = {k: v for k, v in tool.input_schema.items() if k not in ("$schema", "title")}
    schema = {"type": "object", "properties": {}} | schema
    spec = ToolSpec(name_for(connection.name, tool.name), description, schema)
    access: Access = "always" if strict else "asks"
    return Tool(spec, lambda given: _CallRemote(tool.name, given), access, connection)


def name_for(server: str, tool: str) -> str:
    """A tool's name, made from these two alone, so a permission never passes to another tool."""
    name = f"{server}__{tool}"
    safe = re.sub(r"[^A-Za-z0-9_-]|^(?![A-Za-z])", "_", name)
    if safe == name and len(name) <= NAME_CHARACTERS and name.index("__") == len(server):
        return name
    mark = sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]
    return f"{safe[: NAME_CHARACTERS - 9]}_{mark}"


def _outputs(result: types.CallToolResult) -> list[Output]:
    outputs = [_output(block, result.is_error) for block in result.content]
    # A server should repeat its structured result as text, and most do.
    if result.structured_content is not None and not any(b.type == "text" for b in result.content):
        outputs.append(Plain(json.dumps(result.structured_content, ensure_ascii=False), "value"))
    return outputs


def _output(block: types.ContentBlock, failed: bool) -> Output:
    match block:
        case types.TextContent(text=text):
            return Plain(text, "error" if failed else "value")
        case types.ImageContent(data=data) if image := _image(data):
            return image
        case types.EmbeddedResource(resource=types.TextResourceContents(uri=uri, text=text)):
            return Plain(f"[{uri}]\n{text}", "value")
        case types.EmbeddedResource(resource=resource):
            return Plain(f"[{resource.uri}: binary data that cannot be shown]", "value")
        case types.ResourceLink(name=name, uri=uri):
            return Plain(f"[{name}: {uri}]", "value")
    size = len(block.data) * 3 // 4
    return Plain(f"[{size:,} bytes of {block.mime_type} that cannot be shown]", "value")


def _image(encoded: str) -> Image | None:
    """The image, if its bytes are a small enough PNG or JPEG. The stated type is not trusted."""
    with suppress(ValueError):
        data = b64decode(encoded)
        if (kind := image_kind(data)) in ("png", "jpeg") and len(data) <= limits.IMAGE_BYTES:
            return Image("[image]", f"data:image/{kind};base64,{b64encode(data).decode()}")
    return None
