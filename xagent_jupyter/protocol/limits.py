"""Sizes past which input is refused, or output is cut. A test checks docs/limits.md by them."""

MESSAGE_CHARACTERS = 200_000
EDIT_CHARACTERS = 2_000_000
NAME_CHARACTERS = 1000  # This limits an id, a folder, and the name of a model or a tool.
LIST_ITEMS = 1000  # This limits the tools or folders in a setting.
INBOX_MESSAGES = 100  # This limits a task's queued and held messages.
INBOX_CHARACTERS = 1_000_000  # This limits their total, since every update of a view holds them.
REQUEST_BYTES = 32 * 2**20  # A body or a frame has room for the longest edit, however escaped.
KERNEL_FRAME_BYTES = 256 * 2**20
UPLOAD_BYTES = 200 * 2**20
FILE_NAME_BYTES = 200
LISTED_FILES = 10_000
LISTED_TASKS = 1000
FILE_BYTES = 20 * 2**20  # This limits a file that a tool changes.
RECORD_BYTES = 50 * 2**20  # This limits a saved run that is to be replayed.
RECORD_REQUEST_BYTES = 2 * RECORD_BYTES  # Another encoder may add spaces and escapes.
NOTEBOOK_BYTES = 200 * 2**20  # This limits a notebook's file that is read for a request.
RECORD_CALLS = 5000
PLAN_STEPS = 50
PLAN_REVISIONS = 2
STEP_RETRIES = 2

KEPT_CHARACTERS = 400_000  # The log keeps this much of one call's output.
SHOWN_CHARACTERS = 4_000  # The card shows this much of one call's output.
RICH_OUTPUTS = 30  # This limits the tables and plots of one call.
CELL_CHARACTERS = 200  # A displayed table's cells are cut to this length, with no mark.
FIGURES = 200  # This many of an answer's figures are traced to their sources.
SOURCE_CHARACTERS = 2_000_000  # This much of a task's outputs is searched for them.
IMAGE_BYTES = 3 * 2**20  # In base64 this stays under the strictest provider's 5 MB.

URL_CHARACTERS = 8000
FETCH_BYTES = 5 * 2**20  # This much of a web page is read, counted after decompression.
FETCH_CHARACTERS = 380_000  # With its address and notes, a page's text fits `KEPT_CHARACTERS`.
FETCH_SECONDS = 30
FETCH_REDIRECTS = 10

INSTRUCTIONS_BYTES = 2**20  # A larger AGENTS.md or SKILL.md is not read.
INSTRUCTIONS_CHARACTERS = 16_000  # The model gets this much of all the instructions together.
SMALL_CONTEXT_TOKENS = 8_192  # A context up to this size gets no skills, and SMALL_CHARACTERS.
SMALL_CHARACTERS = 600
PERSONAL_CHARACTERS = 8_000  # This limits the user's own instructions in Settings.
REMEMBERED_CHARACTERS = 1_000
SKILLS = 1_000
SKILLS_CHARACTERS = 8_000  # This limits the list of skills that the model gets.
DESCRIPTION_CHARACTERS = 1_024  # The Agent Skills format limits a description to this.

CHECKED_BYTES = 2 * 2**30  # One call fingerprints this much of files, and of each array.
CHECKED_ITEMS = 5_000_000  # One variable's fingerprint looks at this many Python objects.
CHECKED_FILES = 500  # One call's record names this many files that it read, and that it changed.
LISTED_PARTS = 300  # A record can name which of so many columns or entries has changed.
BACKUP_BYTES = 2**30  # This limits the copies of the files that one run's Python changes.
BACKUP_FILES = 10_000
ALL_BACKUP_BYTES = 4 * 2**30


def result_characters(window: int) -> int:
    """How much of one result a model is shown at once, given its context in tokens."""
    return min(window // 2, 24_000)
