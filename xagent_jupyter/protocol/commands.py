"""What a user can ask for. REST, the sockets and the kernel all take these."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from . import limits
from .errors import Refusal, TooLarge

Mode = Literal["auto", "flash", "balanced", "think"]
Approve = Literal["ask", "auto", "bypass"]
Delivery = Literal["queue", "steer", "hold"]
Folder = Annotated[str, Meta(pattern=r"^[^\x00]+$", max_length=1000)]
Tokens = Annotated[int, Meta(gt=0, le=10**12)]
Dollars = Annotated[float, Meta(gt=0)]


def check_text(text: str, name: str) -> None:
    if not text.strip():
        raise Refusal(f"The {name} is empty.")
    if len(text) > limits.MESSAGE_CHARACTERS:
        raise TooLarge(
            f"The {name} is over {limits.MESSAGE_CHARACTERS:,} characters. Attach it as a file."
        )


class NewTask(Struct, forbid_unknown_fields=True):
    prompt: str
    mode: Mode | None = None
    approve: Approve | None = None
    model: str | None = None
    budget: Dollars | None = None
    max_tokens: Tokens | None = None
    kernel_id: str | None = None

    def __post_init__(self) -> None:
        check_text(self.prompt, "prompt")


class SettingsChange(Struct, forbid_unknown_fields=True):
    """Null gives a setting back to the server's default."""

    model: str | UnsetType | None = UNSET
    approval_mode: Approve | UnsetType | None = UNSET
    low_risk: bool | UnsetType | None = UNSET
    scratch_folders: list[Folder] | UnsetType | None = UNSET
    bypassed_tools: list[str] | UnsetType | None = UNSET


class _Command(Struct, forbid_unknown_fields=True):
    pass


class Pause(_Command, tag="pause"):
    """Let the steps under way finish, and start no other."""


class Resume(_Command, tag="resume"):
    """Continue a paused run; after a stop or a failure, as a new turn."""


class Cancel(_Command, tag="cancel"):
    """Stop, once the work under way has finished."""


class Stop(_Command, tag="stop"):
    """Stop now: close the model's stream and interrupt the agent's code."""


class Background(_Command, tag="background"):
    """Free the kernel from the cell that waits for this task."""


class Message(_Command, tag="message"):
    text: str
    delivery: Delivery = "queue"

    def __post_init__(self) -> None:
        check_text(self.text, "message")


class EditMessage(_Command, tag="edit_message"):
    """Change a queued or held message."""

    id: str
    text: str

    def __post_init__(self) -> None:
        check_text(self.text, "message")


class RemoveMessage(_Command, tag="remove_message"):
    id: str


class SendMessage(_Command, tag="send_message"):
    """Deliver a queued or held message in another way."""

    id: str
    delivery: Delivery = "queue"


class Decide(_Command, tag="decide"):
    ids: Annotated[list[str], Meta(min_length=1)]
    allow: bool
    reason: Annotated[str, Meta(max_length=limits.MESSAGE_CHARACTERS)] | None = None
    edited: Annotated[str, Meta(max_length=limits.EDIT_CHARACTERS)] | None = None
    for_task: bool = False  # Also allow these calls' tools for the rest of the task.

    def __post_init__(self) -> None:
        if self.edited is not None and not (self.allow and len(self.ids) == 1):
            raise Refusal("An edit goes with allowing one call.")
        if self.for_task and not self.allow:
            raise Refusal("A tool can be allowed for the task, but not denied for it.")


class StopProcess(_Command, tag="stop_process"):
    id: str


class Answer(_Command, tag="answer"):
    """Answer one of the open questions."""

    id: str
    text: str

    def __post_init__(self) -> None:
        check_text(self.text, "answer")


class Configure(_Command, tag="configure"):
    """Change the task's options. The mode holds from the next turn, the others at once."""

    mode: Mode | UnsetType = UNSET
    approve: Approve | UnsetType = UNSET
    model: str | UnsetType = UNSET
    budget: Dollars | UnsetType | None = UNSET
    max_tokens: Tokens | UnsetType | None = UNSET
    allowed: list[str] | UnsetType = UNSET


Command = (
    Pause
    | Resume
    | Cancel
    | Stop
    | Background
    | Message
    | EditMessage
    | RemoveMessage
    | SendMessage
    | Decide
    | StopProcess
    | Answer
    | Configure
)
