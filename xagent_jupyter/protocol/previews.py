"""What an approval shows while it waits, but no log or saved run keeps."""

from typing import Any

from msgspec.structs import replace

from .events import Review, Shown


class Preview(Shown, frozen=True, kw_only=True):
    """A part of an action that quotes a file which nobody has asked to read.

    It lives only in the server's memory, and only until its call has ended.
    """

    stored: Shown  # The log keeps this instead. It holds only what the call's arguments say.


def stored(review: Review) -> Review:
    if not any(isinstance(block, Preview) for block in review.shown):
        return review
    return replace(review, shown=[b.stored if isinstance(b, Preview) else b for b in review.shown])


def seen(review: Review) -> list[Shown]:
    """The blocks that the user reads, without their stored forms."""
    return [Shown(block.text, block.language, block.label) for block in review.shown]


def stored_row(call: dict[str, Any]) -> dict[str, Any]:
    """The same as `stored`, for a call in a view."""
    return call | {"shown": [block.get("stored", block) for block in call["shown"]]}
