"""A notebook's cells as the model reads them, and as inputs. A cell has one name: its place."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from ...disk.fingerprints import short
from ...protocol.cells import Cell, PastRun, asks
from ...protocol.observed import Input
from ...protocol.outputs import Image, Output, Plain, Table, as_text

Mask = Callable[[str], str]
_NO_DATA = re.compile(r"^(?:CPU times|Wall time): .*|\b0x[0-9a-fA-F]{6,16}\b", re.M)
_MASKED = 20_000  # This much more of a text is masked than is shown.


@dataclass(frozen=True)
class Sizes:
    """How many characters of each part of a cell are told. What has none is left out."""

    source: int
    prose: int  # This is for Markdown, and for the agent's answers.
    output: int
    traceback: int
    code: int  # This is for each of the agent's calls.


READ = Sizes(10**6, 10**6, 600, 1500, 2000)
WHOLE = Sizes(*[10**6] * 5)


def heading(cell: Cell) -> str:
    count = f", run as [{cell.count}]" if cell.count else ""
    return f"## Cell {cell.number} ({cell.kind}{count})"


def learn_secrets(cells: list[Cell], mask: Mask) -> None:
    """A secret can be printed above the cell that says what it is."""
    for cell in cells:
        _digest(cell.source, mask)


def cell_texts(cells: list[Cell], mask: Mask, sizes: Sizes = READ) -> list[str]:
    learn_secrets(cells, mask)
    return [cell_text(cell, mask, sizes) for cell in cells]


def cell_text(cell: Cell, mask: Mask, sizes: Sizes) -> str:
    return "\n".join(filter(None, _Telling(cell, mask, sizes).lines()))


def facts(cell: Cell, mask: Mask, sizes: Sizes) -> str:
    """An agent cell's text without the model's own prose, which is no source of a figure."""
    lines = _Telling(cell, mask, sizes, answers=False).lines()
    cited = (mask(line) for run in cell.runs for line in run.cited)
    return "\n".join(dict.fromkeys(filter(None, [*lines, *cited])))


class _Telling:
    def __init__(self, cell: Cell, mask: Mask, sizes: Sizes, answers: bool = True) -> None:
        self._cell, self._mask, self._sizes, self._answers = cell, mask, sizes, answers
        self._names = {id(output): name for name, output in cell.exhibits()}

    def lines(self) -> Iterator[str]:
        cell, sizes = self._cell, self._sizes
        yield heading(cell)
        yield self._cut(cell.source, sizes.source if cell.kind == "code" else sizes.prose)
        yield self._outputs(cell.outputs)
        if cell.error:
            story = self._cut(cell.traceback, sizes.traceback)
            yield (
                f"It failed:\n{story}" if story else f"It failed with {self._cut(cell.error, 280)}"
            )
        for run in cell.runs:
            yield from self._run(run, follows=run is not cell.runs[0])

    def _run(self, run: PastRun, follows: bool) -> Iterator[str]:
        if follows and run.prompt:
            yield f"The user went on: {self._cut(run.prompt, self._sizes.source)}"
        elif run.prompt and not asks(self._mask(self._cell.source), self._mask(run.prompt)):
            yield f"When it was run, it asked: {self._cut(run.prompt, self._sizes.source)}"
        for call in run.calls:
            if self._sizes.code:
                code = self._cut(call.code, self._sizes.code)
                yield f"You ran:\n{code}" if code else f"You did: {self._cut(call.title, 200)}"
            yield self._outputs(call.outputs)
            yield self._cut(call.changed and f"Effects: {call.changed}", self._sizes.output)
        if run.answer and self._answers:
            yield f"You answered:\n{self._cut(run.answer, self._sizes.prose)}"

    def _outputs(self, outputs: list[Output]) -> str:
        """A plot or a table is named even where there is no room to show it."""
        room, told = self._sizes.output, []
        texts = [output for output in outputs if not isinstance(output, Image | Table)]
        for output in outputs:
            if isinstance(output, Image | Table):
                told.append(f"[{self._names[id(output)]}]")
                told.append(self._cut(output.text, 2 * room) if isinstance(output, Table) else "")
        shown = "\n".join(filter(None, [self._cut(as_text(texts), room), *told]))
        return shown and f"Output:\n{shown}"

    def _cut(self, text: str, width: int) -> str:
        """A text is masked before it is shortened, since a cut could halve a secret."""
        if not (width and text):
            return ""
        if len(text) > 2 * (kept := width + _MASKED):
            text = f"{text[:kept]}\n{text[-kept:]}"
        text = self._mask(text).strip("\n").rstrip()
        return text if len(text) <= width else f"{text[: width // 2]}\n[…]\n{text[-width // 2 :]}"


def cell_input(cell: Cell, mask: Mask, as_saved: bool = False) -> Input:
    """Its fingerprint is the same from a page, which cuts long outputs, as from the file."""
    texts = (o.text for o in cell.outputs if not (isinstance(o, Plain) and o.style == "stderr"))
    shown = [_ends(_NO_DATA.sub("", text).strip()) for text in (*texts, cell.error)]
    # A call that ran no code has no data in its result, and a replay may find its work done.
    ran = [call.digest for run in cell.runs for call in run.calls if call.code]
    both = {"output": [] if as_saved else shown, "runs": [run.answer for run in cell.runs] + ran}
    joined = {part: "\n".join(filter(None, lines)) for part, lines in both.items()}
    parts = {part: _digest(text, mask) for part, text in joined.items() if text}
    name, digest = cell.id or str(cell.number), _digest(cell.source, mask)
    return Input("cell", name, f"Cell {cell.number}", digest, parts=parts)


@lru_cache(4096)  # Every request goes through every cell above it, and masking is the slow part.
def _digest(text: str, mask: Mask) -> str:
    return short(mask(text).strip())


def _ends(text: str) -> str:
    return text if len(text) <= 1600 else text[:800] + text[-800:]
