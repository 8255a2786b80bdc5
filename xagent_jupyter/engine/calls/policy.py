"""Which calls wait for the user. A test checks the table in docs/approvals.md against `judged`."""

from dataclasses import dataclass

from msgspec.structs import replace

from ...protocol.commands import Approve
from ...protocol.errors import Forbidden
from ...protocol.events import Options, Review

LOW_RISK = "the low-risk rule"


@dataclass(frozen=True)
class Rules:
    """The server's part of the policy. A task's part is in its options."""

    modes: tuple[Approve, ...] = ("ask", "auto", "bypass")  # The operator permits these modes.
    low_risk: bool = False
    ticked: frozenset[str] = frozenset()  # Bypass also covers these always-ask tools.

    def permit(self, approve: Approve) -> None:
        if approve not in self.modes:
            what = "Bypass" if approve == "bypass" else "running calls without asking"
            raise Forbidden(f"This server's operator has forbidden {what}.")


def judged(tool: str, review: Review, options: Options, rules: Rules) -> Review:
    """The review with its verdict: whether the call asks, or else which rule waives that."""
    approve = options.approve if options.approve in rules.modes else "ask"
    waiver = None
    if review.access == "free" and not review.is_guarded:
        return replace(review, asks=False, waived_by=None)
    if approve == "bypass" and (review.access != "always" or tool in rules.ticked):
        waiver = "Bypass"
    elif review.access == "asks" and not review.is_guarded:
        if approve == "auto":
            waiver = "Auto-approve"
        elif tool in options.allowed and "auto" in rules.modes:
            waiver = "the user, for this task"
        elif rules.low_risk and review.low_risk:
            waiver = LOW_RISK
    return replace(review, asks=waiver is None, waived_by=waiver)
