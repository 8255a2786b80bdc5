"""Which calls wait for the user."""

from ..protocol.commands import Approve
from ..protocol.events import Access


def verdict(access: Access, approve: Approve) -> tuple[bool, str | None]:
    """Whether a call asks, and otherwise the rule that waives the question, if it takes one."""
    if access == "free":
        return False, None
    if approve == "bypass" and access == "asks":
        return False, "Bypass"
    if approve == "auto" and access == "asks":
        return False, "Auto-approve"
    return True, None
