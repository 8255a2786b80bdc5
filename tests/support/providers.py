"""The scripted model, in the formats of Anthropic's Messages and OpenAI's Responses."""

import json
from itertools import count

from .scripted import Handler, Request, fail

_ids = count(1)


class _Provider(Handler):
    def do_POST(self):
        model = self.server
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        model.requests.append(request)
        if fault := self.fault_in(request):
            model.faults.append(fault)
        reply = fail(400, fault) if fault else model.respond(request)
        if reply.status != 200:
            return self.refuse(reply)
        self.begin(reply, "text/event-stream", {"Transfer-Encoding": "chunked"})
        events = list(self.events(request, reply))
        for event in events[:-2] if reply.finish == "broken" else events:
            self.emit(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return self.emit(b"")


class Anthropic(_Provider):
    def fault_in(self, request):
        due = []
        for place, message in enumerate(request["messages"]):
            blocks = message["content"]
            results = [b["tool_use_id"] for b in blocks[: len(due)] if b["type"] == "tool_result"]
            if results != due:
                return f"messages.{place}: tool_use ids need tool_result blocks right after"
            due = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for block in blocks:
                if block["type"] == "text" and not block["text"].strip():
                    return "text content blocks must contain non-whitespace text"
                if block["type"] == "thinking" and block["signature"] != signed(block["thinking"]):
                    return "Invalid `signature` in `thinking` block"
        return None

    def events(self, request, reply):
        usage = {"input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 1}
        message = {"id": "msg", "type": "message", "role": "assistant", "content": []}
        yield {
            "type": "message_start",
            "message": message | {"model": request["model"], "usage": usage},
        }
        blocks = []
        if reply.reasoning:
            deltas = [
                {"type": "thinking_delta", "thinking": reply.reasoning},
                {"type": "signature_delta", "signature": signed(reply.reasoning)},
            ]
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        if reply.text:
            blocks.append(
                ({"type": "text", "text": ""}, [{"type": "text_delta", "text": reply.text}])
            )
        for tool, arguments in reply.calls:
            start = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": tool, "input": {}}
            blocks.append(
                (start, [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}])
            )
        for index, (start, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
            yield {"type": "content_block_stop", "index": index}
        reason = {"length": "max_tokens"}.get(
            reply.finish, "tool_use" if reply.calls else "end_turn"
        )
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": {"output_tokens": 100},
        }
        yield {"type": "message_stop"}


class Responses(_Provider):
    def fault_in(self, request):
        items = request["input"]
        calls, results = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        if calls != results:
            return "No tool output found for a function call"
        for item in items:
            if item.get("type") == "reasoning" and item["encrypted_content"] != signed(
                item["summary"][0]["text"]
            ):
                return "The encrypted content could not be verified"
        return None

    def events(self, request, reply):
        response = {"id": "resp", "object": "response", "created_at": 1, "model": request["model"]}
        yield {
            "type": "response.created",
            "response": response | {"status": "in_progress", "output": []},
        }
        items = []
        if reply.reasoning:
            summary = {"type": "summary_text", "text": reply.reasoning}
            whole = {"summary": [summary], "encrypted_content": signed(reply.reasoning)}
            delta = {"type": "response.reasoning_summary_text.delta", "summary_index": 0}
            items.append(
                ("rs", {"type": "reasoning", "summary": []}, delta, reply.reasoning, whole)
            )
        if reply.text:
            whole = {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
            start = {"type": "message", "role": "assistant", "content": []}
            delta = {"type": "response.output_text.delta", "content_index": 0}
            items.append(("msg", start, delta, reply.text, whole))
        for tool, arguments in reply.calls:
            start = {
                "type": "function_call",
                "call_id": f"call_{next(_ids)}",
                "name": tool,
                "arguments": "",
            }
            text, delta = json.dumps(arguments), {"type": "response.function_call_arguments.delta"}
            items.append(("fc", start, delta, text, {"arguments": text}))
        output = []
        for index, (prefix, start, delta, text, whole) in enumerate(items):
            item, place = start | {"id": f"{prefix}_{next(_ids)}"}, {"output_index": index}
            output.append(item | whole | {"status": "completed"})
            yield {"type": "response.output_item.added", "item": item} | place
            yield delta | place | {"item_id": item["id"], "delta": text}
            yield {"type": "response.output_item.done", "item": output[-1]} | place
        usage = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 800}}
        usage |= {"output_tokens": 100, "output_tokens_details": {"reasoning_tokens": 0}}
        end = response | {"status": "completed", "output": output, "usage": usage}
        if reply.finish == "length":
            end |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        yield {"type": f"response.{end['status']}", "response": end}


def signed(reasoning):
    return f"signature-of-{len(reasoning)}"
