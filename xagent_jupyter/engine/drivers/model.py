"""The driver that asks a model. Each decision is one request, and the calls in its reply."""

import asyncio
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from ...protocol import chat
from ...protocol import events as e
from ...protocol.events import MAIN
from ...protocol.outputs import Output
from ...protocol.task import Call, Lane, Task
from ...tools import Tool
from .. import controls, moves
from ..calls import running
from ..context import background, instructions, kernel_summary, prompts
from ..context.history import History, affordable
from ..driver import Move
from ..host import NoModel
from ..journal import Journal
from .draft import Draft

OVERFLOW_RETRIES = 4
SMALLEST_WINDOW = 1024


class ModelDriver:
    def __init__(self, journal: Journal, wake: Callable[[], None]) -> None:
        self._journal, self._wake = journal, wake
        self._histories: dict[int, History] = {}
        self._telling = asyncio.Lock()
        self._told_in = 0  # The background was last brought up to date in this turn.

    def moves(self) -> Iterator[tuple[int, Move]]:
        return moves.moves(self._journal.task, self._journal.host.settings)

    def next_turn(self) -> list[e.Event]:
        return controls.next_turn(self._journal.task)

    async def tools(self, lane: int) -> list[Tool]:
        task = self._journal.task
        tools = [] if task.run.mode == "flash" else await self._journal.host.tools(task)
        plans = lane == MAIN and (task.run.mode != "balanced" or task.plan is not None)
        return [tool for tool in tools if plans or tool.spec.name != "plan"]

    def allowed_by(self, tool: str, review: e.Review) -> None:
        """A model's calls are not known in advance, so nobody can have allowed them."""

    def hear(self, call: Call, outputs: Iterable[Output]) -> None:
        """Do nothing, because the model gets results from the log with its next request."""

    async def decide(self, lane: int) -> None:
        journal, task, host = self._journal, self._journal.task, self._journal.host
        own = task.lanes[lane]
        try:
            model = await host.model(task)
        except NoModel as unset:
            return journal.record(e.Asked("model", "Which model should answer?", unset.choices))
        except chat.ModelError as error:
            return await self._give_up(own, error)

        window = (
            task.windows.get(model.name) or host.settings.context_tokens or model.context_tokens
        )
        await kernel_summary.update(journal, own, window)
        async with self._telling:  # A plan's steps can all begin a turn at once.
            if self._told_in != task.turn:
                await background.update(journal, window)
                self._told_in = task.turn
        await instructions.tell_named_skills(journal, own, window)
        if (places := prompts.places(host.places(task))) != own.places:
            journal.record(e.Noted(lane, places, "places"))
        tools = [tool.spec for tool in await self.tools(lane)]
        journal.record(e.Requested(lane, model.name, window))
        assert own.draft
        draft = Draft(journal, own.draft, self._wake)
        try:
            completion = await self._complete(own, model, tools, draft)
            calls = [part for part in completion.parts if isinstance(part, chat.ToolCall)]
            reviews = await running.reviews(journal, lane, [] if completion.cut_off else calls)
        except asyncio.CancelledError:
            journal.record(draft.as_partial())
            raise
        except chat.ModelError as error:
            journal.record(draft.as_partial())
            if isinstance(error, chat.Unavailable) and lane != MAIN:
                journal.record(*_unless_ending(task, moves.fail(task, own, str(error))))
            else:
                await self._give_up(own, error)
        else:
            journal.record(*_accept(journal, own, completion, reviews))

    async def _give_up(self, lane: Lane, error: chat.ModelError) -> None:
        """End the run on a model's error, or offer other models if the run before it failed too."""
        journal, task = self._journal, self._journal.task
        again = task.turn > 1 and task.runs[-2].outcome == "failed" and task.origin.asks == "card"
        choices = await journal.host.other_models(task) if again else []
        if choices and not task.ending:
            journal.record(e.Asked("model", f"{error}\n\nWhich model should go on?", choices))
        else:
            journal.record(*moves.halt(task, lane.number, str(error)))

    async def _complete(
        self, lane: Lane, model: chat.Model, tools: list[chat.ToolSpec], draft: Draft
    ) -> chat.Completion:
        journal, task = self._journal, self._journal.task
        system = prompts.SYSTEM
        plans = lane.number == MAIN and task.run.mode == "think" and not task.plan
        for _ in range(OVERFLOW_RETRIES + 1):
            history = self._histories.get(lane.number)
            if history is None or history.window != task.window:
                history = self._histories[lane.number] = History(lane, task.window)
            sent, fixed = affordable(system, tools, task.window)
            logged = lane.equipment
            if not logged or (logged.system, logged.tools) != (system, sent):
                journal.record(e.Equipped(lane.number, system, sent))
            assert lane.equipment
            if compaction := history.compaction(fixed):
                journal.record(compaction)
            size = fixed + history.size()
            if size > 2 * task.window:  # Some servers would silently truncate such a request.
                break
            request = chat.Request(
                lane.equipment.system,
                history.messages(),
                lane.equipment.tools,
                "plan" if plans else None,
                size,
                history.memo,
            )
            try:
                return await model.complete(request, draft)
            except chat.Overflow as overflow:
                tried = min(size, task.window)
                stated = overflow.window or tried
                if size > task.window and stated >= tried:
                    break  # The request is at fault, and later ones should not lose room for it.
                smaller = stated if stated < tried else tried * 3 // 4
                journal.record(e.Overflowed(model.name, max(smaller, SMALLEST_WINDOW)))
                draft.restart()
        raise chat.ModelError(
            f"The request does not fit the context of {model.name}, even with its results "
            "shortened. Attach long text as a file, or choose a model with a larger context."
        )


