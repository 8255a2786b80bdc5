"""The kernel's socket to the server.

Only its own two threads touch it. So it is served while the user's code runs, and an interrupt,
which lands on the main thread, can never tear a frame.
"""

import json
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from queue import SimpleQueue
from typing import TypeVar, get_args
from urllib.parse import unquote, urlsplit

import msgspec
import websocket

from ...protocol.kernel import messages as m
from ...protocol.kernel.link import BEAT_SECONDS, Address
from ..errors import AgentError

T = TypeVar("T")

LOST = "The connection to the Jupyter server was lost."
_ADVICE = (
    "This kernel is on a gateway. The server's XAgent.connect_url must be an address at which the "
    "gateway's machine reaches the server."
)


class Connection:
    def __init__(self, address: Address, hear: Callable[[m.ToKernel | None], None]) -> None:
        """`hear` gets each message that is not an answer, and None when the socket has closed."""
        if not address.url:
            raise AgentError(_ADVICE)
        self.remote = address.remote
        try:
            self._socket = _open(address)
        except (OSError, websocket.WebSocketException) as error:
            reason = str(error).partition(" -+-+- ")[0]
            problem = f"The Jupyter server at {address.url} did not answer: {reason}"
            raise AgentError(f"{problem}. {_ADVICE}" if self.remote else problem) from error
        self.open = True
        self._hear = hear
        self._numbers = count(1)
        self._asked: dict[int, Future[m.Answer]] = {}
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        for work in (self._read, self._write):
            threading.Thread(target=work, name="xagent-link", daemon=True).start()

    def tell(self, request: m.Request[T]) -> None:
        try:
            self._outbox.put(msgspec.json.encode(request))
        except UnicodeEncodeError:  # An undecodable file name, for one, has lone surrogates.
            text = json.dumps(msgspec.to_builtins(request), ensure_ascii=False)
            self._outbox.put(text.encode(errors="replace"))

    def ask(self, request: m.Request[T]) -> T:
        number = next(self._numbers)
        future = self._asked[number] = Future[m.Answer]()
        if not self.open:
            raise AgentError(LOST)
        self.tell(msgspec.structs.replace(request, ask=number))
        if (answer := future.result()).error is not None:
            raise AgentError(answer.error)
        (result_type,) = get_args(request.__orig_bases__[0])  # type: ignore[attr-defined]
        result: T = msgspec.convert(answer.result, result_type)
        return result

    def _write(self) -> None:
        with suppress(OSError, websocket.WebSocketException):
            while data := self._outbox.get():
                self._socket.send_binary(data)

    def _read(self) -> None:
        decode = msgspec.json.Decoder(m.ToKernel).decode
        try:
            while data := self._socket.recv():
                message = decode(data)
                if isinstance(message, m.Answer):
                    self._asked.pop(message.ask).set_result(message)
                else:
                    self._hear(message)
        except (OSError, websocket.WebSocketException, msgspec.DecodeError):
            pass
        finally:
            self.open = False
            self._outbox.put(None)
            self._socket.shutdown()
            for answer in list(self._asked.values()):
                answer.set_exception(AgentError(LOST))
            self._hear(None)


def _open(address: Address) -> websocket.WebSocket:
    """Make the connection here, since the WebSocket library would send it through a proxy."""
    url = urlsplit(address.url)
    if sys.platform != "win32" and url.scheme == "http+unix":
        stream, host = socket.socket(socket.AF_UNIX), "localhost"
        stream.connect(unquote(url.netloc))
    else:
        port = url.port or (443 if url.scheme == "https" else 80)
        stream, host = socket.create_connection((url.hostname, port), timeout=30), url.netloc
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if url.scheme == "https":
        import ssl

        # The server's own certificate is trusted as it is, whatever name it was made for.
        context = ssl.create_default_context(cadata=address.certificate or None)
        context.check_hostname = not address.certificate
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
        stream = context.wrap_socket(stream, server_hostname=url.hostname)
    opened = websocket.create_connection(
        f"ws://{host}{url.path}",
        socket=stream,
        header={"X-Kernel": address.credential},
        suppress_origin=True,
        skip_utf8_validation=True,
    )
    # A machine that has gone closes no socket, and a blocked cell would wait for ever.
    stream.settimeout(8 * BEAT_SECONDS if address.remote else None)
    return opened
