"""The loop. After every command and every finished piece of work, it makes all the moves that the
task allows, and then comes to rest in the state that says why there are no more."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from ..protocol import commands as c
from ..protocol import events as e
from ..protocol.errors import Unusable
from ..protocol.states import ENDS_IN, Outcome, State
from ..protocol.task import Call, Lane, Task
from . import controls, moves
from .calls import running
from .driver import Decide, Driver
from .drivers.model import ModelDriver
from .drivers.replay import ReplayDriver
from .host import Host
from .journal import Journal
from .slots import Slots

log = logging.getLogger(__name__)


class Runner(Journal):
    def __init__(self, task: Task, host: Host, slots: Slots) -> None:
        super().__init__(task, host)
        self._slots = slots
        self._work: dict[int, asyncio.Task[None]] = {}  # A lane has one request or call under way.
        self._held: set[int] = set()  # A pause has cancelled the requests of these lanes.
        self._model, self._replay = ModelDriver(self, self.wake), ReplayDriver(self)
        self._woken = False
        self._closed = False

    @property
    def driver(self) -> Driver:
        """A replay drives until its record ends or something differs. Then the model does."""
        return self._replay if self.task.replay else self._model

    def command(self, command: c.Command, user: str, reason: str = "") -> None:
        """Record what a command means. The run acts on it after the caller has answered."""
        self.record(*controls.interpret(self.task, command, user, self.host.rules(), reason))
        if isinstance(command, c.StopProcess) and (stop := self.task.processes[command.id].stop):
            stop()
        if self.task.ending:
            self._wind_down(now=isinstance(command, c.Stop))
        self.wake()
        if self.fault:
            raise Unusable(self.fault)

    def begin_turn(self, prompt: str) -> None:
        """Start a turn with a cell's prompt, which is never taken as an answer to a question."""
        self.record(*controls.start_turn(self.task, prompt))
        self.wake()

    def wake(self) -> None:
        if not self._woken:
            self._woken = True
            asyncio.get_running_loop().call_soon(self._advance)

    def _advance(self) -> None:
        self._woken = False
        while not self._closed and self.task.runs and self._move():
            pass

    def _move(self) -> bool:
        task = self.task
        if task.ending:
            return self._end(task.ending)
        if not task.under_way:
            return self._recorded(self.driver.next_turn())
        if self.fault:
            return self._recorded([e.Ending("failed", self.fault)])
        if self._recorded(moves.unanswerable(task)):
            return True

        pausing = task.transition == "pausing"
        if pausing:
            self._give_up_waits()
        else:
            self._held.clear()
        possible = (m for m in self.driver.moves() if m[0] not in self._held)
        lane, move = next((m for m in possible if m[0] not in self._work), (e.MAIN, None))
        if move is None or (pausing and task.state != "running"):
            return not self._work and self._enter("paused" if pausing else "waiting_for_user")
        if task.state != "running":
            return self._enter("running" if self._slots.take(self.wake) else "pending")

        if isinstance(move, Decide):
            self._start(lane, partial(self.driver.decide, lane))
        elif isinstance(move, Call):
            self._start(lane, partial(running.run, self, move))
        else:
            self.record(*move)
        return True

    def _end(self, ending: e.Ending) -> bool:
        self._wind_down(now=False)
        if self._work:
            return False
        # A step whose last reply came in meanwhile is finished, and is not to be done again.
        for _, move in list(self.driver.moves()):
            if isinstance(move, list) and isinstance(move[0], e.StepEnded):
                self.record(*move)
        return self._enter(ENDS_IN[ending.outcome], ending.outcome, ending.reason)

    def _wind_down(self, now: bool) -> None:
        """Cancel the work that has not begun. If `now` is set, interrupt the rest too."""
        for number, work in self._work.items():
            lane = self.task.lanes[number]
            replying = lane.draft and not _waits_for_model(lane)
            begun = replying or any(call.started for call in lane.open_calls)
            if (now or not begun) and not work.cancelling():
                work.cancel()
        self.record(*(moves.abandon(c) for c in self.task.open_calls.values() if not c.started))

    def _give_up_waits(self) -> None:
        """Cancel requests that only wait, and hold their lanes, or a step would ask again."""
        for number, work in self._work.items():
            if _waits_for_model(self.task.lanes[number]) and not work.cancelling():
                work.cancel()
                self._held.add(number)

    def _start(self, lane: int, work: Callable[[], Awaitable[None]]) -> None:
        async def in_turn() -> None:
            await self._slots.throttle.wait()
            await work()

        def finished(done: asyncio.Task[None]) -> None:
            del self._work[lane]
            if not done.cancelled() and (error := done.exception()):
                log.error("Task %s broke", self.task.id, exc_info=error)
                self._drop_work(lane)
                self.record(*moves.halt(self.task, lane, f"{type(error).__name__}: {error}"))
            self._advance()

        self._work[lane] = asyncio.create_task(in_turn())
        self._work[lane].add_done_callback(finished)

    def _enter(self, state: State, outcome: Outcome | None = None, reason: str = "") -> bool:
        """Change the state, ending any transition. Return False if that changes nothing."""
        if state not in ("running", "pending"):
            self._slots.leave(self.wake)
        if (self.task.state, self.task.outcome, self.task.transition) == (state, outcome, None):
            return False
        return self._recorded([e.StatusChanged(state, None, outcome, reason)])

    def _recorded(self, events: list[e.Event]) -> bool:
        self.record(*events)
        return bool(events)

    def _drop_work(self, number: int) -> None:
        """Close a lane's open reply and started calls, after the work on them has died."""
        lane = self.task.lanes[number]
        if lane.draft:
            self.record(e.Replied(number, [], partial=True))
        self.record(*(moves.abandon(call) for call in lane.open_calls if call.started))

    def recover(self, reason: str) -> None:
        """Take up a task whose server has gone. Nothing runs again until the user says so."""
        task = self.task
        for number in task.lanes:
            self._drop_work(number)
        if task.blocking:
            self.record(e.Awaited(False))
        if task.ending:
            self._end(task.ending)
        if task.outcome:
            self.record(*self.driver.next_turn())
        if task.under_way and not self._still_waits():
            self._enter("paused", reason=reason)
        if not task.active:
            self.record(*controls.relist(task, "queue", "pause"))

    def _still_waits(self) -> bool:
        task = self.task
        waiting = task.state == "waiting_for_user" and not task.transition
        return waiting and not any(self.driver.moves())

    async def close(self) -> None:
        """Interrupt the work under way, and make no more moves."""
        self._closed = True
        self._slots.leave(self.wake)
        for work in self._work.values():
            work.cancel()
        await asyncio.gather(*self._work.values(), return_exceptions=True)


def _waits_for_model(lane: Lane) -> bool:
    """Whether a request is only waiting, as for a download or a retry, and can be cancelled."""
    return bool(lane.draft and lane.draft.progress)
