"""Every status that a task can have, and every change between them.

A status is a state, with an outcome once the run has ended, and with a transition while a request
of the user's is being carried out. The fold passes each change through `check`, so a log never
holds one that these tables do not allow.
"""

from typing import Literal

State = Literal["pending", "running", "paused", "waiting_for_user", "completed", "failed"]
Outcome = Literal["completed", "incomplete", "failed", "stopped"]
Transition = Literal["pausing", "resuming", "cancelling"]
StepStatus = Literal[
    "pending", "running", "waiting", "paused", "done", "failed", "denied", "stopped", "skipped"
]

# fmt: off
TABLE: dict[State, tuple[set[State], set[Outcome | None], set[Transition]]] = {
    # state: (the states that can follow, its outcomes, its transitions)
    "pending": (
        {"running", "paused", "waiting_for_user", "failed"},
        {None},
        {"pausing", "resuming", "cancelling"},
    ),
    "running": (
        {"paused", "waiting_for_user", "completed", "failed"},
        {None},
        {"pausing", "cancelling"},
    ),
    "waiting_for_user": (
        {"pending", "running", "paused", "failed"},
        {None},
        {"pausing", "cancelling"},
    ),
    "paused": (
        {"pending", "running", "waiting_for_user", "failed"},
        {None, "stopped"},
        {"resuming", "cancelling"},
    ),
    "completed": ({"pending"}, {"completed"}, set()),
    "failed": ({"pending"}, {"incomplete", "failed"}, set()),
}
# fmt: on

ENDS_IN: dict[Outcome, State] = {
    outcome: state for state, (_, outcomes, _) in TABLE.items() for outcome in outcomes if outcome
}
ACTIVE: frozenset[State] = frozenset({"pending", "running", "waiting_for_user"})


class IllegalChange(Exception):
    """A change of status that the table does not allow."""


def check(old: State, new: State, outcome: Outcome | None, transition: Transition | None) -> None:
    _, outcomes, transitions = TABLE[new]
    reachable = new == old or new in TABLE[old][0]
    if not (reachable and outcome in outcomes and transition in {None, *transitions}):
        raise IllegalChange(f"{old} cannot become {new} ({outcome=}, {transition=})")
