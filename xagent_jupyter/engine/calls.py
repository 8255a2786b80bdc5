"""One call, from its review to its result."""

import asyncio
import logging
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ..protocol import events as e
from ..protocol import fold, likeness, limits
from ..protocol.chat import ToolCall
from ..protocol.jobs import Interrupted, Result
from ..protocol.outputs import Output, Plain, clipped
from ..protocol.secrets import MASK, MaskedStream
from ..protocol.task import Call, Entity
from ..tools import Tool, ToolError, Use
from . import moves, policy, prompts
from .journal import Journal

log = logging.getLogger(__name__)


class _Unanswered(Exception):
    """The call stays open until the user has answered, or decided."""


async def offered(journal: Journal, lane: int) -> list[Tool]:
    task = journal.task
    if task.replay:
        return await journal.host.tools(task)
    if task.run.mode == "flash":
        return []
    plans = lane == e.MAIN and (task.run.mode != "balanced" or task.plan is not None)
    return [tool for tool in await journal.host.tools(task) if plans or tool.spec.name != "plan"]


async def reviews(journal: Journal, lane: int, parts: list[ToolCall]) -> list[e.Review]:
    """What each call would do. One that is wrong as it stands gets its error in its turn."""
    context, found = CallContext(journal, lane), []
    for part in parts:
        try:
            found.append((await _prepare(context, part.tool, part.parsed))[1])
        except Exception:
            found.append(e.Review(part.tool))
    return found


async def run(journal: Journal, call: Call) -> None:
    context = CallContext(journal, call.reply.lane, call)
    status: e.CallStatus = "done"
    try:
        use, now = await _prepare(context, call.part.tool, call.arguments)
        # An approval covers what was shown or what the user typed, on the file as it was then.
        # A waiver lasts only while its rule does.
        then = call.review
        same = now.shown == then.shown or not call.edit_reviewed
        approved = bool(call.decided_by) and same and _footing(now) == _footing(then)
        if now != then:
            journal.record(e.CallReviewed(call.id, now, approved))
        if now.asks and not approved:
            return
        if not use.waits_first and not context.claim():
            return
        if text := await (_backed_up(use, context) if use.writes else use.run(context)):
            context.show(Plain(text, "value"))
    except _Unanswered:
        return
    except asyncio.CancelledError:
        if call.started:
            context.flush()
            journal.record(context.with_changes(moves.abandon(call)))
        raise
    except Exception as error:
        if not isinstance(error, ToolError | OSError):
            log.exception("The tool %s broke", call.part.tool)
        text = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
        status = "error"
        if text:
            context.show(Plain(text, "error"))
    if call.open:
        context.flush()
        journal.record(context.with_changes(e.CallEnded(call.id, status, call.outputs)))


async def _backed_up(use: Use, context: "CallContext") -> str | None:
    backups = context.journal.host.backups(context.task, context.task.turn)
    await asyncio.to_thread(backups.before, context.call.id, context.paths)
    # After a cancellation the write may still land, so how the run left the files stays unknown.
    try:
        text = await use.run(context)
    except Exception:
        await asyncio.to_thread(backups.after, context.paths)
        raise
    await asyncio.to_thread(backups.after, context.paths)
    return text


def _footing(review: e.Review) -> object:
    return review.basis, review.guarded


def signature(tool: str, review: e.Review) -> str:
    """Of exactly what the user was shown."""
    return sha256(msgspec.json.encode([tool, review.shown, review.guarded])).hexdigest()[:32]


async def bind(context: "CallContext", name: str, parse: Callable[[], Any]) -> tuple[Tool, Use]:
    tools = {tool.spec.name: tool for tool in await offered(context.journal, context.lane)}
    if name not in tools:
        raise ToolError(f"There is no tool {name!r}. The tools are: {', '.join(tools)}.")
    try:
        arguments = parse()
    except ValueError as error:
        raise ToolError(f"The arguments are not valid JSON: {error}") from error
    if not isinstance(arguments, dict):
        raise ToolError("The arguments must be a JSON object.")
    if tools[name].access != "free" and MASK in str(arguments):
        raise ToolError(prompts.MASK_IN_CALL)
    context.owner = tools[name].owner
    return tools[name], tools[name].bind(arguments)


