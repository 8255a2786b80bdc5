"""Sizes past which input is refused, or output is cut. A test holds docs/limits.md to them."""

MESSAGE_CHARACTERS = 200_000
EDIT_CHARACTERS = 2_000_000
NAME_CHARACTERS = 1000  # Of an id, a folder, or the name of a model or a tool.
LIST_ITEMS = 1000  # Of the tools or folders in a setting.
INBOX_MESSAGES = 100  # Queued and held ones of a task.
INBOX_CHARACTERS = 1_000_000  # Of those together, since every update of a view holds them.
REQUEST_BYTES = 32 * 2**20  # Of a body or a frame. The longest edit fits, however it is escaped.
KERNEL_FRAME_BYTES = 256 * 2**20
UPLOAD_BYTES = 200 * 2**20
FILE_NAME_BYTES = 200
LISTED_FILES = 10_000
LISTED_TASKS = 1000
FILE_BYTES = 20 * 2**20  # Of a file that a tool changes.
RECORD_BYTES = 50 * 2**20  # Of a run in a notebook, to be replayed.
RECORD_REQUEST_BYTES = 2 * RECORD_BYTES  # With room for another encoder's spaces and escapes.
RECORD_CALLS = 5000
PLAN_STEPS = 50
PLAN_REVISIONS = 2
STEP_RETRIES = 2

KEPT_CHARACTERS = 400_000  # Of one call's output, in the log.
SHOWN_CHARACTERS = 4_000  # Of one call's output, on the card.
RICH_OUTPUTS = 30  # Tables and plots of one call.
CELL_CHARACTERS = 200  # Of a table that code shows. The cut leaves no mark.
IMAGE_BYTES = 3 * 2**20  # In base64 this stays under the strictest provider's 5 MB.


def result_characters(window: int) -> int:
    """How much of one result a model is shown at once, given its context in tokens."""
    return min(window // 2, 24_000)
