"""The routes for a task's files."""

import asyncio
import mimetypes
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import quote

from jupyter_server.base.handlers import APIHandler
from tornado import web
from tornado.iostream import StreamClosedError

from ...protocol import commands, limits
from ...protocol.answers import Served
from ...protocol.errors import Unusable
from ...store.workspace import Workspace, check_name
from .base import Api, may_execute, permitted

# The agent's HTML and SVG get an origin of their own, no scripts and no network.
INERT = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
CHUNK_BYTES = 2**18


class WorkspaceApi(Api):
    async def workspace(self, task_id: str) -> Workspace:
        return self.service.folder.workspace(await self.task(task_id))

    def entry(self, label: str, size: int, url: str) -> Served:
        name = os.path.basename(label)  # noqa: PTH119 (a Path for each file would double the time)
        return {"path": label, "name": name, "size": size, "url": self.base_url + quote(url)}

    def own_entry(self, task_id: str, relative: str, size: int) -> Served:
        return self.entry(relative, size, f"api/chat/workspace/{task_id}/files/{relative}")


class Listing(WorkspaceApi):
    @permitted
    async def get(self, task_id: str, which: str) -> None:
        task = await self.task(task_id)
        workspace, places = self.service.folder.workspace(task), self.service.settings.places(task)
        changed = {name: None for run in task.runs for name in run.files}

        def entries() -> Iterator[Served]:
            for relative, size in workspace.files(*["output"] * (which == "output")):
                yield self.own_entry(task_id, relative, size)
            # Jupyter serves what the task made beside the notebook, like any file there.
            for name in changed:
                with suppress(OSError, UnicodeError):
                    path = places.resolve(name)
                    served = path.is_relative_to(places.root) and not places.is_guarded(path)
                    if served and not path.is_relative_to(workspace.root) and path.is_file():
                        url = f"files/{path.relative_to(places.root).as_posix()}"
                        yield self.entry(places.label(path), path.stat().st_size, url)

        most = limits.LISTED_FILES
        files = await asyncio.to_thread(lambda: list(islice(entries(), most + 1)))
        self.answer({"files": files[:most], "more": len(files) > most})


class File(WorkspaceApi):
    _upload: BinaryIO | None = None

    @property
    def content_security_policy(self) -> str:
        # After a comma it is a policy of its own, which the operator's cannot loosen.
        return f"{super(APIHandler, self).content_security_policy}, {INERT}"

    async def prepare(self) -> None:  # type: ignore[override]
        await super().prepare()
        if self.request.method == "PUT":
            await cast(Any, self._admit_upload(*self.path_args))

    @may_execute  # The agent is told of an upload, so it is a way to steer.
    async def _admit_upload(self, task_id: str, relative: str) -> None:
        await self.task(task_id)
        self.service.tasks.controlled(task_id)
        self._name = check_name(relative.removeprefix("uploads/"))
        with _disk("stored"):
            self._upload = self.service.folder.staging_file().open("wb")

    def check_size(self, size: int) -> None:
        (commands.check_upload if self.request.method == "PUT" else super().check_size)(size)

    def keep(self, chunk: bytes) -> None:
        if self._upload:
            with _disk("stored"):
                self._upload.write(chunk)

    @web.authenticated
    def put(self, task_id: str, relative: str) -> None:
        assert self._upload
        with _disk("stored"):
            self._upload.close()
            path = self.service.actions.attach(task_id, self._name, Path(self._upload.name))
        self.answer(self.own_entry(task_id, f"uploads/{path.name}", path.stat().st_size), 201)

    def on_finish(self) -> None:
        if self._upload:
            with suppress(OSError):  # Closing writes what is left, and the disk may be full.
                self._upload.close()
            Path(self._upload.name).unlink(missing_ok=True)

    def on_connection_close(self) -> None:
        super().on_connection_close()
        self.on_finish()

    @permitted
    async def get(self, task_id: str, relative: str) -> None:
        path = (await self.workspace(task_id)).file(relative)
        kind, packed = mimetypes.guess_type(path.as_posix())
        kind = kind if kind and not packed else "application/octet-stream"
        self.set_header("Content-Type", kind)
        self.set_header("Content-Disposition", f"inline; filename*=utf-8''{quote(path.name)}")
        # Another site cannot load it as a script or an image with the user's cookie.
        self.set_header("Cross-Origin-Resource-Policy", "same-origin")
        with _disk("read"):
            file = path.open("rb")
        with file, suppress(StreamClosedError):
            while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
                self.write(chunk)
                await self.flush()
        self.finish(set_content_type=kind)

    @permitted
    async def delete(self, task_id: str, relative: str) -> None:
        path = (await self.workspace(task_id)).file(relative)
        with _disk("deleted"):
            self.service.actions.detach(task_id, path)
        self.set_status(204)


@contextmanager
def _disk(done: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unusable(f"The file cannot be {done}: {error.strerror}.") from error
