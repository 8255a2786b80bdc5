"""What an answer's figures may have come from. The model's own earlier prose is not among it."""

import re
from collections.abc import Iterator

from .. import events as e
from .. import figures
from ..figures import Source
from ..observed import Input, in_one_line
from ..outputs import Omitted, Output, Plain, Table
from ..task import Call, Note, Reply, Task
from .recalled import recorded_figures

# The results of these only repeat the model's own words, or the result of another call.
_ECHOES = {"plan", "update_checklist", "read_result", "replay"}
_NOT_CODE = {"text", "markdown", "diff"}
_LABELS = re.compile(r"^(?:## Cell \d.*|\[(?:plot|table):.*\])$", re.M)
_COMMENT = re.compile(r"^[ \t]*#.*", re.M)


def trace_figures(task: Task, answer: Reply) -> None:
    if not re.search(r"\d", answer.text):
        return
    run = task.run
    recorded = recorded_figures(task, answer) if run.recalled or run.replayed else []
    if run.recalled and recorded:
        answer.figures = recorded
    else:
        # A replay compares the cells and files that the run was told of, but lacks their text.
        told = {(f.start, f.text): f for f in recorded if f.source == "message"}
        found = _found(task, answer.text)
        answer.figures = [f if f.source else told.get((f.start, f.text), f) for f in found]
    task.touch(answer)


def _found(task: Task, answer: str) -> list[figures.Figure]:
    sources = [*_of_background(task), *(Source("message", text) for text in _messages(task))]
    whole = True
    for call in task.calls.values():
        # A source keeps its numbers once it has been read, so later runs do not read it again.
        call.sources = call.sources or list(_of_call(call))
        sources += call.sources
        # A run that was copied from a record has only as much of its outputs as was saved.
        whole &= not (task.runs[call.turn - 1].recalled and any(map(_is_cut, call.outputs)))
    return figures.find(answer, sources, whole)


def cells_gone_by(task: Task, answer: Reply | None) -> list[Input]:
    """The cells above that a run rests on, though no call of it has read them.

    They are those that its request names, and those that a figure came from, in its answer or in
    what it wrote. A run that has read nothing is taken to be about the cell above it.
    """
    run, told = task.run, task.told.get("notebook", [])
    if not told:
        return []
    calls = (call for call in task.calls.values() if call.turn == run.turn and call.files)
    written = "\n".join(s.text for call in calls for s in call.shown if s.language in _NOT_CODE)
    found = [*(answer.figures if answer else ()), *(_found(task, written) if written else ())]
    names = run.named_cells | {figure.cell for figure in found}
    return [cell for cell in told if cell.name in names or (cell is told[-1] and not run.inputs)]


def _of_background(task: Task) -> Iterator[Source]:
    for passage in (note.passage for note in task.background if note.passage):
        text = passage.text if passage.facts is None else passage.facts
        # The numbers in a cell's heading and in its plots' names are only labels.
        yield Source("message", _LABELS.sub("", text), cell=passage.cell)


def _messages(task: Task) -> Iterator[str]:
    notes = [entry for entry in task.lanes[e.MAIN].history if isinstance(entry, Note)]
    # Each turn describes the kernel again, in mostly the same words.
    described: dict[str, None] = {}
    for kernel in (note.kernel for note in notes if note.kernel):
        described |= dict.fromkeys(cell.source for cell in kernel.cells)
        described |= dict.fromkeys(f"{v.name}: {v.summary}" for v in kernel.variables)
    yield from described
    yield from (note.text for note in notes if note.kind in ("user", "places", "files"))


def _of_call(call: Call) -> Iterator[Source]:
    if call.part.tool in _ECHOES or call.status not in ("done", "error", "interrupted"):
        return
    step = call.reply.step.number if call.reply.step else 0
    kind: figures.Kind = "message" if call.part.tool == "ask_user" else "output"
    for shown in call.shown:
        if shown.language not in _NOT_CODE:
            yield Source("code", _COMMENT.sub("", shown.text), call.id, step)
    if call.effects:
        yield Source("output", in_one_line(call.effects), call.id, step)
    for output in call.outputs:
        yield from (Source(kind, text, call.id, step) for text in _texts(output))


def _texts(output: Output) -> Iterator[str]:
    if isinstance(output, Table):
        yield output.text
        # The card finds a row again by this same text.
        yield "\n".join(" | ".join(row) for row in [*output.head, *output.body])
    elif isinstance(output, Plain):
        # Above its last line, a traceback has only code and the numbers of its lines.
        yield output.text.rstrip().rpartition("\n")[2] if output.style == "error" else output.text


def _is_cut(output: Output) -> bool:
    if isinstance(output, Table):
        return any(cell.startswith("… ") for row in output.body for cell in row[:1])
    return isinstance(output, Omitted)
