"""A remote kernel's copy of a task's workspace.

The model knows the workspace by the server's path alone, so that one path serves every tool, and
a run replays on any kernel. That path is exchanged for the copy's on the way in, and back on the
way out. Files that have changed are fetched before each call, and sent back after it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from ...protocol import limits
from ...protocol.kernel import messages as m
from ...protocol.kernel.jobs import Result
from ...protocol.kernel.link import CHUNK_BYTES, stamp
from ...protocol.outputs import Omitted, Output, Plain
from ..errors import AgentError
from ..link.connection import Connection
from .interrupts import exposed

Send = Callable[[list[Output]], None]


class Mirror:
    def __init__(self, workspace: str) -> None:
        self.temporary = TemporaryDirectory(prefix="xagent-", ignore_cleanup_errors=True)
        self._folder = Path(self.temporary.name).resolve()
        self._workspace = workspace
        # These hold each side's stamp of each file, from when the two sides last matched.
        self._theirs: dict[str, str] = {}
        self._ours: dict[str, str] = {}
        self._warned: set[tuple[str, str | None]] = set()

    def around(
        self,
        perform: Callable[[m.Run | m.Call, Send], Result],
        work: m.Run | m.Call,
        send: Send,
        server: Connection,
        job: int,
    ) -> Result:
        def translated(outputs: list[Output]) -> None:
            send([*map(self._shown, outputs)])

        # Stop now may interrupt this, so that it need not wait for a large file.
        exposed(partial(self._pull, server, job, translated))
        inward = msgspec.convert(self._inward(msgspec.to_builtins(work)), type(work))
        result = perform(inward, translated)
        self._push(server, job, translated)
        inputs = result.inputs and [replace(i, name=self._outward(i.name)) for i in result.inputs]
        effects = [replace(effect, name=self._outward(effect.name)) for effect in result.effects]
        return replace(result, inputs=inputs, effects=effects)

    def _inward(self, value: object) -> object:
        if isinstance(value, dict):
            return {name: self._inward(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._inward(item) for item in value]
        here = self._folder.as_posix()  # Backslashes would break a string literal.
        return value.replace(self._workspace, here) if isinstance(value, str) else value

    def _outward(self, text: str) -> str:
        return text.replace(str(self._folder), self._workspace)

    def _shown(self, output: Output) -> Output:
        if isinstance(output, Omitted):
            return output
        return replace(output, text=self._outward(output.text))

    def _pull(self, server: Connection, job: int, send: Send) -> None:
        self._folder.mkdir(0o700, exist_ok=True)
        for area in "uploads", "scratch", "output":
            (self._folder / area).mkdir(exist_ok=True)
        # Only a call deletes from the workspace. A cleaner of temporary files must not.
        for name in [name for name in self._ours if not (self._folder / name).is_file()]:
            self._forget(name)
        now = server.ask(m.Files(job))
        for name in _changed(now, self._theirs):
            path, problem = self._folder / name, f"{name} was not copied to the kernel's machine"
            with self._warning(send, problem, now.get(name)):
                self._forget(name)
                if path.is_file():
                    path.unlink()
                if name in now:
                    self._fetch(server, job, name, path)
                    self._theirs[name], self._ours[name] = now[name], stamp(path)

    def _push(self, server: Connection, job: int, send: Send) -> None:
        now = {}
        for path in self._folder.glob("*/**/*"):
            with suppress(FileNotFoundError):  # Another thread has just removed the file.
                if path.is_file():
                    now[path.relative_to(self._folder).as_posix()] = stamp(path)
        for name in _changed(now, self._ours):
            with self._warning(send, f"{name} was not copied to the server", now.get(name)):
                if name in now:
                    self._theirs[name] = self._upload(server, job, name, self._folder / name)
                    self._ours[name] = now[name]
                else:
                    server.ask(m.Remove(job, name))
                    self._forget(name)

    def _forget(self, name: str) -> None:
        self._ours.pop(name, None)
        self._theirs.pop(name, None)

    def _fetch(self, server: Connection, job: int, name: str, path: Path) -> None:
        draft = self._folder / "draft"  # This is outside the areas, so it is never sent back.
        with draft.open("wb") as file:
            while file.write(server.ask(m.Fetch(job, name, file.tell()))) == CHUNK_BYTES:
                pass
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            path.rmdir()  # A folder may have had this name before.
        draft.replace(path)

    def _upload(self, server: Connection, job: int, name: str, path: Path) -> str:
        with path.open("rb") as file:
            if (size := os.fstat(file.fileno()).st_size) > limits.UPLOAD_BYTES:
                raise AgentError(f"It is over {limits.UPLOAD_BYTES >> 20} MiB.")
            for offset in range(0, size or 1, CHUNK_BYTES):
                server.ask(m.Stage(job, name, offset, file.read(CHUNK_BYTES)))
        return server.ask(m.Store(job, name))

    @contextmanager
    def _warning(self, send: Send, what: str, version: str | None) -> Iterator[None]:
        """Every call tries a failed copy again, but only the first failure is reported."""
        try:
            yield
        except (AgentError, OSError) as error:
            if (what, version) not in self._warned:
                self._warned.add((what, version))
                send([Plain(f"{what}: {error}\n", "stderr")])


def _changed(now: dict[str, str], before: dict[str, str]) -> list[str]:
    """Deleted files come first, since a folder may have taken the name of one."""
    return [*(before.keys() - now), *(name for name in now if now[name] != before.get(name))]


_mirrors: dict[str, Mirror] = {}


def of(workspace: str) -> Mirror:
    if workspace not in _mirrors:
        _mirrors[workspace] = Mirror(workspace)
    return _mirrors[workspace]


def remove(workspace: str) -> None:
    """Remove a deleted task's copy. The others are removed when the kernel exits."""
    if mirror := _mirrors.pop(workspace, None):
        mirror.temporary.cleanup()
