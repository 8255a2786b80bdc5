"""What all our handlers share: the service, and refusals as one line of JSON."""

import json
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from tornado import web

from ..protocol.errors import Refusal

if TYPE_CHECKING:
    from .service import Service

F = TypeVar("F", bound=Callable[..., Any])
TASK = r"/api/chat/task/([^/]+)"


# For whatever starts, steers or approves work.
may_execute: Callable[[F], F] = authorized("execute")
may_read: Callable[[F], F] = authorized("read")


def parse(data: bytes | str, shape: Any) -> Any:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(f"The request is malformed: {error}") from error


class Handler(JupyterHandler):
    auth_resource = "xagent"

    @property
    def service(self) -> "Service":
        service: Service = self.settings["xagent"].service
        return service

    @property
    def user(self) -> str:
        """How a decision is signed. Jupyter makes a name up for a user who has only a token."""
        user = self.current_user
        return "the user" if user.name.startswith("Anonymous") else str(user.username)

    def number(self, name: str, default: int, most: int = 2**53) -> int:
        text = self.get_query_argument(name, str(default))
        if not (text.isascii() and text.isdecimal() and len(text) < 17 and int(text) <= most):
            raise Refusal(f"{name} must be a whole number from 0 to {most}.")
        return int(text)

    def log_exception(
        self, typ: type[BaseException] | None, value: BaseException | None, tb: TracebackType | None
    ) -> None:
        if not isinstance(value, Refusal):
            super().log_exception(typ, value, tb)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs.get("exc_info", (None, None))[1]
        if isinstance(error, Refusal):
            self.set_status(error.status)
        told = str(error) if isinstance(error, Refusal) else None
        if isinstance(error, web.HTTPError):
            told = error.get_message()
        self.set_header("Content-Type", "application/json")
        self.finish(json.dumps({"message": told or self._reason}))


class Api(Handler, APIHandler):
    def answer(self, body: Any, status: int = 200) -> None:
        self.set_status(status)
        self.finish(msgspec.json.encode(body))
