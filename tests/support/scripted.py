"""A strict OpenAI-compatible server that gives the replies it is told to."""

import json
import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

NAME = "openai-chat:scripted"
KEY = "sk-scripted-0123456789abcdef"
_ids = count(1)


class Gate:
    """Holds a reply in the middle of its stream."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def wait(self):
        assert self.reached.wait(60), "the model was never asked for this reply"

    def open(self):
        self.opened.set()


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # Of (tool, arguments).
    reasoning: str = ""
    gate: Gate | None = None  # Held after the text, before the calls and the end.
    delay: float = 0
    pace: float = 0  # Seconds between two chunks.
    finish: str | None = None  # In any format: "length", "broken" (no end) or "dropped".
    status: int = 200  # For any other, `text` is the error's message.
    headers: dict = field(default_factory=dict)
    raw: list | None = None  # Chunks to send in place of all the above.

    def __add__(self, other):
        return Reply(self.text + other.text, self.calls + other.calls, gate=self.gate or other.gate)


def say(text, **how):
    return Reply(text, **how)


def call(tool, gate=None, **arguments):
    return Reply(calls=[(tool, arguments)], gate=gate)


def python(code, gate=None):
    return call("run_python", gate, code=code)


def plan(*steps):
    """Steps as "id", or as "id:dependency,dependency". The title of step x is "Do x."."""
    pairs = [step.partition(":")[::2] for step in steps]
    return call(
        "plan",
        steps=[
            {"id": name, "title": f"Do {name}.", "depends_on": needs.split(",") if needs else []}
            for name, needs in pairs
        ],
    )


def fail(status, message="Something went wrong.", **headers):
    return Reply(message, status=status, headers=headers)


class Request(dict):
    """The body. It also has the `path` and the `headers`."""

    @property
    def messages(self):
        return self.get("messages", [])

    @property
    def text(self):
        return "\n".join(content(message) for message in self.messages)

    @property
    def last(self):
        return content(self.messages[-1])

    @property
    def results(self):
        return [result for result, _ in self._results()]

    @property
    def effects(self):
        """What the model is told that each call has changed."""
        return [effects.removesuffix("]") for _, effects in self._results()]

    def _results(self):
        told = (content(message) for message in self.messages if message["role"] == "tool")
        return [text.partition("\n[Effects: ")[::2] for text in told]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.get("tools", [])]

    @property
    def step(self):
        """The title of the plan's step that this request is for, if it is for one."""
        return self.text.partition("all that you should do: ")[2].partition("\n")[0]


def content(message):
    value = message.get("content") or ""
    return value if isinstance(value, str) else "".join(part.get("text", "") for part in value)


def fault_in(messages):
    """Why a strict provider would refuse this history."""
    due, seen = [], set()
    for message in messages:
        if not (message.get("content") or message.get("tool_calls")):
            return f"An empty message of the {message['role']}"
        for part in message["content"] if isinstance(message.get("content"), list) else ():
            if part["type"] == "image_url" and not (
                message["role"] == "user" and part["image_url"]["url"].startswith("data:image/")
            ):
                return "An image must be a data: URL, in a message of the user"
        if message["role"] == "tool":
            if message["tool_call_id"] not in due:
                return f"A result for no call: {message['tool_call_id']!r}"
            due.remove(message["tool_call_id"])
            continue
        if due:
            break
        for made in message.get("tool_calls") or []:
            if not 0 < len(made["id"]) <= 40 or made["id"] in seen:
                return f"An empty, long or repeated id: {made['id']!r}"
            json.loads(made["function"]["arguments"])
            seen.add(made["id"])
            due.append(made["id"])
    return f"Calls with no result: {due}" if due else None


