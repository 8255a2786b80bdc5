"""The scripted model in each provider's own format. Each refuses what its provider documents that
it refuses, and gives reasoning and cache hits only when they are asked for."""

import json
import re
import struct
from base64 import b64decode, b64encode
from hashlib import sha256
from itertools import count, pairwise
from urllib.parse import unquote
from zlib import crc32

from .scripted import Handler, pieces

IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_ids = count(1)


def signed(*facts):
    """A signature that is good for these facts only. Marks for the cache may move."""
    return b64encode(
        sha256(json.dumps(_unmarked(facts), sort_keys=True).encode()).digest()
    ).decode()


def _unmarked(value):
    if isinstance(value, dict):
        return {name: _unmarked(item) for name, item in value.items() if name != "cache_control"}
    if isinstance(value, list | tuple):
        return [_unmarked(v) for v in value if not (isinstance(v, dict) and "cachePoint" in v)]
    return value


def _bytes(text):
    return b64decode(text, altchars=b"-_")


class _Provider(Handler):
    def fault_in(self, request):
        return next(self.faults(request), None)

    def frame(self, event):
        return f"event: {event['type']}\n".encode() + super().frame(event)

    def chunks(self, request, reply):
        """`events` yields None where the words are over."""
        for event in self.events(request, reply):
            if event is not None:
                yield event
                continue
            self.server.hold(reply.gate)
            if self.breaks(reply):
                return


class Anthropic(_Provider):
    def error(self, reply):
        return {"type": "error", "error": {"type": "api_error", "message": reply.text}}

    def signature(self, request, place, thinking):
        before = request.get("system"), request.get("tools"), request.messages[:place]
        return signed(request["model"], before, thinking)

    def faults(self, request):
        if not ("anthropic-version" in request.headers and request.get("max_tokens")):
            yield "anthropic-version and max_tokens are required"
        if {request.messages[0]["role"], request.messages[-1]["role"]} != {"user"}:
            yield "The conversation must start and end with a user message"
        if json.dumps(request).count('"cache_control":') > 4:
            yield "A maximum of 4 blocks with cache_control may be provided"
        due, seen = [], set()
        for place, message in enumerate(request.messages):
            blocks = message["content"]
            blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
            results = [b["tool_use_id"] for b in blocks if b["type"] == "tool_result"]
            if not blocks:
                yield f"messages.{place}: all messages must have non-empty content"
            if results != due or any(b["type"] != "tool_result" for b in blocks[: len(due)]):
                yield f"messages.{place}: tool_use ids need tool_result blocks right after"
            due = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for block in blocks:
                match block:
                    case {"type": "text", "text": text} if not text.strip():
                        yield "text content blocks must contain non-whitespace text"
                    case {"type": "tool_use", "id": name, "input": given}:
                        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", block["name"]):
                            yield "tool_use.name: String should match pattern"
                        if name in seen or not re.fullmatch(r"[a-zA-Z0-9_-]+", name):
                            yield f"tool_use.id must be unique, and match the pattern: {name}"
                        if not isinstance(given, dict):
                            yield "tool_use.input: Input should be a valid dictionary"
                        seen.add(name)
                    case {"type": "image", "source": source}:
                        if source["media_type"] not in IMAGES or ":" in source["data"]:
                            yield "image.source: not a supported image in base64"
                    case {"type": "thinking", "thinking": thinking, "signature": signature}:
                        if signature != self.signature(request, place, thinking):
                            yield f"messages.{place}: Invalid `signature` in `thinking` block"
                        if "cache_control" in block:
                            yield "cache_control cannot be set for thinking blocks"

    def events(self, request, reply):
        cached = 800 * ("cache_control" in request or "cache_control" in str(request.messages[-1]))
        usage = {"input_tokens": 1000 - cached, "cache_read_input_tokens": cached}
        message = {"id": "msg", "type": "message", "role": "assistant", "content": []}
        message |= {"model": request["model"], "usage": usage | {"output_tokens": 1}}
        yield {"type": "message_start", "message": message}
        yield {"type": "ping"}
        places = count()

        def block(start, kind, name, text, *more):
            index = {"index": next(places)}
            yield {"type": "content_block_start", "content_block": start} | index
            for delta in [*({"type": kind, name: piece} for piece in pieces(text)), *more]:
                yield {"type": "content_block_delta", "delta": delta} | index
            yield {"type": "content_block_stop"} | index

        if reply.reasoning:
            shown = request.get("thinking", {}).get("display") == "summarized"
            thinking = reply.reasoning if shown else ""
            signature = self.signature(request, len(request.messages), thinking)
            start = {"type": "thinking", "thinking": "", "signature": ""}
            end = {"type": "signature_delta", "signature": signature}
            yield from block(start, "thinking_delta", "thinking", thinking, end)
        if reply.text:
            yield from block({"type": "text", "text": ""}, "text_delta", "text", reply.text)
        yield None
        for tool, arguments in reply.calls:
            start = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": tool, "input": {}}
            yield from block(start, "input_json_delta", "partial_json", json.dumps(arguments))
        reason = {"length": "max_tokens"}.get(reply.finish, reply.finish)
        delta = {"stop_reason": reason or ("tool_use" if reply.calls else "end_turn")}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 100}}
        yield {"type": "message_stop"}