def _accept(
    journal: Journal, lane: Lane, completion: chat.Completion, reviews: list[e.Review]
) -> list[e.Event]:
    task, settings = journal.task, journal.host.settings
    if completion.cut_off:
        words: list[chat.Part] = [p for p in completion.parts if not isinstance(p, chat.ToolCall)]
        failure = moves.fail(task, lane, "The model's reply was cut off before its end.")
        partial = e.Replied(lane.number, words, completion.usage, partial=True)
        return [partial, *_unless_ending(task, failure)]

    ids = task.next_call_ids(len(reviews))
    events: list[e.Event] = [
        e.Replied(lane.number, _with_unique_ids(task, completion.parts, ids), completion.usage)
    ]
    if task.run.chosen is None:
        called = {part.tool for part in completion.parts if isinstance(part, chat.ToolCall)}
        events.append(
            e.ModeChosen("think" if "plan" in called else "balanced" if called else "flash")
        )
    elif reviews and task.run.mode == "auto" and task.run.chosen == "flash":
        events.append(e.ModeChosen("balanced"))  # Steering has turned an answer into work.

    effort, refusal = lane.effort, ""
    if reviews and task.run.mode == "flash":
        refusal = "The model wanted to use a tool, and Flash has none. Use another mode."
    elif reviews and effort.calls and effort.calls + len(reviews) > settings.calls_per_round:
        if effort.round < settings.max_rounds:
            events += moves.next_round(task, lane, settings)
        else:
            refusal = f"The work was not done after {settings.max_rounds} rounds."
    events += [e.CallProposed(lane.number, *pair) for pair in zip(ids, reviews, strict=True)]
    if refusal:
        events += map(moves.not_run, ids)
        events += _unless_ending(task, moves.fail(task, lane, refusal))
    return events


def _unless_ending(task: Task, events: list[e.Event]) -> list[e.Event]:
    return [] if task.ending else events


def _with_unique_ids(task: Task, parts: list[chat.Part], spare_ids: list[str]) -> list[chat.Part]:
    """Results are matched to calls by id, and some servers send none, or the same one again."""
    spare, result = iter(spare_ids), list(parts)
    seen = {""}
    for index, part in enumerate(parts):
        if isinstance(part, chat.ToolCall):
            fallback = f"call_{task.id[:8]}_{next(spare)}"
            if part.id in seen or part.id in task.wire_ids:
                result[index] = replace(part, id=fallback)
            seen.add(part.id)
    return result
