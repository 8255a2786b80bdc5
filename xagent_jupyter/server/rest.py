"""The REST routes. `openapi.yaml` describes them."""

import asyncio
import mimetypes
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import quote

import msgspec
from jupyter_server.auth.decorator import authorized
from tornado import web

from ..protocol import commands, limits, undo, view
from ..protocol.errors import NotFound, TooLarge
from ..protocol.events import Origin
from ..store.workspace import Workspace, check_name
from .base import TASK, Api, may_execute, parse
from .undo import Undo


class WorkspaceApi(Api):
    def workspace(self, task_id: str) -> Workspace:
        return self.service.workspace(self.service.runner(task_id).task)

    def entry(self, workspace: Workspace, path: Path) -> dict[str, Any]:
        relative = path.relative_to(workspace.root).as_posix()
        url = f"api/chat/workspace/{workspace.root.name}/files/{quote(relative)}"
        return self._entry(path, relative, url)

    def _entry(self, path: Path, label: str, url: str) -> dict[str, Any]:
        size = path.stat().st_size
        return {"path": label, "name": path.name, "size": size, "url": self.base_url + url}


class NewTask(Api):
    @web.authenticated
    @may_execute
    async def post(self) -> None:
        new: commands.NewTask = parse(self.request.body, commands.NewTask)
        kernels = self.service.kernels
        if new.kernel_id is not None and new.kernel_id not in kernels.manager:
            raise NotFound(f"There is no kernel {new.kernel_id!r}.")
        origin = Origin("api", new.kernel_id)
        runner = await self.service.create(origin, new)
        runner.command(commands.Message(new.prompt), self.user)
        self.answer({"task_id": runner.task.id})


class Tasks(Api):
    @web.authenticated
    @authorized
    def get(self) -> None:
        notebook = self.get_query_argument("notebook", None, strip=False)
        page = self.number("limit", 100, most=1000), self.number("offset", 0)
        search = self.get_query_argument("search", "")
        self.answer({"tasks": self.service.log.listing(search, *page, notebook=notebook)})


class OneTask(Api):
    @web.authenticated
    @authorized
    def get(self, task_id: str) -> None:
        self.answer(view.detail(self.service.runner(task_id).task))

    @web.authenticated
    @authorized
    async def delete(self, task_id: str) -> None:
        await self.service.delete(task_id)
        self.set_status(204)
        self.finish()


class Status(Api):
    @web.authenticated
    @authorized
    def get(self, task_id: str) -> None:
        self.answer(view.status(self.service.runner(task_id).task))


class Command(Api):
    @web.authenticated
    @may_execute
    async def post(self, task_id: str) -> None:
        self.service.runner(task_id)
        command = parse(self.request.body, commands.Command)
        self.answer(view.status(await self.service.command(task_id, command, self.user)))


class Undoing(Api):
    @web.authenticated
    @authorized
    async def get(self, task_id: str) -> None:
        turn = self.number("turn", self.service.runner(task_id).task.turn)
        self.answer(await Undo(self.service, task_id, turn).offer())

    @web.authenticated
    @may_execute
    async def post(self, task_id: str) -> None:
        self.service.runner(task_id)
        asked: undo.Request = parse(self.request.body or b"{}", undo.Request)
        self.answer(await Undo(self.service, task_id, asked.turn).apply(asked.overwrite, self.user))


class Listing(WorkspaceApi):
    @web.authenticated
    @authorized
    async def get(self, task_id: str, which: str) -> None:
        workspace = self.workspace(task_id)
        task = self.service.runner(task_id).task
        places = self.service.places(task)
        changed = {name: None for run in task.runs for name in run.files}

        def listing() -> list[dict[str, Any]]:
            inside = workspace.files(*["output"] * (which == "output"))
            entries = [self.entry(workspace, path) for path in inside]
            # What it made beside the notebook is served by Jupyter, like any file there.
            for path in map(places.resolve, changed):
                ours = path.is_relative_to(workspace.root) or not path.is_relative_to(places.root)
                if not ours and not places.is_guarded(path) and path.is_file():
                    url = f"files/{quote(path.relative_to(places.root).as_posix())}"
                    entries.append(self._entry(path, places.label(path), url))
            return entries

        self.answer({"files": await asyncio.to_thread(listing)})