async def _prepare(
    context: "CallContext", name: str, parse: Callable[[], Any]
) -> tuple[Use, e.Review]:
    journal, places, replay = context.journal, context.places, context.task.replay
    tool, use = await bind(context, name, parse)
    action = await use.action(context)
    context.paths = action.paths
    review = e.Review(
        action.title,
        action.shown,
        action.basis,
        action.editable,
        tool.access,
        [str(path) for path in action.paths if places.is_guarded(path)],
        action.low_risk,
        use.polls,
    )
    review = journal.masked(policy.judged(name, review, context.task.options, journal.host.rules()))
    if (
        replay
        and replay.gate
        and replay.gate.decided_by
        and signature(name, review) in replay.covers
    ):
        review = replace(review, asks=False, waived_by=replay.gate.decided_by)
    return use, review


class CallContext:
    """The engine's side of `tools.Context`. A call that is only being reviewed has no `call`."""

    def __init__(self, journal: Journal, lane: int, call: Call | None = None) -> None:
        self.journal, self.task, self.lane = journal, journal.task, lane
        self.workspace = journal.host.workspace(journal.task)
        self.places, self.masker = journal.host.places(journal.task), journal.host.masker
        self.owner: Any = None
        self.planned: dict[Path, bytes] = {}
        self.paths: list[Path] = []  # Of the action that was worked out last.
        self._call = call
        self._streams = {name: MaskedStream(journal.host.masker) for name in ("stdout", "stderr")}
        self._variables: list[str] = []
        self._files: list[str] = []

    @property
    def call(self) -> Call:
        assert self._call, "`action` must change nothing"
        return self._call

    @property
    def as_low_risk(self) -> bool:
        return self.call.review.waived_by == policy.LOW_RISK

    def record(self, *events: e.Event) -> None:
        self.journal.record(*events)

    def notify(self, *streaming: Entity) -> None:
        self.journal.notify(*streaming)

    def changed(self, *paths: Path) -> None:
        self._files += map(self.places.label, paths)

    def claim(self) -> bool:
        """The last check before anything happens, so that nothing starts after Stop."""
        if self.task.ending or self.call.status != "running":
            return False
        call, task = self.call, self.task
        if call.started is None:
            # It may have waited long for the kernel, under a rule that has since been turned off.
            now = policy.judged(
                call.part.tool, call.review, task.options, self.journal.host.rules()
            )
            if now.asks and not (call.decided_by or task.replay):
                self.record(e.CallReviewed(call.id, now))
                return False
            self.record(e.CallStarted(call.id))
            if self.journal.fault:  # After a crash, nobody would know that it had run.
                self.record(moves.not_run(call.id))
        return call.open

    def show(self, *outputs: Output) -> None:
        safe: list[Output] = []
        for output in outputs:
            if isinstance(output, Plain) and output.style in self._streams:
                output = Plain(self._streams[output.style].feed(output.text), output.style)
            else:
                safe += self._held()
            safe += [self.journal.masked(output)] if output.text else []
        self._add(safe)

    def flush(self) -> None:
        self._add(self._held())

    def _held(self) -> list[Output]:
        held = (
            Plain(self._streams["stdout"].flush()),
            Plain(self._streams["stderr"].flush(), "stderr"),
        )
        return [output for output in held if output.text]

    def _add(self, outputs: list[Output]) -> None:
        if outputs and self.call.open:
            kept = clipped([*self.call.outputs, *outputs], limits.KEPT_CHARACTERS)
            fold.show_outputs(self.task, self.call, kept)
            self.journal.notify()

    async def in_kernel(self, job: str, **arguments: Any) -> Result:
        kernel = self.journal.host.kernel(self.task, self.lane)

        def claim() -> bool:
            # A kernel that was started for this call may be gone before the next request sees it.
            if not self.task.lanes[self.lane].kernel_life:
                self.record(e.KernelSeen(self.lane, kernel.life, described=False))
            return self.claim()

        result = Result()
        try:
            result = await kernel.do(job, arguments, claim, lambda new: self.show(*new))
        except Interrupted as interrupted:
            result = interrupted.result
            raise
        finally:
            self._variables += result.variables
            self.changed(*map(Path, result.files))
        if self.call.started is None or not self.call.open:
            raise _Unanswered  # The claim was refused.
        return result

    def ask(self, question: str, choices: list[e.Choice]) -> str:
        if self.call.answer is None:
            self.record(e.Asked(self.call.id, question, choices))
            raise _Unanswered
        return self.call.answer

    def with_changes(self, ended: e.CallEnded) -> e.CallEnded:
        ended.variables, ended.files = self._variables, self._files
        ended.digest = likeness.digest(
            ended.outputs, str(self.places.folder), str(self.places.workspace)
        )
        return ended
