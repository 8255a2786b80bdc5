"""A web site on the loopback address, and made-up names that lead to it."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .network import Watch

# No name reaches a real resolver. One under example.com is noted, and leads to this machine.
_NAMES = """
import socket
real = socket.getaddrinfo

def getaddrinfo(host, *arguments, **options):
    if isinstance(host, str) and host.endswith(".example.com"):
        with open({path!r}, "a") as file:
            print(host, file=file)
        if host.startswith("missing."):
            raise socket.gaierror("There is no such name.")
        host = "127.0.0.1"
    return real(host, *arguments, **options)

socket.getaddrinfo = getaddrinfo
"""


class Names(Watch):
    def __init__(self, folder):
        super().__init__(folder)
        self._lookups = folder / "lookups"
        self.reset()
        with (folder / "sitecustomize.py").open("a") as file:
            file.write(_NAMES.format(path=str(self._lookups)))

    def lookups(self):
        return self._lookups.read_text().split()

    def reset(self):
        self._lookups.write_text("")


class Site(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.paths, self.headers = {}, [], []
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def page(self, path, body=b"", kind="text/plain", status=200, **headers):
        """Returns the page's address. With a body of None, the answer never ends."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = status, {"Content-Type": kind, **headers}, body
        return self.url + path

    def redirect(self, path, location, **headers):
        return self.page(path, status=302, Location=location, **headers)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.server.headers.append(dict(self.headers))
        status, headers, body = self.server.pages[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            if body is None:
                self.rfile.read()
            else:
                self.wfile.write(body.encode() if isinstance(body, str) else body)
        self.server.hung_up.set()

    def log_message(self, *arguments):
        pass
