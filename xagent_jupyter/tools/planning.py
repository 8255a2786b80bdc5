"""Tools with which the model plans and steers its own run."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from msgspec import Meta

from ..protocol import limits
from ..protocol.events import Choice, Item, Listed, ModeChosen, Planned, PlanStep
from ..protocol.outputs import Image, as_text
from .api import Action, Context, Tool, ToolError, Use, headline, page_of


class UpdateChecklist(Use):
    """Set your checklist for work of several steps. Send the whole list each time, and tick
    items off as they are done. The run is only complete when every item is."""

    access = "free"
    observed = True
    replayed = "always"  # It only shapes the run.
    items: Annotated[list[Item], Meta(max_length=100)]

    async def action(self, context: Context) -> Action:
        return Action("Update the checklist")

    async def run(self, context: Context) -> str:
        context.record(Listed(context.lane, self.items))
        return f"{sum(item.done for item in self.items)} of {len(self.items)} items are done."


class Plan(Use):
    """Split a large job into steps that other agents carry out, in parallel where `depends_on`
    allows. Each sees only the request, its title and its dependencies' results, so make titles
    full instructions. An `isolated` step gets a fresh kernel without the user's variables. You
    then get the results to sum up. Call again to replace the unfinished steps."""

    access = "free"
    observed = True
    replayed = "always"  # It only shapes the run.
    steps: list[PlanStep]

    async def action(self, context: Context) -> Action:
        return Action("Plan")

    async def run(self, context: Context) -> str:
        plan = context.task.plan
        if plan and plan.phase == "working":
            raise ToolError("A plan has just been accepted. Call plan once in a reply.")
        if plan and plan.phase == "reported" and plan.revisions >= limits.PLAN_REVISIONS:
            raise ToolError("The plan cannot be revised again. Sum up what was done.")
        # Only a new message from the user is a reason to give up every step that is left.
        if not self.steps and not (plan and plan.phase == "held"):
            raise ToolError("The plan has no steps.")
        earlier = plan.steps if plan else []
        _check_graph(self.steps, {s.node.id for s in earlier if s.node and s.status == "done"})
        if context.task.run.chosen != "think":
            context.record(ModeChosen("think"))
        context.record(Planned(self.steps))
        return "The plan is accepted. The results of its steps follow."


def _check_graph(steps: list[PlanStep], finished: set[str]) -> None:
    if len(steps) > limits.PLAN_STEPS:
        raise ToolError(f"The plan has {len(steps)} steps. The most is {limits.PLAN_STEPS}.")
    ids = Counter(step.id for step in steps)
    for step in steps:
        if not step.id.strip() or not step.title.strip():
            raise ToolError("Every step needs an id and a title.")
        if ids[step.id] > 1:
            raise ToolError(f"The id {step.id!r} is used by more than one step.")
        for need in step.depends_on:
            if need not in ids and need not in finished:
                raise ToolError(f"Step {step.id!r} depends on the unknown id {need!r}.")
    try:
        TopologicalSorter({step.id: step.depends_on for step in steps}).prepare()
    except CycleError as error:
        raise ToolError(f"The plan has a cycle: {' → '.join(error.args[1])}.") from error


class AskUser(Use):
    """Ask the user a question that only they can answer, and wait. Never ask for permission to
    use a tool: they are asked about that anyway."""

    access = "free"
    observed = True
    waits_first = True
    replayed = "never"
    question: Annotated[str, Meta(min_length=1)]
    options: list[str] | None = None

    async def action(self, context: Context) -> Action:
        return Action(headline(f"Ask: {self.question}"))

    async def run(self, context: Context) -> str:
        choices = [Choice(option, option) for option in self.options or () if option.strip()]
        return context.ask(self.question, choices)


class ReadResult(Use):
    """Read the full text of a result that was shortened, by its id, from a character offset."""

    access = "free"
    observed = True
    replayed = "never"
    recalls = True
    id: str
    offset: Annotated[int, Meta(ge=0)] = 0

    async def action(self, context: Context) -> Action:
        return Action(headline(f"Read the result of {self.id} again"))

    async def run(self, context: Context) -> str:
        task = context.task
        if call := task.calls.get(self.id):
            text = as_text(call.outputs)
            context.show(*(o for o in call.outputs if isinstance(o, Image) and not self.offset))
        elif step := next((s for s in task.steps if self.id == f"step{s.number}"), None):
            text = step.result
        else:
            raise ToolError(f"There is no result {self.id!r}.")
        return page_of(text, self.offset, task)


tools = [Tool.of(use) for use in (UpdateChecklist, Plan, AskUser, ReadResult)]
