"""Sizes past which input is refused, or output is cut."""

MESSAGE_CHARACTERS = 200_000
EDIT_CHARACTERS = 2_000_000
UPLOAD_BYTES = 200 * 2**20
FILE_BYTES = 20 * 2**20  # Of a file that a tool changes.
RECORD_BYTES = 50 * 2**20  # Of a run in a notebook, to be replayed.
RECORD_CALLS = 5000
PLAN_STEPS = 50
PLAN_REVISIONS = 2
STEP_RETRIES = 2

KEPT_CHARACTERS = 400_000  # Of one call's output, in the log.
SHOWN_CHARACTERS = 4_000  # Of one call's output, on the card.
RICH_OUTPUTS = 30  # Tables and plots of one call.
IMAGE_BYTES = 3 * 2**20  # In base64 this stays under the strictest provider's 5 MB.


def result_characters(window: int) -> int:
    """How much of one result a model is shown at once, given its context in tokens."""
    return min(window // 2, 24_000)
