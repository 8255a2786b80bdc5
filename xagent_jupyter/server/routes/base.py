"""What all our handlers share: who may call, how much they may send, and refusals as JSON."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import TracebackType
from typing import Any, TypeVar, cast

import msgspec
from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from tornado import web

from ...protocol import limits
from ...protocol.errors import Forbidden, Refusal, TooLarge
from ...protocol.task import Task
from .. import USER
from ..patches import status_reason
from ..service import Service

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
LONG_EVENTS = 2000  # Up to this many events, a whole view takes about 10 ms.


def permitted(method: F, action: str | None = None) -> F:
    """Require a user who may do `action`. By default Jupyter takes that from the HTTP method."""
    return cast(F, web.authenticated(authorized(action)(method)))


def may_execute(method: F) -> F:
    """Guard a method that starts, steers or approves work."""

    @wraps(method)
    async def checked(self: "Handler", *args: str) -> None:
        await self.check_control()
        await ensure_async(method(self, *args))

    return cast(F, web.authenticated(checked))


def parse(data: bytes | str, shape: Any) -> Any:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(f"The request is malformed: {error}") from error


async def rendered(task: Task, render: Callable[[], T]) -> T:
    """Render a long task in a thread, and again on the loop if it changed. `render` only reads."""
    tick = task.tick
    if task.seq > LONG_EVENTS and task.state != "running":
        with suppress(Exception):
            result = await asyncio.to_thread(render)
            if task.tick == tick:
                return result
    return render()


class Handler(JupyterHandler):
    auth_resource = "xagent"

    @property
    def service(self) -> Service:
        service: Service = self.settings["xagent"].service
        return service

    @property
    def user(self) -> str:
        """This name signs a decision. Jupyter makes one up for a user who has only a token."""
        user = self.current_user
        return USER if user.name.startswith("Anonymous") else str(user.username)

    async def task(self, task_id: str) -> Task:
        """Load a task and hold it for the rest of the request, so that it is folded only once."""
        self._runner = await self.service.tasks.load(task_id)
        return self._runner.task

    async def check_control(self) -> None:
        """The agent runs code. So an authorizer that has never heard of us, and only keeps a user
        from the kernels, keeps them from the agent too."""
        for resource in self.auth_resource, "kernels":
            may = self.authorizer.is_authorized(self, self.current_user, "execute", resource)
            if not await ensure_async(may):
                raise Forbidden(f"You may not control the agent. That takes execute on {resource}.")

    @classmethod
    def methods(cls) -> list[str]:
        stubs = vars(web.RequestHandler).values()
        return [name for name in cls.SUPPORTED_METHODS if getattr(cls, name.lower()) not in stubs]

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
        self.finish(json.dumps({"message": told or status_reason(self)}))


@web.stream_request_body
class Api(Handler, APIHandler):
    """The body is streamed, or Tornado would hold 512 MiB of it before asking who sent it."""

    most_bytes = limits.REQUEST_BYTES

    async def prepare(self) -> None:  # type: ignore[override]
        self._received = 0
        self.request.body = self._body = bytearray()  # type: ignore[assignment]
        await super().prepare()
        length = self.request.headers.get("Content-Length", "")
        self.check_size(int(length) if length.isdecimal() and len(length) < 99 else 0)

    def check_size(self, size: int) -> None:
        if size > self.most_bytes:
            raise TooLarge(f"The request is over {self.most_bytes >> 20} MiB.")

    def keep(self, chunk: bytes) -> None:
        self._body += chunk

    def data_received(self, chunk: bytes) -> None:
        self._received += len(chunk)
        try:
            self.check_size(self._received)
            self.keep(chunk)
        except Refusal as error:  # If this were raised, Tornado would hang up with no answer.
            self.send_error(exc_info=(type(error), error, None))

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        self.set_header("Connection", "close")  # Tornado hangs up on a body that it has not read.
        if status_code == 405:
            self.set_header("Allow", ", ".join(self.methods()))
        super().write_error(status_code, **kwargs)

    def answer(self, body: Any, status: int = 200) -> None:
        self.set_status(status)
        self.finish(msgspec.json.encode(body))
