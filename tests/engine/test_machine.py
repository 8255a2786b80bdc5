"""Interleaves commands, replies, results and crashes at random, and checks what must always hold.

The engine and the log are real. The model and the kernel answer only when a rule tells them to.
"""

import asyncio
import json
import tempfile
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from pathlib import Path
from types import SimpleNamespace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from xagent_jupyter.engine.calls.policy import Rules
from xagent_jupyter.engine.runner import Runner
from xagent_jupyter.engine.slots import Slots
from xagent_jupyter.protocol import chat, view
from xagent_jupyter.protocol import commands as c
from xagent_jupyter.protocol import events as e
from xagent_jupyter.protocol.errors import Refusal
from xagent_jupyter.protocol.kernel.jobs import Result
from xagent_jupyter.protocol.secrets import Masker
from xagent_jupyter.protocol.task import Task
from xagent_jupyter.store.log import Log
from xagent_jupyter.tools import planning, python
from xagent_jupyter.tools.places import Places

some = st.integers(0, 9)
REPLIES = ["answer", "call", "call", "calls", "ask", "plan", "open item", "give up", "outage"]


class World:
    """The engine's host, model and kernel."""

    name, context_tokens, life, state = "fake", 10**6, "one", None
    settings = SimpleNamespace(
        calls_per_round=4, max_rounds=3, max_parallel_steps=2, context_tokens=None
    )

    def __init__(self, folder):
        self.folder, self.log, self.masker = folder, Log(folder / "log", "server"), Masker()
        self.asked, self.queued, self.running = [], [], []
        self.requests, self.ran = [], Counter()

    def claim(self, task):
        pass

    def append(self, task, events):
        self.log.append(task, events)

    async def sync(self):
        pass

    async def model(self, task):
        return self

    async def tools(self, task):
        return python.tools + planning.tools

    def rules(self):
        return Rules()

    def places(self, task):
        return Places(*[self.folder] * 3)

    def personal_instructions(self):
        return ""

    async def notebook(self, task, whole):
        return None

    def kernel(self, task, lane):
        return self

    def workspace(self, task):
        return None

    async def describe(self, focus):
        return None

    async def complete(self, request, listener):
        self.requests.append(request)
        return await self.wait_in(self.asked)

    async def do(self, job, arguments, claim, show):
        await self.wait_in(self.queued)
        if await claim():
            self.ran[arguments["code"]] += 1
            await self.wait_in(self.running)
        return Result()

    async def wait_in(self, line):
        line.append(future := asyncio.Future())
        try:
            return await future
        finally:
            line.remove(future)


