"""For the tests of sockets that end when their user's access does."""

import json

from websocket import ABNF


def checked_often(folder):
    """A server's argument that spares a test the pause between two checks."""
    config = folder / "checked_often.py"
    config.write_text(
        "from xagent_jupyter.server.routes import revocation\nrevocation.PAUSE_SECONDS = 0.1\n"
    )
    return f"--ServerApp.config_file={config}"


def announced_code(socket):
    """Waits for the frame in which the server says that it is closing the socket."""
    frames = map(json.loads, iter(socket.recv, None))
    return next(frame["code"] for frame in frames if frame.get("type") == "closing")


def close_code(socket):
    """Waits for the server to close the socket, with nothing sent after it has said so."""
    code, frame = announced_code(socket), socket.recv_frame()
    assert (frame.opcode, int.from_bytes(frame.data[:2])) == (ABNF.OPCODE_CLOSE, code)
    return code


def is_open(socket):
    socket.ping()
    opcodes = (frame.opcode for frame in iter(socket.recv_frame, None))
    return next(code for code in opcodes if code != ABNF.OPCODE_TEXT) == ABNF.OPCODE_PONG
