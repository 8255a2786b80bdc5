"""What a tool is given for one call: the kernel, the user, and a place for its output."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from ...protocol import events as e
from ...protocol import fold, limits
from ...protocol.cells import Cell, Notebook
from ...protocol.errors import Unusable
from ...protocol.kernel.jobs import Interrupted, Result
from ...protocol.observed import FOLDER, Change, Input
from ...protocol.outputs import Output, Plain, clipped, merged
from ...protocol.record import compare
from ...protocol.secrets import MaskedStream
from ...protocol.secrets.events import mask_event
from ...protocol.task import Call, Entity
from ...tools import ToolError
from .. import moves
from ..journal import Journal
from . import policy

_STREAMS: tuple[Literal["stdout", "stderr"], ...] = ("stdout", "stderr")


class Unanswered(Exception):
    """The call has to wait for the user's answer or approval, so it stays open."""


class CallContext:
    """The engine's side of `tools.Context`. A call that is only being reviewed has no `call`."""

    def __init__(self, journal: Journal, lane: int, call: Call | None = None) -> None:
        self.journal, self.task, self.lane = journal, journal.task, lane
        self.workspace = journal.host.workspace(journal.task)
        self.places, self.masker = journal.host.places(journal.task), journal.host.masker
        self.owner: Any = None
        self.planned: dict[Path, bytes] = {}
        self.paths: list[Path] = []  # These are the paths of the action that was prepared last.
        self.target = call.review.target if call else ""
        self._call = call
        self._streams = {style: MaskedStream(journal.host.masker) for style in _STREAMS}
        self._streamed = False
        self._settled = call.outputs if call else []  # No later output can change their masking.
        self._inputs: list[Input] = []
        self._effects: list[Change] = []
        self._files: list[str] = []
        self._result = Result()

    @property
    def notebook(self) -> Path | None:
        return self.places.notebook(self.task)

    async def cells(self, *whole: int) -> tuple[Notebook, list[Cell]]:
        lane = self.task.lanes[self.lane]
        if lane.cells_turn == self.task.turn:
            ids = {f"Cell {number}": cell.id for number, cell in enumerate(lane.cells, 1)}
        else:  # A follow-up, or a plan's step, has its numbers from what it was last told.
            ids = {found.label: found.name for found in self.task.told.get("notebook", [])}
        names = [ids.get(f"Cell {number}") or str(number) for number in whole]
        book = await self.journal.host.notebook(self.task, frozenset(names))
        if not book:
            raise ToolError("This task has no notebook that can be read.")
        by_name = {name: cell for cell in book.cells for name in (str(cell.number), cell.id)}
        for number, name in zip(whole, names, strict=True):
            if name not in by_name:
                raise ToolError(f"The notebook has no cell {number}.")
            by_name[name].number = number
        return book, [by_name[name] for name in names]

    @property
    def call(self) -> Call:
        assert self._call, "`action` must change nothing"
        return self._call

    @property
    def as_low_risk(self) -> bool:
        return self.call.review.waived_by == policy.LOW_RISK

    def record(self, *events: e.Event) -> None:
        self.journal.record(*events)

    def notify(self, *streaming: Entity) -> None:
        self.journal.notify(*streaming)

    def changed(self, *paths: Path) -> None:
        self._files += map(self.places.label, paths)

    def has_changed(self, path: Path) -> bool:
        return self.places.label(path) in self._files

    def read(self, *inputs: Input) -> None:
        self._inputs += inputs

    def did(self, *effects: Change) -> None:
        self._effects += effects

    async def claim(self) -> bool:
        """Whether the call may start. It is checked last, so that nothing starts after Stop."""
        if self.task.ending or self.call.status != "running":
            return False
        call, task = self.call, self.task
        if call.started is None:
            # The call may have waited for the kernel while the rule that waived it was turned off.
            now = policy.judged(
                call.part.tool, call.review, task.options, self.journal.host.rules()
            )
            user = call.decided_by or self.journal.driver.allowed_by(call.part.tool, now)
            if now.asks and not user:
                self.record(e.CallReviewed(call.id, now))
                return False
            self.record(e.CallStarted(call.id))
            if self.journal.fault:  # The log cannot be written, so a crash would hide this call.
                self.record(moves.not_run(call.id))
            elif call.review.access != "free":  # A read that is made twice does no harm.
                await self._sync()
        return call.open

    async def _sync(self) -> None:
        """Wait for the disk, or a call that had started could run again after a power cut."""
        try:
            await self.journal.host.sync()
        except Unusable as error:
            if self.call.open:
                self.record(moves.not_run(self.call.id), e.Ending("failed", str(error)))

    def show(self, *outputs: Output) -> None:
        self.journal.driver.hear(self.call, outputs)
        safe: list[Output] = []
        for output in outputs:
            if isinstance(output, Plain) and output.style in self._streams:
                output = Plain(self._streams[output.style].feed(output.text), output.style)
                self._streamed = True
            else:
                safe += self._held()
                output = mask_event(self.masker, output, by_shape=True)
            safe += [output] if output.text else []
        self._add(safe)

    def flush(self) -> None:
        self._add(self._held())

    def _held(self) -> list[Output]:
        held = (Plain(stream.flush(), style) for style, stream in self._streams.items())
        return [output for output in held if output.text]

    def _add(self, outputs: list[Output]) -> None:
        self._settled = clipped([*self._settled, *outputs], limits.KEPT_CHARACTERS)
        # A stream holds back any last letters that could begin a secret. A few are safe to show.
        held = [Plain(its.harmless, style) for style, its in self._streams.items() if its.harmless]
        shown = merged([*self._settled, *held]) if held else self._settled
        if shown != self.call.outputs and self.call.open:
            fold.show_outputs(self.task, self.call, shown)
            self.journal.notify()

    async def in_kernel(self, job: str, **arguments: Any) -> Result:
        kernel = self.journal.host.kernel(self.task, self.lane)

        async def claim() -> bool:
            # A kernel that was started for this call may be gone before the next request sees it.
            if not self.task.lanes[self.lane].kernel_life:
                self.record(e.KernelSeen(self.lane, kernel.life, described=False))
            return await self.claim()

        if self.call.review.access != "free":
            folder = self.journal.host.backups(self.task.id, self.task.turn).folder
            arguments |= {"key": f"{self.task.id}/{self.task.turn}", "call": self.call.id}
            arguments["backups"] = "" if self.places.remote else str(folder)
        result = Result()
        try:
            result = await kernel.do(job, arguments, claim, lambda new: self.show(*new))
        except Interrupted as interrupted:
            result = interrupted.result
            raise
        finally:
            self._result = result
            self.read(*[Input.unchecked("cut_short")] if result.inputs is None else result.inputs)
            self.did(*result.effects)
            files = (effect for effect in result.effects if effect.kind == "file")
            self.changed(*(Path(f.name) for f in files if FOLDER not in (f.before, f.after)))
        if self.call.started is None or not self.call.open:
            raise Unanswered  # `claim` refused to let the call start.
        return result

    def ask(self, question: str, choices: list[e.Choice]) -> str:
        if self.call.answer is None:
            self.record(e.Asked(self.call.id, question, choices))
            raise Unanswered
        return self.call.answer

    def with_changes(self, ended: e.CallEnded) -> e.CallEnded:
        names = (effect.name for effect in self._effects if effect.kind == "variable")
        ended.variables = [name for name in names if not name.startswith("_")]
        ended.files, ended.failed_line = self._files, self._result.failed_line
        ended.effects = [self.places.portable(effect) for effect in self._effects]
        ended.inputs = list(self._from_outside())
        # Mask again: a secret may have been learnt since, and the digest would let it be guessed.
        # Some secrets can also be recognised only once the whole of a stream has arrived.
        ended.outputs = mask_event(self.masker, ended.outputs, by_shape=self._streamed)
        folders = str(self.places.folder), str(self.places.workspace)
        text = compare.comparable(ended.outputs, *folders)
        ended.digest, ended.grid = compare.digest(text), compare.grid(text)
        ended.loose = compare.loose_digest(ended.outputs, *folders, self._result.timings)
        return ended

    def _from_outside(self) -> Iterator[Input]:
        """The call's inputs, without those that are the run's own work."""
        run, is_isolated = self.task.run, self.task.kernel_lane(self.lane) != e.MAIN
        for found in self._inputs:
            if found.name.endswith(".ipynb") and Path(found.name) == self.notebook:
                found = Input("file", found.name, gap="notebook")
            found = self.places.portable(found)
            if found.kind != "variable":
                if run.left.get(found.key) != found.digest:
                    yield found
            elif not (is_isolated or found.key in run.left):
                # The digests of a table's columns take room, so the run has them only once.
                yield replace(found, parts={}) if run.inputs.get(found.key) == found else found
