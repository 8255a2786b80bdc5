"""Every route and method that the extension really has."""

import re
from itertools import product

from tornado.websocket import WebSocketHandler

from xagent_jupyter.server.app import ROUTES


def operations():
    """Such as "GET task/{id}" and "WS feed". OPTIONS is Jupyter's own, and tells nothing."""
    found = set()
    for pattern, handler in ROUTES:
        path = pattern.removeprefix("/api/chat/").replace("\\", "")
        path = path.replace("([^/]+)", "{id}").replace("(.+)", "{path}")
        choices = [piece.split("|") for piece in re.split(r"[()]", path)]
        methods = [
            "WS" if issubclass(handler, WebSocketHandler) else method
            for method in set(handler.methods()) - {"OPTIONS"}
        ]
        found |= {f"{method} {''.join(parts)}" for method, *parts in product(methods, *choices)}
    return found