@web.stream_request_body
class File(WorkspaceApi):
    _upload: BinaryIO | None = None

    @property
    def content_security_policy(self) -> str:
        # The agent's HTML and SVG get an origin of their own, no scripts and no network.
        inert = "sandbox; img-src data:; style-src 'unsafe-inline'"
        return f"{super().content_security_policy}; {inert}"

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        self.set_header("Connection", "close")  # Tornado hangs up on a body that it has not read.
        super().write_error(status_code, **kwargs)

    async def prepare(self) -> None:  # type: ignore[override]
        await super().prepare()
        if self.request.method == "PUT":
            await cast(Any, self._admit_upload(*self.path_args))

    @web.authenticated
    @may_execute  # The agent is told of an upload, so it is a way to steer.
    def _admit_upload(self, task_id: str, relative: str) -> None:
        self.service.controlled(task_id)
        self._name = check_name(relative.removeprefix("uploads/"))
        length = self.request.headers.get("Content-Length", "")
        self._check_size(int(length) if length.isdecimal() else 0)
        self._upload = self.service.staging_file().open("wb")

    def _check_size(self, size: int) -> None:
        if size > limits.UPLOAD_BYTES:
            raise TooLarge(f"An upload can be at most {limits.UPLOAD_BYTES >> 20} MiB.")

    def data_received(self, chunk: bytes) -> None:
        if self._upload and self._upload.tell() <= limits.UPLOAD_BYTES:
            self._upload.write(chunk)

    @web.authenticated
    def put(self, task_id: str, relative: str) -> None:
        assert self._upload
        self._check_size(self._upload.tell())
        self._upload.close()
        path = self.service.attach(task_id, self._name, Path(self._upload.name))
        self.answer(self.entry(self.workspace(task_id), path), 201)

    def on_finish(self) -> None:
        if self._upload:
            self._upload.close()
            Path(self._upload.name).unlink(missing_ok=True)

    def on_connection_close(self) -> None:
        super().on_connection_close()
        self.on_finish()

    @web.authenticated
    @authorized
    async def get(self, task_id: str, relative: str) -> None:
        path = self.workspace(task_id).file(relative)
        kind = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        self.set_header("Content-Type", kind)
        with path.open("rb") as file:
            while chunk := file.read(2**18):
                self.write(chunk)
                await self.flush()
        self.finish(set_content_type=kind)

    @web.authenticated
    @authorized
    def delete(self, task_id: str, relative: str) -> None:
        self.workspace(task_id).file(relative).unlink()
        self.set_status(204)
        self.finish()


class Settings(Api):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self._describe()

    async def _describe(self) -> None:
        choices, rules = self.service.choices, self.service.rules()
        tools = await self.service.toolbox.tools([])
        self.answer(
            {
                "model": choices.model(),
                "approval_mode": choices.approval_mode(),
                "low_risk": rules.low_risk,
                "scratch_folders": choices.value("scratch_folders"),
                "bypassed_tools": sorted(rules.ticked),
                "approval_modes": rules.modes,
                "always_ask_tools": [tool.spec.name for tool in tools if tool.access == "always"],
                "model_is_fixed": bool(self.service.settings.model),
            }
        )

    @web.authenticated
    @may_execute
    async def patch(self) -> None:
        change: commands.SettingsChange = parse(self.request.body, commands.SettingsChange)
        loosens = change.low_risk or change.scratch_folders
        for mode in change.approval_mode or "ask", "auto" if loosens else "ask":
            self.service.rules().permit(mode)
        if change.model:
            await self.service.check_model(change.model)
        self.service.choices.preferences.update(**msgspec.to_builtins(change))
        await self._describe()


class Description(Api):
    @web.authenticated
    @authorized
    def get(self) -> None:
        text = Path(__file__).with_name("openapi.yaml").read_bytes()
        self.finish(text, set_content_type="application/yaml")


ROUTES: list[tuple[Any, ...]] = [
    (r"/api/chat/task", NewTask),
    (r"/api/chat/tasks", Tasks),
    (TASK, OneTask),
    (TASK + "/status", Status),
    (TASK + "/command", Command),
    (TASK + "/undo", Undoing),
    (r"/api/chat/workspace/([^/]+)/(files|output)", Listing),
    (r"/api/chat/workspace/([^/]+)/files/(.+)", File),
    (r"/api/chat/settings", Settings),
    (r"/api/chat/openapi\.yaml", Description),
]
