"""What a user can ask for. REST, the sockets and the kernel all take these."""

from collections.abc import Collection
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from . import limits
from .errors import Refusal, TooLarge

Mode = Literal["auto", "flash", "balanced", "think"]
Approve = Literal["ask", "auto", "bypass"]
Delivery = Literal["queue", "steer", "hold"]
Name = Annotated[str, Meta(max_length=limits.NAME_CHARACTERS)]
Names = Annotated[list[Name], Meta(max_length=limits.LIST_ITEMS)]
Folder = Annotated[str, Meta(pattern=r"^[^\x00]+$", max_length=limits.NAME_CHARACTERS)]
Folders = Annotated[list[Folder], Meta(max_length=limits.LIST_ITEMS)]
Instructions = Annotated[str, Meta(max_length=limits.PERSONAL_CHARACTERS)]
Tokens = Annotated[int, Meta(gt=0, le=10**12)]
Dollars = Annotated[float, Meta(gt=0)]


def check_text(text: str, name: str) -> None:
    if not text.strip():
        raise Refusal(f"The {name} is empty.")
    _check_length(text, name, limits.MESSAGE_CHARACTERS)


def _check_length(text: str, name: str, most: int) -> None:
    if len(text) > most:
        raise TooLarge(f"The {name} is over {most:,} characters. Attach it as a file.")


def check_inbox(texts: Collection[str]) -> None:
    """`texts` are the queued and held messages that a task would have."""
    if len(texts) > limits.INBOX_MESSAGES or sum(map(len, texts)) > limits.INBOX_CHARACTERS:
        raise TooLarge(
            f"A task keeps at most {limits.INBOX_MESSAGES} queued and held messages, of "
            f"{limits.INBOX_CHARACTERS:,} characters in all. Send or remove one first."
        )


def check_upload(size: int) -> None:
    if size > limits.UPLOAD_BYTES:
        raise TooLarge(
            f"The file is over {limits.UPLOAD_BYTES >> 20} MiB. Name its path in the prompt."
        )


class NewTask(Struct, forbid_unknown_fields=True):
    prompt: str
    mode: Mode | None = None
    approve: Approve | None = None
    model: Name | None = None
    budget: Dollars | None = None
    max_tokens: Tokens | None = None
    kernel_id: Name | None = None

    def __post_init__(self) -> None:
        check_text(self.prompt, "prompt")


class SettingsChange(Struct, forbid_unknown_fields=True):
    """A change of the user's settings. Null resets a setting to the server's default."""

    model: Name | UnsetType | None = UNSET
    approval_mode: Approve | UnsetType | None = UNSET
    low_risk: bool | UnsetType | None = UNSET
    scratch_folders: Folders | UnsetType | None = UNSET
    bypassed_tools: Names | UnsetType | None = UNSET
    instructions: Instructions | UnsetType | None = UNSET


class _Command(Struct, forbid_unknown_fields=True):
    pass


class Pause(_Command, tag="pause"):
    """Let the steps under way finish, and start no other."""


class Resume(_Command, tag="resume"):
    """Continue a paused run. After a stop or a failure, this starts a new turn."""


class Cancel(_Command, tag="cancel"):
    """Stop, once the work under way has finished."""


class Stop(_Command, tag="stop"):
    """Stop now: close the model's stream and interrupt the agent's code."""


class Background(_Command, tag="background"):
    """Free the kernel from the cell that waits for this task."""


class UpdateAnswer(_Command, tag="update_answer"):
    """After a rerun, ask the model once for an answer that fits the new results."""


class Message(_Command, tag="message"):
    text: str
    delivery: Delivery = "queue"
    # This names the question that is answered. Null means none, and unset means the one that waits.
    answers: Name | UnsetType | None = UNSET

    def __post_init__(self) -> None:
        check_text(self.text, "message")


class EditMessage(_Command, tag="edit_message"):
    """Change a queued or held message."""

    id: Name
    text: str

    def __post_init__(self) -> None:
        check_text(self.text, "message")


class RemoveMessage(_Command, tag="remove_message"):
    id: Name


class SendMessage(_Command, tag="send_message"):
    """Deliver a queued or held message in another way."""

    id: Name
    delivery: Delivery = "queue"


class Decide(_Command, tag="decide"):
    ids: Annotated[list[Name], Meta(min_length=1)]
    allow: bool
    reason: str | None = None
    edited: str | None = None
    for_task: bool = False  # Also allow these calls' tools for the rest of the task.

    def __post_init__(self) -> None:
        _check_length(self.reason or "", "reason", limits.MESSAGE_CHARACTERS)
        _check_length(self.edited or "", "edit", limits.EDIT_CHARACTERS)
        if self.edited is not None and not (self.allow and len(self.ids) == 1):
            raise Refusal("An edit goes with allowing one call.")
        if self.for_task and not self.allow:
            raise Refusal("A tool can be allowed for the task, but not denied for it.")


class StopProcess(_Command, tag="stop_process"):
    id: Name


class Answer(_Command, tag="answer"):
    """Answer one of the open questions."""

    id: Name
    text: str

    def __post_init__(self) -> None:
        check_text(self.text, "answer")


class Configure(_Command, tag="configure"):
    """Change the task's options. The mode holds from the next turn, the others at once."""

    mode: Mode | UnsetType = UNSET
    approve: Approve | UnsetType = UNSET
    model: Name | UnsetType = UNSET
    budget: Dollars | UnsetType | None = UNSET
    max_tokens: Tokens | UnsetType | None = UNSET
    allowed: Names | UnsetType = UNSET


Command = (
    Pause
    | Resume
    | Cancel
    | Stop
    | Background
    | UpdateAnswer
    | Message
    | EditMessage
    | RemoveMessage
    | SendMessage
    | Decide
    | StopProcess
    | Answer
    | Configure
)
