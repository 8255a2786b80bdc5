"""A loopback GitHub, with the paging, rate limits and errors that GitHub's REST docs describe."""

import json
import threading
import time
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "ghp_loopback0123456789abcdef"
HANG_UP = "hang up"


@dataclass
class Seen:
    method: str
    path: str
    body: object


class FakeGitHub(ThreadingHTTPServer):
    """It is served under /api/v3, as GitHub Enterprise Server is."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v3"
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def reset(self):
        self.data = {}  # By path. A list is paged.
        self.answers = deque()  # Of (status, headers, body) or HANG_UP, given before any other.
        self.seen, self.too_early = [], []
        self.remaining, self.resets = 5000, time.time() + 3600

    def spend(self, seconds):
        """Use up the primary limit, as another program with the same token would."""
        self.remaining, self.resets, self._told = 0, int(time.time()) + seconds, False

    def answer(self, seen, token):
        self.seen.append(seen)
        if token != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if self.answers:
            return self.answers.popleft()
        if time.time() >= self.resets:
            self.remaining, self.resets = 5000, time.time() + 3600
        if self.remaining:
            self.remaining -= 1
            status, headers, body = self._serve(seen)
        else:
            self.too_early += [seen] * self._told
            self._told = True
            status, headers, body = 403, {}, {"message": "API rate limit exceeded for user ID 1."}
        limit = {"x-ratelimit-remaining": self.remaining, "x-ratelimit-reset": int(self.resets)}
        return status, headers | limit, body

    def _serve(self, seen):
        if seen.method != "GET":
            return (204, {}, None) if seen.method == "DELETE" else (201, {}, {"number": 7})
        _, _, path, query, _ = urlsplit(seen.path)
        if path not in self.data:
            return 404, {}, {"message": "Not Found"}
        data, query = self.data[path], dict(parse_qsl(query))
        if not isinstance(data, list):
            return 200, {}, data
        page, size = int(query.get("page", 1)), min(int(query.get("per_page", 30)), 100)
        last = -(-len(data) // size)
        pages = {"prev": page - 1, "first": 1} if page > 1 else {}
        pages |= {"next": page + 1, "last": last} if page < last else {}
        links = [
            f'<{self.url}{path}?{urlencode(query | {"page": number})}>; rel="{name}"'
            for name, number in pages.items()
        ]
        headers = {"link": ", ".join(links)} if links else {}
        return 200, headers, data[(page - 1) * size : page * size]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path.removeprefix("/api/v3"), json.loads(sent or "null"))
        answer = self.server.answer(seen, self.headers.get("Authorization"))
        if answer == HANG_UP:
            return
        status, headers, body = answer
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond
