"""Undoes a run: its variables from the kernel's snapshots, and its files from the backups."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from weakref import WeakSet

import msgspec

from ...disk.backups import IRREGULAR, Backup, stamp
from ...engine.context import prompts
from ...protocol import events as e
from ...protocol import observed
from ...protocol.errors import Conflict, NotFound
from ...protocol.kernel import messages as m
from ...protocol.observed import ABSENT, FOLDER, Gap
from ...protocol.task import Call, Task
from ...protocol.undo import Change, Item, Obstacle, Offer, Result
from ...tools import ToolError
from ...tools.declared import declared
from ..kernels.link import Job
from ..service import Service

CLAIM_SECONDS = 3
BUSY = "The kernel is busy. Try again when its cell has finished."
RESTARTED = "Its snapshot was lost when the kernel stopped or restarted."
NO_BACKUP = (
    "It has no backup: it was over the budget, or a child process or native code changed it."
)
NOT_HERE = "The recorded run changed it, and there is no backup of that here."
LAST_COPY = "It stays, since it may be all that is left of a file that cannot be restored."
_BEYOND: dict[Gap | None, str] = {
    "connection": "It used a database connection. Any change that it made there stays.",
    "network": "It used the network. Any change that it made there stays.",
    "process": "It ran a child process, which may have changed more than is listed here.",
    "many": "It used so many files that not all of them may be listed here.",
    "cut_short": "It was cut short, so not all of its changes are known.",
    "dynamic": "It may have changed a variable without naming it.",
}
_FILES = ("file", "workspace")
_under_way: WeakSet[Task] = WeakSet()


class Undo:
    def __init__(self, service: Service, task_id: str, turn: int | None) -> None:
        self._kernels, self._runner = service.kernels, service.tasks.controlled(task_id)
        self._task = task = self._runner.task
        self._turn = task.turn if turn is None else turn
        if not 1 <= self._turn <= task.turn:
            raise NotFound(f"The task has no turn {self._turn}.")
        if task.under_way:
            raise Conflict("The task is still active. Stop it first.")
        self._key = f"{task.id}/{self._turn}"
        self._backups = service.folder.backups(task.id, self._turn)
        self._places = service.settings.places(task)
        self._calls = [
            call
            for call in task.calls.values()
            if call.turn == self._turn and call.review.access != "free"
            if call.started or call.effects  # A replay passes over a change that is already made.
        ]
        # An isolated step had a kernel of its own, which has gone with it.
        self._python = [
            call
            for call in self._calls
            if call.started
            and (declared(call.part.tool).keeps_snapshots or _names_variables(call))
            and task.kernel_lane(call.reply.lane) == e.MAIN
        ]

    async def offer(self) -> dict[str, Any]:
        kernel = msgspec.convert(await self._in_kernel(m.Undoable(self._key)) or {}, Offer)
        backups = await asyncio.to_thread(self._backups.all)
        files, irregular = await asyncio.to_thread(self._files, backups)
        changed = dict.fromkeys(name for call in self._python for name in call.variables)
        gone = changed.keys() - {*kernel.seen, *self._task.runs[self._turn - 1].restored}
        cannot = [
            *kernel.cannot,
            *(Obstacle(name, RESTARTED) for name in changed if name in gone),
            *irregular,
            *(obstacle for call in self._calls for obstacle in self._obstacles(call, backups)),
        ]
        restores = [*kernel.restores, *(change for change, _ in files)]
        return {"restores": restores, "cannot": list(dict.fromkeys(cannot))}

    async def apply(self, overwrite: list[Item], user: str) -> Result:
        if self._task in _under_way:
            raise Conflict("This task is already being undone.")
        _under_way.add(self._task)
        try:
            # The kernel goes first, so that if it is busy nothing at all has been done.
            cannot = (await self.offer())["cannot"]
            names = [item.name for item in overwrite if item.kind == "variable"]
            answer = await self._in_kernel(m.Undo(self._key, names))
            restored, skipped = msgspec.convert(answer or ([], []), tuple[list[Item], list[Item]])
            await asyncio.to_thread(self._restore_files, overwrite, restored, skipped)
        finally:
            _under_way.discard(self._task)
        if restored and not self._runner.deleted:
            undone = e.Undone(self._turn, restored, skipped, user, cannot)
            self._runner.record(undone, e.Noted(e.MAIN, prompts.undone(undone)))
        return Result(restored, skipped, cannot)

    def _obstacles(self, call: Call, backups: list[Backup]) -> Iterator[Obstacle]:
        """What a call did, or may have done, that has no backup. The kernel lists variables."""
        use, title = declared(call.part.tool), call.review.title
        # A backup that a replay took over from the recorded run names none of the replay's calls.
        kept = {b.path for b in backups if call.id in b.calls or not call.started}
        if call.inputs is None:  # It ran under the first release, or its server died.
            names = call.files if use.keeps_snapshots and call.status != "interrupted" else [title]
            reason = (
                _BEYOND["cut_short"]
                if use.observed and call.status == "interrupted"
                else use.not_undone
            )
            yield from (Obstacle(name, reason) for name in names if not (kept and use.writes))
        for found in call.inputs or () if call.started else ():
            if found.gap == "tool" and not kept:
                yield Obstacle(title, use.not_undone)
            elif found.gap in _BEYOND and found.kind == "other":
                yield Obstacle(title, _BEYOND[found.gap])
        for effect in call.effects:
            if effect.kind == "cell":
                yield Obstacle(title, use.not_undone)
            elif effect.kind == "other":
                yield Obstacle(title, f"It changed {effect.title}, which stays as it is.")
            elif effect.kind != "variable" and not (effect.after and effect.after == effect.before):
                path = self._path(effect)
                if str(path) not in kept:
                    yield Obstacle(
                        self._places.label(path), NO_BACKUP if call.started else NOT_HERE
                    )

    def _path(self, file: observed.Input | observed.Change) -> Path:
        base = self._places.workspace if file.kind == "workspace" else self._places.folder
        return Path(os.path.normpath(base / file.name))

    def _last_copies(self, backups: list[Backup]) -> set[str]:
        """The files to which the run may have moved, packed or copied one that has no backup."""
        safe = {backup.path for backup in backups if self._backups.can_restore(backup)}
        effects = [x for call in self._calls for x in call.effects if x.kind in _FILES]
        inputs = [found for call in self._calls for found in call.inputs or ()]
        read = [x for x in inputs if x.kind in _FILES and x.digest != ABSENT]
        first = {effect.key: effect for effect in reversed(effects)}
        lost = [x for x in first.values() if x.before != ABSENT and str(self._path(x)) not in safe]
        keys = {effect.key for effect in lost}
        is_removed = any(effect.after == ABSENT for effect in effects if effect.key in keys)
        if any(found.gap in ("tool", "process") for found in inputs):  # These remove files unseen.
            paths = {str(self._path(found)) for found in read} - safe
            is_removed |= not all(map(os.path.lexists, paths))
        # A file that was too large for a digest has an empty one, and so has its copy.
        contents = {x.before for x in lost} | {x.digest for x in read if x.key in keys}
        copies = {str(self._path(x)) for x in effects if x.after in contents - {FOLDER}}
        if is_removed:
            copies.update(backup.path for backup in backups if backup.before == ABSENT)
        folders = {str(folder) for path in copies for folder in Path(path).parents}
        return copies | folders

    def _files(self, backups: list[Backup]) -> tuple[list[tuple[Change, Backup]], list[Obstacle]]:
        changes, obstacles, last_copies = [], [], self._last_copies(backups)
        for backup in (backup for backup in backups if backup.before != backup.after):
            name = self._places.label(Path(backup.path)) + "/" * (
                FOLDER in (backup.before, backup.after)
            )
            try:
                now = stamp(Path(backup.path))
            except OSError as error:
                obstacles.append(Obstacle(name, f"It cannot be read: {error.strerror}."))
                continue
            if IRREGULAR in (now, backup.before):
                obstacles.append(Obstacle(name, "It is not a regular file, or was not one."))
            elif now != backup.before and not self._backups.can_restore(backup):
                obstacles.append(
                    Obstacle(name, "Its backup was dropped to stay within the budget.")
                )
            elif now not in (backup.before, ABSENT) and backup.path in last_copies:
                obstacles.append(Obstacle(name, LAST_COPY))
            elif now != backup.before:
                since = backup.disturbed or now != backup.after
                made = backup.before == ABSENT
                changes.append(
                    (Change("file", name, "remove" if made else "restore", since), backup)
                )
        return changes, obstacles

    def _restore_files(
        self, overwrite: list[Item], restored: list[Item], skipped: list[Item]
    ) -> None:
        files = self._files(self._backups.all())[0]
        # A folder is removed after what is in it, and restored before that.
        removals = [pair for pair in reversed(files) if pair[0].action == "remove"]
        for change, backup in [*removals, *(pair for pair in files if pair[0].action != "remove")]:
            item = Item("file", change.name)
            if change.changed_since and item not in overwrite:
                skipped.append(item)
                continue
            try:
                self._backups.restore(backup)
                restored.append(item)
            except OSError:
                skipped.append(item)

    async def _in_kernel(self, work: m.Work) -> Any:
        """The result is None if the run has no kernel. A job that is not begun soon never is."""
        task, kernels = self._task, self._kernels
        if not self._python:
            return None
        if (link := await kernels.link_to(task, e.MAIN)) is None:
            if kernels.id_of(task, e.MAIN):
                raise Conflict(BUSY)
            return None
        in_time = True

        async def claim() -> bool:
            return in_time and not task.active

        job = Job(task.id, claim)
        doing = asyncio.create_task(link.do(work, job, gently=True))
        await asyncio.wait([doing], timeout=CLAIM_SECONDS)
        in_time = False
        if not job.claimed and doing.cancel():
            raise Conflict(BUSY)
        try:
            result = await doing
        except ToolError as error:
            raise Conflict(str(error)) from error
        if result.failed:
            raise Conflict("The kernel was interrupted, or the task has started again.")
        return result.value


def _names_variables(call: Call) -> bool:
    return bool(call.variables) or any(found.kind == "variable" for found in call.inputs or ())