class Responses(_Provider):
    def faults(self, request):
        items = request["input"]
        calls, results = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        if calls != results:
            yield "No tool output found for a function call"
        if len(set(calls)) < len(calls) or not all(0 < len(name) <= 64 for name in calls):
            yield "A call_id is empty, repeated or longer than 64"
        names = [item.get("id", "") for item in items]
        for item, after in zip(items, [*names[1:], ""], strict=True):
            kind, _, reply = item.get("id", "").partition("_")
            reply = reply.partition("_")[0]
            if item.get("type") == "reasoning":
                if item.get("encrypted_content") != signed(request["model"], item["id"]):
                    yield "The encrypted content could not be verified"
                if f"_{reply}_" not in after:
                    yield "An item of type 'reasoning' lacks its required following item"
            elif reply.endswith("r") and f"rs_{reply}_0" not in names:
                yield f"Item '{item['id']}' was provided without its required 'reasoning' item"
            elif kind not in ("", "fc", "msg"):
                yield f"Invalid id: {item['id']}"
            for part in item["content"] if isinstance(item.get("content"), list) else ():
                if "image" in part["type"] and not str(part["image_url"]).startswith("data:image/"):
                    yield "input_image needs an image_url that is a string"

    def events(self, request, reply):
        response = {"id": "resp", "object": "response", "created_at": 1, "model": request["model"]}
        begun = response | {"status": "in_progress", "output": []}
        yield {"type": "response.created", "response": begun}
        number, output = f"{next(_ids)}{'r' * bool(reply.reasoning)}", []

        def item(prefix, start, delta, text, whole):
            place = {"output_index": len(output)}
            start |= {"id": f"{prefix}_{number}_{len(output)}"}
            output.append(start | whole | {"status": "completed"})
            yield {"type": "response.output_item.added", "item": start} | place
            for piece in pieces(text):
                yield delta | place | {"item_id": start["id"], "delta": piece}
            yield {"type": "response.output_item.done", "item": output[-1]} | place

        if reply.reasoning:
            text = reply.reasoning if request.get("reasoning", {}).get("summary") else ""
            whole = {"summary": [{"type": "summary_text", "text": text}] if text else []}
            if "reasoning.encrypted_content" in request.get("include", ()):
                whole["encrypted_content"] = signed(request["model"], f"rs_{number}_0")
            delta = {"type": "response.reasoning_summary_text.delta", "summary_index": 0}
            yield from item("rs", {"type": "reasoning", "summary": []}, delta, text, whole)
        if reply.text:
            whole = {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
            start = {"type": "message", "role": "assistant", "content": []}
            delta = {"type": "response.output_text.delta", "content_index": 0}
            yield from item("msg", start, delta, reply.text, whole)
        yield None
        for tool, arguments in reply.calls:
            start = {"type": "function_call", "call_id": f"call_{next(_ids)}", "name": tool}
            text, delta = json.dumps(arguments), {"type": "response.function_call_arguments.delta"}
            yield from item("fc", start | {"arguments": ""}, delta, text, {"arguments": text})
        usage = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 800}}
        usage |= {"output_tokens": 100, "output_tokens_details": {"reasoning_tokens": 0}}
        end = response | {"status": "completed", "output": output, "usage": usage}
        if reply.finish == "length":
            end |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        yield {"type": f"response.{end['status']}", "response": end}


