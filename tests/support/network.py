"""Ways to see where a server's traffic goes."""

import select
import socket
from pathlib import Path

from .scripted import Handler

# Python runs this as it starts. What is not for this machine is noted, and then refused.
_HOOK = """
import sys

def note(event, arguments):
    if event == "socket.getaddrinfo":
        address = arguments[:2]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        address = arguments[1][:2]
    else:
        return
    host = address[0].decode() if isinstance(address[0], bytes) else address[0]
    ours = host in ("127.0.0.1", "::1", "localhost", None)
    if event != "socket.getaddrinfo" or not ours:
        with open({path!r}, "a") as file:
            print(f"{{host}}:{{address[1]}}", file=file)
    if not ours:
        raise OSError("This test allows only loopback.")

sys.addaudithook(note)
"""


class Watch:
    """Notes every address that a Python process with this `environment` turns to."""

    def __init__(self, folder):
        self._file = Path(folder, "addresses")
        self._file.touch()
        Path(folder, "sitecustomize.py").write_text(_HOOK.format(path=str(self._file)))
        self.environment = {"PYTHONPATH": str(folder)}

    def addresses(self):
        return set(self._file.read_text().split())


class Proxy(Handler):
    """For a `ScriptedModel`, whose `requests` are then the targets. Any host is this machine."""

    def note(self):
        self.server.requests.append(self.path)
        self.server.headers = self.headers

    def do_CONNECT(self):
        self.note()
        self.close_connection = True
        if status := getattr(self.server, "refusal", None):
            return self.send_error(status)
        self.send_response(200)
        self.end_headers()
        return self.relay(self.path.rpartition(":")[2])

    def relay(self, port):
        with socket.create_connection(("127.0.0.1", port)) as far:
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select([*other], [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def do_GET(self):
        self.note()
        self.send_error(502)

    do_POST = do_GET


class Socks(Proxy):
    """SOCKS5 with no password, for a target that is given by name."""

    def handle(self):
        read, send = self.rfile.read, self.connection.sendall
        read(read(2)[1])
        send(b"\5\0")
        host, port = read(read(5)[4]).decode(), int.from_bytes(read(2))
        self.server.requests.append(f"{host}:{port}")
        send(b"\5\0\0\1" + bytes(6))
        self.relay(port)