class AtOnce(ThreadPoolExecutor):
    """Real threads would make one sequence of steps end in several ways."""

    def submit(self, work):
        (future := Future()).set_result(work())
        return future


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.loop = tempfile.TemporaryDirectory(), asyncio.new_event_loop()
        self.loop.set_default_executor(AtOnce())
        self.errors = []
        self.loop.set_exception_handler(lambda loop, context: self.errors.append(context))
        self.world = World(Path(self.folder.name))
        self.runner = Runner(Task("t"), self.world, Slots(1))
        self.numbers = count()
        self.sent, self.allowed, self.statuses = [], set(), []
        self.ran_at_stop = None

    @property
    def task(self):
        return self.runner.task

    def do(self, action, settle=True):
        """Unsettled is as when two requests come in before the engine has had a turn."""

        async def turns():
            for _ in range(30):
                await asyncio.sleep(0)

        asyncio.events._set_running_loop(self.loop)
        try:
            action()
        finally:
            asyncio.events._set_running_loop(None)
        if settle:
            self.loop.run_until_complete(turns())

    def command(self, command, settle=True):
        seq = self.task.seq
        try:
            self.do(lambda: self.runner.command(command, "me"), settle)
        except Refusal:
            assert self.task.seq == seq
            return False
        return True

    @initialize(mode=st.sampled_from(["auto", "auto", "think", "balanced", "flash"]))
    def create(self, mode):
        self.do(lambda: self.runner.record(e.Created(e.Options(mode), e.Origin())))
        self.message("queue", True)

    @rule(
        control=st.sampled_from([c.Pause, c.Resume, c.Resume, c.Cancel, c.Stop]),
        settle=st.booleans(),
    )
    def control(self, control, settle):
        ran = self.world.ran.total()
        if self.command(control(), settle) and control in (c.Cancel, c.Stop):
            self.ran_at_stop = self.task.turn, ran

    @rule(delivery=st.sampled_from(["queue", "steer", "hold"]), settle=st.booleans())
    def message(self, delivery, settle):
        self.sent.append(f"<message {next(self.numbers)}>")
        assert self.command(c.Message(self.sent[-1], delivery), settle)

    @precondition(lambda self: self.task.inbox)
    @rule(which=some, delivery=st.sampled_from(["queue", "steer"]))
    def send_kept(self, which, delivery):
        assert self.command(c.SendMessage(pick(self.task.inbox, which), delivery))

    @precondition(lambda self: self.task.approvals)
    @rule(which=some, allow=st.sampled_from([True, True, False]), settle=st.booleans())
    def decide(self, which, allow, settle):
        call = pick(self.task.approvals, which)
        if allow:
            self.allowed.add(json.loads(call.part.arguments)["code"])
        assert self.command(c.Decide([call.id], allow), settle)

    @precondition(lambda self: self.world.asked)
    @rule(which=some, kind=st.sampled_from(REPLIES))
    def reply(self, which, kind):
        def made(tool, **arguments):
            return chat.ToolCall(tool, json.dumps(arguments))

        codes = [made("run_python", code=str(next(self.numbers))) for _ in range(3)]
        names = [str(next(self.numbers)) for _ in range(3)]
        steps = [{"id": n, "title": n, "depends_on": names[:1] * (n == names[2])} for n in names]
        parts = {
            "answer": [chat.Text("Done.")],
            "give up": [chat.Text("FAILED: no")],
            "call": codes[:1],
            "calls": codes,
            "ask": [made("ask_user", question=names[0]), codes[0]],
            "plan": [made("plan", steps=steps)],
            "open item": [made("update_checklist", items=[{"title": names[0], "done": which > 3}])],
        }.get(kind)
        future = pick(self.world.asked, which)
        if not future.done():
            outage = lambda: future.set_exception(chat.Unavailable("Down."))  # noqa: E731
            self.do((lambda: future.set_result(chat.Completion(parts))) if parts else outage)

    @precondition(lambda self: self.world.asked)
    @rule(which=some, kind=st.sampled_from(REPLIES[:6]))
    def reply_too(self, which, kind):
        """So that runs get somewhere between the controls."""
        self.reply(which, kind)

    @precondition(lambda self: self.world.queued or self.world.running)
    @rule(which=some)
    def kernel_moves(self, which):
        future = pick(self.world.running + self.world.queued, which)
        self.do(lambda: future.done() or future.set_result(None))

    @rule(really=some)
    def crash(self, really):
        if really == 9:
            self.world.append, append = lambda *_: None, self.world.append
            self.loop.run_until_complete(self.runner.close())
            self.world.append = append
            self.runner = Runner(self.refolded(), self.world, Slots(1))
            if self.task.live:
                self.do(lambda: self.runner.recover("Restarted."))

    def refolded(self):
        self.world.log.catch_up(task := Task("t"))
        return task

    def events(self, kind):
        return [
            event for event in map(json.loads, self.world.log.read("t")) if event["type"] == kind
        ]

    @invariant()
    def nothing_breaks(self):
        assert not self.errors
        assert not any("Error" in run.reason for run in self.task.runs)

    @invariant()
    def versions_only_rise_and_every_change_raises_one(self):
        status = view.status(self.task)
        if self.statuses and status != (old := self.statuses[-1]):
            assert status["version"] > old["version"]
            assert status["turn"] >= old["turn"]
        self.statuses.append(status)

    @invariant()
    def nothing_runs_unapproved_twice_or_after_stop(self):
        assert set(self.world.ran) <= self.allowed
        assert set(self.world.ran.values()) <= {1}
        if self.ran_at_stop and self.ran_at_stop[0] == self.task.turn:
            assert self.world.ran.total() == self.ran_at_stop[1]

    @invariant()
    def no_message_is_lost_or_doubled(self):
        main = self.task.lanes[e.MAIN]
        places = Counter(message.text for message in self.task.inbox.values())
        places.update(entry.text for entry in main.history + main.unheard)
        places.update(call.answer for call in self.task.calls.values())
        assert [places[text] for text in self.sent] == [1] * len(self.sent)
        if self.task.state == "completed":
            assert not any(note.kind == "user" for note in main.unheard)

    @invariant()
    def each_request_has_one_result_for_each_call_and_no_message_twice(self):
        while self.world.requests:
            due, said = [], Counter()
            for message in self.world.requests.pop().messages:
                if isinstance(message, chat.ToolResult):
                    assert message.call.id == due.pop(0)
                    continue
                assert not due
                if isinstance(message, chat.ModelMessage):
                    due = [part.id for part in message.parts if isinstance(part, chat.ToolCall)]
                elif message.typed:
                    said[message.text] += 1
            assert (due, set(said.values()) - {1}) == ([], set())

    def teardown(self):
        try:
            if self.task.runs:
                self.finish()
        finally:
            self.loop.run_until_complete(self.runner.close())
            self.loop.close()
            self.world.log.close()
            self.folder.cleanup()

    def finish(self):
        """From wherever it is, a run that is given all it asks for ends. Then the log adds up."""
        for _ in range(400):
            self.do(lambda: None)
            if self.world.asked:
                self.reply(0, "answer")
            elif self.world.queued or self.world.running:
                self.kernel_moves(0)
            elif self.task.approvals:
                self.decide(0, True, True)
            elif self.task.questions:
                self.command(c.Answer(pick(self.task.questions, 0), "Yes."))
            elif self.task.state == "paused" and not self.task.outcome:
                self.command(c.Resume())
            else:
                break
        assert self.task.settled
        self.nothing_breaks()
        self.no_message_is_lost_or_doubled()
        self.nothing_runs_unapproved_twice_or_after_stop()
        self.each_request_has_one_result_for_each_call_and_no_message_twice()
        ended = sorted(event["id"] for event in self.events("call_ended"))
        assert ended == sorted(self.task.calls)
        assert rows(self.refolded()) == rows(self.task)


def pick(things, which):
    return list(things)[which % len(things)]


def rows(task):
    whole = view.patch(task)
    return whole.pop("head"), {name: {row["id"]: row for row in whole[name]} for name in whole}


TestMachine = Machine.TestCase
TestMachine.settings = settings(
    max_examples=150,
    stateful_step_count=60,
    deadline=None,
    derandomize=True,
    database=None,
    report_multiple_bugs=False,
)
