"""A notebook's cells as typed values, read from nbformat's JSON, which anyone can have written."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from .events import Shown
from .figures import Figure
from .html_tables import TableReader
from .outputs import Image, Output, Plain, Table, merged
from .record.mime import RECORD, pictures_in
from .record.raised import NAME
from .record.script import output_of

Json = dict[str, Any]
OUTPUTS = 20  # Only this many of a cell's outputs are read, and a page sends no more.
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_TABLE_HTML = 2_000_000
_MAGIC = re.compile(r"%xagent\b(?=(.*))")


@dataclass(frozen=True)
class PastCall:
    """A call that worked."""

    title: str
    code: str
    outputs: list[Output]
    changed: str
    digest: str


@dataclass(frozen=True)
class PastRun:
    prompt: str  # This is empty for a turn that Resume started.
    calls: list[PastCall]
    answer: str
    cited: list[str]  # The answer's figures came from these lines.
    outcome: str | None
    undone: bool
    out_of_date: str


@dataclass
class Cell:
    number: int  # This is its place in the notebook, from 1.
    id: str
    kind: str
    source: str
    count: int | None = None  # The screen shows this beside it.
    outputs: list[Output] = field(default_factory=list)
    error: str = ""
    traceback: str = ""
    runs: list[PastRun] = field(default_factory=list)
    typed: str = ""  # This is the source with no secret hidden. It is only for telling cells apart.

    @property
    def is_agents(self) -> bool:
        return self.kind == "code" and "%xagent" in self.source

    def exhibits(self) -> Iterator[tuple[str, Image | Table]]:
        """Its plots and tables, each with the name by which a document can take it in."""
        counts = {"plot": 0, "table": 0}
        of_runs = (o for run in self.runs for call in run.calls for o in call.outputs)
        for output in (*self.outputs, *of_runs):
            if isinstance(output, Image | Table):
                counts[kind := "plot" if isinstance(output, Image) else "table"] += 1
                yield f"{kind}:{self.number}.{counts[kind]}", output


@dataclass
class Notebook:
    cells: list[Cell]
    own: int | None  # This is the index of the cell that holds the task.
    # It is open somewhere that cannot be asked, so its file may be out of date.
    as_saved: bool = False


def read(number: int, raw: Json, whole: bool = False) -> Cell:
    """Without `whole`, a plot has no picture and a table no cells."""
    count = raw.get("execution_count")
    cell = Cell(number, str(raw.get("id", "")), str(raw["cell_type"]), _text(raw["source"]))
    cell.typed = cell.source
    cell.count = count if type(count) is int else None
    for output in (raw.get("outputs") or [])[:OUTPUTS]:
        data = output.get("data") or {}
        if RECORD in data:
            html = {"text/html": _text(data.get("text/html"))} if whole else {}
            with suppress(TypeError, KeyError):
                cell.runs += runs_in(data[RECORD]["view"], pictures_in(html))
        elif output.get("ename") not in (None, NAME):
            cell.error = f"{output['ename']}: {output.get('evalue', '')}"
            lines = output.get("traceback") or []
            cell.traceback = _COLOURS.sub("", "\n".join(map(str, lines)))
        elif "text" in output:
            style: Any = "stderr" if output.get("name") == "stderr" else "stdout"
            cell.outputs.append(Plain(_COLOURS.sub("", _text(output["text"])), style))
        elif data:
            cell.outputs.append(_displayed(data, whole))
    cell.outputs = merged(cell.outputs)
    return cell


def _text(value: Any) -> str:
    return "".join(map(str, value)) if isinstance(value, list) else str(value or "")


def _displayed(data: Json, whole: bool) -> Output:
    text, html = _text(data.get("text/plain")), _text(data.get("text/html"))
    for kind in "image/png", "image/jpeg":
        if kind in data:
            picture = "".join(_text(data[kind]).split()) if whole else ""
            return Image("[plot]", picture and f"data:{kind};base64,{picture}")
    if "<table" in html:
        reader = TableReader()
        reader.feed(html if whole and len(html) < _TABLE_HTML else "")
        return Table(text, *reader.cells())
    return Plain(_text(data.get("text/markdown")) or text, "value")


def asks(source: str, prompt: str) -> bool:
    """Whether a magic in the source has this prompt, in its own line or in the rest of the cell."""
    wanted = " ".join(prompt.split())
    for magic in _MAGIC.finditer(source):
        for after in magic[1], source[magic.end() :]:
            text = " ".join(after.split())
            if text == wanted or (text.startswith("-") and text.endswith(f" {wanted}")):
                return True
    return False


class _Run(Struct):
    id: int
    prompt: str
    resumed: bool
    outcome: str | None
    answer: str | None
    undone: bool = False
    updates: bool = False
    outdated: list[str] = []
    out_of_date: str = ""


class _Reply(Struct):
    id: int
    turn: int
    figures: list[Figure] = []


class _Call(Struct):
    at: int
    reply: int
    title: str
    status: str
    shown: list[Shown]
    outputs: list[Json]
    access: str
    digest: str
    loose: str = ""
    changed: str = ""


class _View(Struct):
    runs: list[_Run]
    replies: list[_Reply]
    calls: list[_Call]


def runs_in(view: Any, pictures: dict[str, str]) -> list[PastRun]:
    """The runs in a view. A damaged one has none."""
    try:
        rows = msgspec.convert(view, _View)
        turns = {reply.id: reply.turn for reply in rows.replies}
        calls: dict[int, list[PastCall]] = {}
        for call in sorted(rows.calls, key=lambda call: call.at):
            if call.status == "done" and (past := _past(call, pictures)):
                calls.setdefault(turns[call.reply], []).append(past)
    except (ValueError, KeyError, TypeError, RecursionError):
        return []
    runs: list[PastRun] = []
    for run in sorted(rows.runs, key=lambda run: run.id):
        replies = (reply for reply in rows.replies if reply.turn == run.id)
        cited = [f.line for reply in replies for f in reply.figures if f.line]
        prompt, made, why = run.prompt * (not run.resumed), calls.get(run.id, []), run.out_of_date
        if run.updates and runs and run.outcome == "completed":  # Its answer replaces the last.
            old = runs.pop()
            since = next(r.outdated for r in reversed(rows.runs) if r.id < run.id)
            prompt, made, why = old.prompt, old.calls, "; ".join(since)
        runs.append(PastRun(prompt, made, run.answer or "", cited, run.outcome, run.undone, why))
    return runs


def _past(call: _Call, pictures: dict[str, str]) -> PastCall | None:
    """A call that only read or planned is not worth recalling."""
    outputs = [
        Image(o["text"], pictures.get(o["picture"], ""), o["look"])
        if o["kind"] == "image"
        else output_of(o, pictures)
        for o in call.outputs
    ]
    code = "\n".join(s.text for s in call.shown if s.language not in ("text", "markdown", "diff"))
    if call.access == "free" or not (outputs or code):
        return None
    return PastCall(call.title, code, outputs, call.changed, call.loose or call.digest)