class Gemini(_Provider):
    key_header = "x-goog-api-key"
    frame = Handler.frame

    def error(self, reply):
        return {"error": {"code": reply.status, "message": reply.text, "status": "UNKNOWN"}}

    def model(self, request):
        return re.fullmatch(r"/v1beta/models/(.+):streamGenerateContent\?alt=sse", request.path)[1]

    def faults(self, request):
        turns = request["contents"]
        if {turns[0]["role"], turns[-1]["role"]} != {"user"}:
            yield "The conversation must start and end with a user turn"

        def named(turn, kind):
            return [part[kind]["name"] for part in turn["parts"] if kind in part]

        for before, turn in pairwise(turns):
            if named(before, "functionCall") != named(turn, "functionResponse"):
                yield "The function response parts must match the function call parts before them"
            if named(turn, "functionCall") and before["role"] != "user":
                yield "A function call turn must come immediately after a user turn"
        for turn in turns:
            calls = [part for part in turn["parts"] if "functionCall" in part]
            if not turn["parts"] or {"text": ""} in turn["parts"]:
                yield "contents.parts must not be empty"
            if calls and "thoughtSignature" not in calls[0]:
                yield "Function call is missing a thought_signature in functionCall parts"
            for part in turn["parts"]:
                given = _bytes(part.get("thoughtSignature", ""))
                right = _bytes(self.signature(request, part.get("functionCall", {})))
                if given not in (b"", right, b"skip_thought_signature_validator"):
                    yield "Corrupted thought signature"
                image = part.get("inlineData")
                if image and image.get("mimeType", image.get("mime_type")) not in IMAGES:
                    yield "Unsupported MIME type"

    def signature(self, request, call):
        return signed(self.model(request), call.get("name"), call.get("args"))

    def events(self, request, reply):
        def event(parts, **more):
            candidate = {"content": {"role": "model", "parts": parts}} | more
            return {"candidates": [candidate], "modelVersion": self.model(request)}

        thinking = request.get("generationConfig", {}).get("thinkingConfig", {})
        if thinking.get("includeThoughts") or thinking.get("include_thoughts"):
            yield from (event([{"text": p, "thought": True}]) for p in pieces(reply.reasoning))
        yield from (event([{"text": piece}]) for piece in pieces(reply.text))
        yield None
        # Calls have no ids, and only the first is signed.
        parts = [{"functionCall": {"name": tool, "args": given}} for tool, given in reply.calls]
        parts = parts or [{"text": ""}]
        parts[0]["thoughtSignature"] = self.signature(request, parts[0].get("functionCall", {}))
        usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 800}
        usage |= {"candidatesTokenCount": 60, "thoughtsTokenCount": 40, "totalTokenCount": 1100}
        reason = "MAX_TOKENS" if reply.finish == "length" else "STOP"
        yield event(parts, finishReason=reason) | {"usageMetadata": usage}


class Bedrock(_Provider):
    """Converse, with a Claude model behind it."""

    stream_type = "application/vnd.amazon.eventstream"

    def error(self, reply):
        return {"message": reply.text}

    def frame(self, event):
        ((kind, body),) = event.items()
        fields = {b":event-type": kind.encode(), b":message-type": b"event"}
        head = b"".join(
            bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
            for name, value in fields.items()
        )
        payload = json.dumps(body).encode()
        data = struct.pack(">II", len(head) + len(payload) + 16, len(head))
        data += struct.pack(">I", crc32(data)) + head + payload
        return data + struct.pack(">I", crc32(data))

    def signature(self, request, place, thinking):
        before = request.get("system"), request.get("toolConfig"), request.messages[:place]
        return signed(unquote(request.path), before, thinking)

    def faults(self, request):
        roles = [message["role"] for message in request.messages]
        if roles != ["user", "assistant"] * (len(roles) // 2) + ["user"]:
            yield "A conversation must alternate between user and assistant roles"
        if json.dumps(request).count('"cachePoint":') > 4:
            yield "A maximum of 4 cache points may be provided"
        due = []
        for place, message in enumerate(request.messages):
            blocks = message["content"]
            if due != [b["toolResult"]["toolUseId"] for b in blocks if "toolResult" in b]:
                yield "Expected toolResult blocks for the toolUse blocks before them"
            due = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]
            if not all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in due):
                yield "toolUseId must satisfy the pattern"
            if due and "toolConfig" not in request:
                yield "The toolConfig field must be defined when using toolUse blocks"
            for block in blocks:
                match block:
                    case {"text": text} if not text.strip():
                        yield "The text field in the ContentBlock object is blank"
                    case {"reasoningContent": {"reasoningText": thought}}:
                        if thought["signature"] != self.signature(request, place, thought["text"]):
                            yield "Invalid `signature` in `thinking` block"

    def events(self, request, reply):
        yield {"messageStart": {"role": "assistant"}}
        places = count()

        def block(deltas, start=None):
            index = {"contentBlockIndex": next(places)}
            yield from [{"contentBlockStart": {"start": start} | index}] if start else []
            yield from ({"contentBlockDelta": {"delta": delta} | index} for delta in deltas)
            yield {"contentBlockStop": index}

        if reply.reasoning:
            shown = "summarized" in str(request.get("additionalModelRequestFields"))
            thinking = reply.reasoning if shown else ""
            end = {"signature": self.signature(request, len(request.messages), thinking)}
            deltas = [*({"text": piece} for piece in pieces(thinking)), end]
            yield from block({"reasoningContent": delta} for delta in deltas)
        if reply.text:
            yield from block({"text": piece} for piece in pieces(reply.text))
        yield None
        for tool, arguments in reply.calls:
            start = {"toolUse": {"toolUseId": f"tooluse_{next(_ids)}", "name": tool}}
            yield from block([{"toolUse": {"input": json.dumps(arguments)}}], start)
        reason = "max_tokens" if reply.finish == "length" else "end_turn"
        yield {"messageStop": {"stopReason": reason}}
        cached = 800 * ("cachePoint" in str(request.messages[-1]))
        usage = {"inputTokens": 1000 - cached, "cacheReadInputTokens": cached, "outputTokens": 100}
        yield {"metadata": {"usage": usage | {"totalTokens": 1100}, "metrics": {"latencyMs": 1}}}
