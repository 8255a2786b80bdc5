"""Shows a reply as it streams, with its secrets masked."""

from collections.abc import Callable

from ...protocol import events as e
from ...protocol.chat import Reasoning, Text
from ...protocol.secrets import MaskedStream
from ...protocol.task import Reply
from ..journal import Journal


class Draft:
    """The engine's side of `chat.Listener`."""

    def __init__(self, journal: Journal, reply: Reply, wake: Callable[[], None]) -> None:
        self._journal, self._reply, self._wake = journal, reply, wake
        self.restart()

    def restart(self) -> None:
        masker = self._journal.host.masker
        self._streams = {
            name: MaskedStream(masker, by_shape=False) for name in ("text", "reasoning", "code")
        }
        self._reply.text = self._reply.reasoning = self._reply.code = ""
        self._journal.notify(self._reply)

    def text(self, delta: str) -> None:
        self._add("text", delta)

    def reasoning(self, delta: str) -> None:
        self._add("reasoning", delta)

    def code(self, delta: str) -> None:
        self._add("code", delta)

    def progress(self, label: str, fraction: float | None = None) -> None:
        self._reply.progress = (self._journal.host.masker.mask(label), fraction) if label else None
        self._journal.notify(self._reply)
        task = self._journal.task
        if task.ending or task.transition == "pausing":  # Stop and Pause cancel a waiting request.
            self._wake()

    def _add(self, name: str, delta: str) -> None:
        stream = self._streams[name]
        shown = getattr(self._reply, name).removesuffix(stream.harmless)
        setattr(self._reply, name, shown + (stream.feed(delta) + stream.harmless))
        self._reply.progress = None
        self._journal.notify(self._reply)

    def as_partial(self) -> e.Replied:
        parts = Reasoning(self._reply.reasoning), Text(self._reply.text)
        return e.Replied(self._reply.lane, [part for part in parts if part.text], partial=True)
