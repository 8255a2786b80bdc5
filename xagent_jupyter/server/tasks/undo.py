"""Undoes a run: its variables from the kernel's snapshots, and its files from the backups."""

import asyncio
from pathlib import Path
from typing import Any
from weakref import WeakSet

import msgspec

from ...engine.context import prompts
from ...protocol import events as e
from ...protocol.errors import Conflict, NotFound
from ...protocol.kernel import messages as m
from ...protocol.task import Call, Task
from ...protocol.undo import Change, Item, Obstacle, Offer
from ...store.backups import ABSENT, IRREGULAR, Backup, stamp
from ...tools import ToolError
from ...tools.declared import declared
from ..kernels.link import Job
from ..service import Service

CLAIM_SECONDS = 3
BUSY = "The kernel is busy. Try again when its cell has finished."
RESTARTED = "Its snapshot was lost when the kernel stopped or restarted."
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
        self._backups = service.folder.backups(task, self._turn)
        self._places = service.settings.places(task)
        self._calls = [
            call
            for call in task.calls.values()
            if call.turn == self._turn and call.started and call.review.access != "free"
        ]
        # An isolated step had a kernel of its own, which has gone with it.
        self._python = [
            call
            for call in self._calls
            if declared(call.part.tool).keeps_snapshots
            and task.kernel_lane(call.reply.lane) == e.MAIN
        ]

    async def offer(self) -> dict[str, Any]:
        kernel = msgspec.convert(await self._in_kernel(m.Undoable(self._key)) or {}, Offer)
        backups = await asyncio.to_thread(self._backups.all)
        files, irregular = await asyncio.to_thread(self._files, backups)
        changed = dict.fromkeys(name for call in self._python for name in call.variables)
        gone = changed.keys() - {*kernel.seen, *self._task.runs[self._turn - 1].restored}
        backed_up = {call_id for backup in backups for call_id in backup.calls}
        cannot = [
            *kernel.cannot,
            *(Obstacle(name, RESTARTED) for name in changed if name in gone),
            *irregular,
            *(o for call in self._calls if call.id not in backed_up for o in _obstacles(call)),
        ]
        restores = [*kernel.restores, *(change for change, _ in files)]
        return {"restores": restores, "cannot": list(dict.fromkeys(cannot))}

    async def apply(self, overwrite: list[Item], user: str) -> dict[str, Any]:
        if self._task in _under_way:
            raise Conflict("This task is already being undone.")
        _under_way.add(self._task)
        try:
            # The kernel goes first, so that if it is busy nothing at all has been done.
            names = [item.name for item in overwrite if item.kind == "variable"]
            answer = await self._in_kernel(m.Undo(self._key, names))
            restored, skipped = msgspec.convert(answer or ([], []), tuple[list[Item], list[Item]])
            await asyncio.to_thread(self._restore_files, overwrite, restored, skipped)
        finally:
            _under_way.discard(self._task)
        if restored and not self._runner.deleted:
            note = prompts.undone(self._turn, restored, skipped)
            self._runner.record(
                e.Undone(self._turn, restored, skipped, user), e.Noted(e.MAIN, note)
            )
        return {"restored": restored, "skipped": skipped}

    def _files(self, backups: list[Backup]) -> tuple[list[tuple[Change, Backup]], list[Obstacle]]:
        changes, obstacles = [], []
        for backup in (backup for backup in backups if backup.before != backup.after):
            name = self._places.label(Path(backup.path))
            try:
                now = stamp(Path(backup.path))
            except OSError as error:
                obstacles.append(Obstacle(name, f"It cannot be read: {error.strerror}."))
                continue
            if IRREGULAR in (now, backup.before):
                obstacles.append(Obstacle(name, "It is no longer a regular file."))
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
        for change, backup in self._files(self._backups.all())[0]:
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


def _obstacles(call: Call) -> list[Obstacle]:
    use = declared(call.part.tool)
    names = call.files if use.keeps_snapshots else [call.review.title]
    return [Obstacle(name, use.not_undone) for name in names]
