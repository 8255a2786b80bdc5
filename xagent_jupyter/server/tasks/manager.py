"""Keeps tasks in memory, and knows which of them this server may change.

A task stays in memory while it is live here, watched, or one of the last few to be used. Any other
is folded from the log when it is needed.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from uuid import uuid4
from weakref import WeakValueDictionary

from ...engine.runner import Runner
from ...protocol.errors import Conflict, Forbidden, NotFound, Unusable
from ...protocol.events import Event
from ...protocol.task import Task
from ...store.log import Damaged, Log
from ...store.presence import Presence

log = logging.getLogger(__name__)

RESTARTED = "The server stopped while this was running."
ELSEWHERE = "This task is running on another server. Control it from there."
RECENT = 8
SLICE = 200  # This many events are folded before the loop gets its next turn.


class TaskManager:
    def __init__(self, events: Log, presence: Presence, make: Callable[[Task], Runner]) -> None:
        self.log, self._presence, self._new_runner = events, presence, make
        self._runners: WeakValueDictionary[str, Runner] = WeakValueDictionary()
        self._owned: dict[str, Runner] = {}
        self._recent: dict[str, Runner] = {}
        self._reported: set[str] = set()
        self.listeners: set[Callable[[str], None]] = set()  # They hear when a task's row changes.

    def working(self) -> list[Task]:
        """Return the tasks with a run in progress here, even if it waits for the user."""
        tasks = (runner.task for runner in self._owned.values())
        return [task for task in tasks if task.runs and task.under_way]

    def awaited(self) -> list[Task]:
        """Return the tasks that a cell here waits for, even if they are paused."""
        return [runner.task for runner in self._owned.values() if runner.task.blocking]

    def new(self) -> Runner:
        return self._in_memory(uuid4().hex)

    def runner(self, task_id: str) -> Runner:
        if runner := self._owned.get(task_id):
            return runner
        owner, runner = self.log.owner_of(task_id), self._in_memory(task_id)
        # The task is taken over before it is read, so that a dead owner's last events are seen.
        orphan = owner and self._take_over(task_id, owner)
        try:
            if self.log.catch_up(runner.task):
                runner.notify()
        except Damaged:
            if orphan:  # A damaged task can never run again, so it must not look live.
                self.log.hand_over(task_id, self.log.owner, None)
            raise
        if orphan:
            self._recover(runner)
        return runner

    async def load(self, task_id: str) -> Runner:
        """Do what `runner` does, without letting a long log block the loop."""
        if task_id not in self._owned:
            self.log.owner_of(task_id)
            runner = self._in_memory(task_id)
            while task_id not in self._owned and self.log.catch_up(runner.task, SLICE):
                runner.notify()
                await asyncio.sleep(0)
        return self.runner(task_id)

    def controlled(self, task_id: str) -> Runner:
        """Return a task's runner, or raise if another server owns the task."""
        runner = self.runner(task_id)
        if task_id not in self._owned and self.log.owner_of(task_id):
            raise Conflict(ELSEWHERE)
        return runner

    def of_kernel(self, task_id: str, kernel_id: str | None) -> Runner:
        """A kernel may control its own tasks, and no others."""
        runner = self.controlled(task_id)
        if runner.task.origin.kernel_id != kernel_id:
            raise Forbidden("That task belongs to another kernel.")
        return runner

    def claim(self, task: Task) -> None:
        if task.id not in self._owned:
            if task.seq:
                self.log.claim(task)
            self._owned[task.id] = self._runners[task.id]

    def append(self, task: Task, events: Sequence[Event]) -> None:
        # If this fails, the task stays ours and in memory.
        row_changed = self.log.append(task, events)
        if not task.live:
            del self._owned[task.id]
        if row_changed:
            self._announce(task.id)

    def delete(self, task: Task) -> None:
        if task.id not in self._owned:
            self.log.claim(task)
        self.log.hide(task.id)
        self._forget(task.id)

    def delete_damaged(self, task_id: str) -> None:
        if self.log.owner_of(task_id):  # Its owner read it before the damage, and still runs it.
            raise Conflict(ELSEWHERE)
        self.log.hide(task_id)
        self._forget(task_id)

    def poll(self) -> None:
        """Write what is overdue, take up the tasks of dead servers, and follow live ones."""
        for runner in [runner for runner in self._owned.values() if runner.fault]:
            runner.save()
            runner.notify()  # A viewer of the events reads them from the log.
        for task_id, owner in self.log.owned_by_others().items():
            try:
                if not self._presence.is_alive(owner):
                    self.runner(task_id)
                elif task_id in self._runners:
                    self._follow(task_id)
            except NotFound:
                continue
            except Exception:  # One task's log must not take all the others down.
                if task_id not in self._reported:
                    log.exception("The task %s cannot be taken up", task_id)
                self._reported.add(task_id)
        for task_id in self.log.news():
            self._follow(task_id)
            self._announce(task_id)

    async def interrupt(self) -> None:
        """End the work under way, as the server stops."""
        runners = list(self._owned.values())
        await asyncio.gather(*(runner.close() for runner in runners))
        for runner in runners:
            with suppress(NotFound, Unusable):  # If this fails, the next server to start does it.
                runner.save()
                self._recover(runner)

    def _in_memory(self, task_id: str) -> Runner:
        runner = self._runners.get(task_id) or self._new_runner(Task(task_id))
        self._recent.pop(task_id, None)
        self._runners[task_id] = self._recent[task_id] = runner
        if len(self._recent) > RECENT:
            del self._recent[next(iter(self._recent))]
        return runner

    def _take_over(self, task_id: str, owner: str) -> bool:
        # A task whose recovery was cut short is in our own name in the log, but not in `_owned`.
        gone = owner == self.log.owner or not self._presence.is_alive(owner)
        return gone and self.log.hand_over(task_id, owner, self.log.owner)

    def _recover(self, runner: Runner) -> None:
        task = runner.task
        if not task.runs:  # It never had a turn, so nobody has been told that it exists.
            self.delete(task)
            raise NotFound(f"There is no task {task.id!r}.")
        runner.recover(RESTARTED)
        # Nothing runs now, even with an approval open, so any server may take the task next.
        if not runner.fault:
            self.log.hand_over(task.id, self.log.owner, None)
            self._owned.pop(task.id, None)

    def _follow(self, task_id: str) -> None:
        try:
            self.log.owner_of(task_id)
        except NotFound:
            self._forget(task_id)
        if (runner := self._runners.get(task_id)) and runner.watchers:
            self.runner(task_id)

    def _forget(self, task_id: str) -> None:
        self._owned.pop(task_id, None)
        self._recent.pop(task_id, None)
        if runner := self._runners.pop(task_id, None):
            runner.deleted = True
            runner.notify()
        self._announce(task_id)

    def _announce(self, task_id: str) -> None:
        for listener in list(self.listeners):
            listener(task_id)
