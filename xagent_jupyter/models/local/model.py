"""One reply from the embedded model."""

import json
from contextlib import aclosing
from typing import Any

from msgspec.structs import replace

from ...protocol.chat import Completion, Listener, Part, Request, Text, ToolCall, Usage
from .runtime.server import CONTEXT_TOKENS, Server
from .steering.fence import FenceParser
from .steering.moves import Move, choose, correct
from .steering.prompt import PYTHON, render

SAMPLING = {"temperature": 0, "n_predict": 768, "timings_per_token": True}


class LocalModel:
    def __init__(self, name: str, server: Server) -> None:
        self.name = name
        self.context_tokens = CONTEXT_TOKENS
        self._server = server

    async def complete(self, request: Request, listener: Listener) -> Completion:
        try:
            await self._server.ready(listener.progress)
            move = choose(request)
            first = await self._reply(request, move, listener)
            match first.parts:
                case [Text(answer)] if retry := correct(request, move, answer):
                    listener.restart()
                    second = await self._reply(request, retry, listener)
                    return replace(second, usage=first.usage + second.usage)
            return first
        finally:
            listener.progress("")

    async def _reply(self, request: Request, move: Move, listener: Listener) -> Completion:
        chat = render(request.messages, move.note)
        fence, written = FenceParser(), ""
        last: dict[str, Any] = {}

        def hear(chunk: str, *, final: bool = False) -> None:
            prose, code = ("", chunk) if move.tool else fence.feed(chunk, last=final)
            if prose:
                listener.text(prose)
            if code:
                listener.code(code)

        hear(move.opening)
        listener.progress("Reading the request")
        stream = self._server.stream(chat, move.opening + move.cue, SAMPLING | move.options)
        async with aclosing(stream):
            async for last in stream:
                if reading := last.get("prompt_progress"):
                    new = reading["total"] - reading["cache"]
                    done = reading["processed"] - reading["cache"]
                    listener.progress("Reading the request", done / new if new else 1)
                elif chunk := last["content"]:
                    if not written:
                        listener.progress("")
                    written += chunk
                    hear(chunk)
                    if fence.closed:
                        break
        hear("", final=True)

        parts: list[Part] = [Text(fence.prose)] if fence.prose else []
        if move.tool:
            parts.append(ToolCall(move.tool, written))
        elif fence.code:
            parts.append(ToolCall(PYTHON, json.dumps({"code": fence.code})))
        usage = Usage(
            input_tokens=last["tokens_evaluated"],
            output_tokens=last["tokens_predicted"],
            cached_tokens=last.get("timings", {}).get("cache_n", 0),
        )
        return Completion(parts, usage, cut_off=last.get("stop_type") == "limit")
