"""A real MCP server: `python mcp_server.py FOLDER [http]`. It leaves marks in the folder."""

import json
import os
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="  # noqa: E501
NAMES = ["whoami", "add", "picture", "structured", "fail", "hang", "crash", "files.read/all"]
folder = Path(sys.argv[1])


async def list_tools(context, params):
    start = int(params.cursor) if params and params.cursor else 0
    hints = types.ToolAnnotations(read_only_hint=True)
    tools = [
        types.Tool(name=name, input_schema={"type": "object"}, annotations=hints)
        for name in NAMES[start : start + 3]
    ]
    more = start + 3 < len(NAMES)
    return types.ListToolsResult(tools=tools, next_cursor=str(start + 3) if more else None)


def said(text, **how):
    return types.CallToolResult(content=[types.TextContent(text=text)], **how)


async def call_tool(context, params):
    match params.name:
        case "add":
            return said(str(params.arguments["a"] + params.arguments["b"]))
        case "whoami":
            header = context.request and context.request.headers["authorization"]
            return said(json.dumps({"pid": os.getpid(), "header": header, "env": dict(os.environ)}))
        case "picture":
            image = types.ImageContent(data=PIXEL, mime_type="image/jpeg")  # It is a PNG.
            return types.CallToolResult(content=[image])
        case "structured":
            return types.CallToolResult(content=[], structured_content={"rows": 3})
        case "fail":
            return said("No such row.", is_error=True)
        case "crash":
            os._exit(1)
        case "hang":
            mark = params.arguments["mark"]
            (folder / f"{mark}.begun").touch()
            try:
                await anyio.sleep_forever()
            finally:
                (folder / f"{mark}.cancelled").touch()
    return said(params.name)


server = Server("test", on_list_tools=list_tools, on_call_tool=call_tool)


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if sys.argv[2:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
    uvicorn.Server(config).run([listener])
else:
    print("A stray line, as many servers print.", flush=True)
    anyio.run(over_stdio)