class ScriptedModel(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, handler=None, tls=None):
        super().__init__(("127.0.0.1", 0), handler or Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.address}/v1"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self._gates = []
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def environment(self):
        return {"XAGENT_MODEL": NAME, "OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY}

    def reset(self):
        for gate in self._gates:
            gate.open()
        self._gates, self._scripts = [], {}
        self.requests, self.faults, self.keys = [], [], []
        self.asked, self.ended = [], []  # When each request came in, and each stream ended.
        self.respond = self._next
        self.loaded = {}  # As Ollama would list them: the context of each model.

    def script(self, *replies, when=""):
        """Queue replies. `when` keeps them for requests that hold that text."""
        self._scripts.setdefault(when, deque()).extend(replies)

    def script_step(self, name, *replies):
        self.script(*replies, when=f"all that you should do: Do {name}.")

    def _next(self, request):
        # What is told of earlier cells may hold any earlier prompt.
        said = map(content, request.messages)
        text = "\n".join(one for one in said if not re.search(r"## Cell|un in this kernel", one))
        for when in sorted(self._scripts, key=len, reverse=True):
            if when in text and self._scripts[when]:
                return self._scripts[when].popleft()
        return fail(400, "The script has no reply left.")

    def hold(self, gate):
        if gate:
            self._gates.append(gate)
            gate.reached.set()
            gate.opened.wait(170)

    def handle_error(self, request, client_address):
        """A client that hangs up mid-reply is what Stop looks like."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    key_header = "Authorization"
    stream_type = "text/event-stream"

    def log_message(self, *args):
        pass

    def do_GET(self):
        models = [{"name": n, "context_length": size} for n, size in self.server.loaded.items()]
        self.answer(Reply(status=200 if self.path == "/api/ps" else 404), {"models": models})

    def do_POST(self):
        model = self.server
        model.asked.append(time.perf_counter())
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        request.path, request.headers = self.path, self.headers
        model.keys.append(self.headers.get(self.key_header, "").removeprefix("Bearer "))
        model.requests.append(request)
        if fault := self.fault_in(request):
            model.faults.append(fault)
        reply = fail(400, fault) if fault else model.respond(request)
        time.sleep(reply.delay)
        if reply.status != 200:
            return self.refuse(reply)
        self.begin(reply, self.stream_type, {"Transfer-Encoding": "chunked"})
        for item in self.chunks(request, reply) if reply.raw is None else reply.raw:
            self.emit(item if isinstance(item, bytes) else self.frame(item))
            if reply.pace:
                time.sleep(reply.pace)
        model.ended.append(time.perf_counter())
        return self.emit(b"")

    def fault_in(self, request):
        if not self.headers["Content-Type"].startswith("application/json"):
            return "The body must be JSON"
        return fault_in(request.messages)

    def breaks(self, reply):
        if reply.finish == "dropped":
            raise ConnectionError
        return reply.finish == "broken"

    def frame(self, item):
        return f"data: {json.dumps(item)}\n\n".encode()

    def error(self, reply):
        return {"error": {"message": reply.text}}

    def refuse(self, reply):
        self.answer(reply, self.error(reply))

    def answer(self, reply, value):
        body = json.dumps(value).encode()
        self.begin(reply, "application/json", {"Content-Length": len(body)})
        self.wfile.write(body)

    def begin(self, reply, kind, headers):
        self.send_response(reply.status)
        for name, value in {"Content-Type": kind, **headers, **reply.headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def emit(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def chunks(self, request, reply):
        yield chunk({"role": "assistant"})
        for name, text in ("reasoning_content", reply.reasoning), ("content", reply.text):
            yield from (chunk({name: piece}) for piece in pieces(text))
        self.server.hold(reply.gate)
        if self.breaks(reply):
            return
        for index, (tool, arguments) in enumerate(reply.calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            start = {"id": f"call_{next(_ids)}", "type": "function"}
            for piece in (
                start | {"function": {"name": tool, "arguments": text[:5]}},
                {"function": {"arguments": text[5:]}},
            ):
                yield chunk({"tool_calls": [{"index": index} | piece]})
        yield chunk({}, reply.finish or ("tool_calls" if reply.calls else "stop"))
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        yield chunk({}) | {"choices": [], "usage": usage, "model": request["model"]}
        yield b"data: [DONE]\n\n"


def pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def chunk(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    head = {"id": "r", "object": "chat.completion.chunk", "created": 1, "model": ""}
    return head | {"choices": [choice]}
