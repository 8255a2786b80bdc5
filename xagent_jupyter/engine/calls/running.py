"""One call, from its review to its result."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...disk.fingerprints import of_file
from ...protocol import events as e
from ...protocol import previews
from ...protocol.chat import ToolCall
from ...protocol.observed import Change, Input
from ...protocol.outputs import Plain
from ...protocol.secrets import MASK
from ...protocol.task import Call
from ...tools import Tool, ToolError, Use
from ...tools.api import ReviewAgain
from ...tools.files import credentials
from .. import moves
from ..context import prompts
from ..journal import Journal
from ..masking import masked_action
from . import policy
from .context import CallContext, Unanswered

log = logging.getLogger(__name__)


async def reviews(journal: Journal, lane: int, parts: list[ToolCall]) -> list[e.Review]:
    """Review each call. A faulty call gets a bare review now, and its error when it is run."""
    context, found = CallContext(journal, lane), []
    for part in parts:
        context.target = ""
        try:
            found.append((await _prepare(context, part.tool, part.parsed))[1])
        except Exception:
            found.append(e.Review(part.tool, target=context.target))
    return found


async def run(journal: Journal, call: Call) -> None:
    context = CallContext(journal, call.reply.lane, call)
    status: e.CallStatus = "done"
    try:
        await _learn_from_files(context, call)
        use, now = await _prepare(context, call.part.tool, partial(_arguments, journal, call), call)
        # An approval covers what was shown or what the user typed, on the file as it was then.
        # A waiver lasts only while its rule does.
        then = call.review
        same = _shows_the_same(now, then) or not call.edit_reviewed
        same = same and _footing(now) == _footing(then)
        approved = bool(call.decided_by) and same
        if call.waited and not same and now.access != "free":
            # The user saw a different action, so ask again, even if a rule now waives it.
            now = replace(now, asks=True, waived_by=None)
        if now != then:
            journal.record(e.CallReviewed(call.id, now, approved))
        if now.asks and not approved:
            return
        if not use.waits_first and not await context.claim():
            return
        if not use.observed:
            context.read(Input("other", call.part.tool, gap="tool"))
        try:
            text = await (_backed_up(use, context) if use.writes else use.run(context))
        except ReviewAgain as again:
            context.target = again.target
            _, now = await _prepare(
                context, call.part.tool, partial(_arguments, journal, call), call
            )
            if call.open:
                journal.record(e.CallReviewed(call.id, now))
            return
        if text:
            context.show(Plain(text, "value"))
    except Unanswered:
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


async def _learn_from_files(context: CallContext, call: Call) -> None:
    """Code can print a value from a file without its name, so the files that it names are read.

    No secret is stored, so a server that takes a task up reads those of its earlier calls too.
    """
    journal = context.journal
    earlier = [] if journal.files_learnt else [c for c in journal.task.calls.values() if c.started]
    journal.files_learnt = True
    if words := credentials.named_in(c.edited or c.part.arguments for c in (*earlier, call)):
        await asyncio.to_thread(credentials.learn_from_all, words, context.places, context.masker)


def _arguments(journal: Journal, call: Call) -> Any:
    """The user's edit runs as it was typed, though the task has it with its secrets masked."""
    arguments = call.arguments()
    if call.edited is not None and MASK in call.edited:
        if call.id not in journal.typed:
            raise ToolError(prompts.EDIT_LOST)
        arguments[call.review.editable] = journal.typed[call.id]
    return arguments


def _shows_the_same(now: e.Review, then: e.Review) -> bool:
    """Whether two reviews show one action. A restart loses previews, so stored forms count too."""
    return previews.stored(then).shown in (previews.stored(now).shown, previews.seen(now))


async def _backed_up(use: Use, context: CallContext) -> str | None:
    backups = context.journal.host.backups(context.task.id, context.task.turn)
    found: dict[Path, Input] = {}

    def before() -> None:
        for path in context.paths:
            backups.before(context.call.id, path)
            found[path] = of_file(path, context.masker)

    def after() -> None:
        for path, then in found.items():
            backups.after(path)
            if (now := of_file(path, context.masker)) != then or context.has_changed(path):
                context.did(Change.between(then, now))

    await asyncio.to_thread(before)
    # After a cancellation the write may still land, so how the run left the files stays unknown.
    try:
        text = await use.run(context)
    except Exception:
        await asyncio.to_thread(after)
        raise
    await asyncio.to_thread(after)
    return text


def _footing(review: e.Review) -> object:
    return review.basis, review.guarded, review.cautions


async def bind(context: CallContext, name: str, parse: Callable[[], Any]) -> tuple[Tool, Use]:
    tools = {tool.spec.name: tool for tool in await context.journal.driver.tools(context.lane)}
    if name not in tools:
        raise ToolError(f"There is no tool {name!r}. The tools are: {', '.join(tools)}.")
    try:
        arguments = parse()
    except ValueError as error:
        raise ToolError(f"The arguments are not valid JSON: {error}") from error
    if not isinstance(arguments, dict):
        raise ToolError("The arguments must be a JSON object.")
    context.owner = tools[name].owner
    use = tools[name].bind(arguments)
    if tools[name].access != "free" and not use.takes_masks and MASK in str(arguments):
        raise ToolError(prompts.MASK_IN_CALL)
    return tools[name], use


async def _prepare(
    context: CallContext, name: str, parse: Callable[[], Any], call: Call | None = None
) -> tuple[Use, e.Review]:
    journal, places = context.journal, context.places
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
        target=context.target,
        cautions=action.cautions,
    )
    review = policy.judged(name, review, context.task.options, journal.host.rules())
    typed = call is not None and call.edited is not None
    review = masked_action(context.masker, context.task, review, typed)
    if user := journal.driver.allowed_by(name, review):
        review = replace(review, asks=False, waived_by=user)
    return use, review
