"""A view as HTML and as plain text, for readers who do not have this package.

The HTML uses only what sanitizers keep: no style sheet, no script, no SVG. It sets no text or
background colour that would need a theme, and holds no blank line, at which a Markdown export
would stop reading it as HTML.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from graphlib import TopologicalSorter
from html import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..protocol.observed import listed
from ..protocol.view import Json
from . import cited, maths

# MathJax would take any two dollars for a formula, so it is enabled only on real formulas.
# JupyterLab's version of it reads the first class of each pair, and nbconvert's the second.
_NO_MATHS, _MATHS = "mathjax_ignore tex2jax_ignore", "mathjax_process tex2jax_process"


def _formula(renderer: object, tokens: Sequence[Token], at: int, *_: object) -> str:
    source = tokens[at].content
    shown = escape(source)
    return f'<span class="{_MATHS}">{shown}</span>' if maths.is_safe(source) else shown


_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_markdown.use(maths.plugin).add_render_rule("maths", _formula)
_markdown.disable("image")  # A remote image would tell its host who reads the notebook.
_markdown.validateLink = lambda url: url.startswith(("https://", "http://", "mailto:"))  # type: ignore[method-assign]

_LINE = "1px solid rgba(128,128,128,0.35)"
_BOX = f"border:{_LINE};border-radius:4px;padding:8px 12px;margin:4px 0"
_CODE = "background-color:rgba(128,128,128,0.12);padding:6px 8px;margin:4px 0;white-space:pre-wrap"
_OUTPUT = "margin:4px 8px;white-space:pre-wrap"
_QUIET = "color:#808080"
_MARKS = {"done": "✓", "failed": "✗", "stopped": "■", "running": "▶", "paused": "‖"}
_REMARKS = {"steer": "Steered: ", "attachment": "Attached: "}


def html(view: Json) -> str:
    page = "".join(_Page(view).draw())
    return f'<div class="{_NO_MATHS}" style="{_BOX}">{page}</div>'.replace("\n", "&#10;")


def text(view: Json) -> str:
    lines, calls = [], defaultdict(list)
    step_of = {reply["id"]: reply["step"] for reply in view["replies"]}
    for call in sorted(view["calls"], key=lambda call: call["at"]):
        calls[step_of[call["reply"]]].append(call)
    for run in _by_id(view["runs"]):
        lines.append(f"> {_request(run)}")
        for step in steps_of(run, view["steps"]):
            ends = (f"{title} ({status})" for title, status in _ends(step, calls[step["id"]]))
            lines.append(f"{step['number']}. {'; '.join(ends)}")
        lines += filter(None, [run["answer"], *notes(run), footer(view["head"], run)])
    return "\n".join(lines)


def steps_of(run: Json, steps: Iterable[Json], inherited: bool = False) -> list[Json]:
    """The steps that a run shows, as it left them. A later run may have taken one up again.

    With `inherited`, they include the steps of its plan that an earlier run finished.
    """
    left = dict(zip(run["plan"], run["left_as"], strict=False))
    return [
        step | {"status": left.get(step["id"], step["status"])}
        for step in _by_id(steps)
        if step["turn"] == run["id"]
        or (step["id"] in run["plan"] and (inherited or step["turn"] > run["id"]))
    ]


def notes(run: Json) -> list[str]:
    return [
        *filter(None, [run["out_of_date"] and f"Out of date. {run['out_of_date']}"]),
        *run["caveats"],
    ]


def footer(head: Json, run: Json) -> str:
    return " · ".join([_status(head, run), *_summary(run)])


class _Page:
    def __init__(self, view: Json) -> None:
        self.view = view
        self.pictures = {picture["id"]: picture["uri"] for picture in view["pictures"]}
        # Rows are grouped by their parent, such as ("turn", 1), ("step", 3) or ("reply", 17).
        self.inside: dict[tuple[str, int], list[tuple[str, Json]]] = defaultdict(list)
        rows = [(t, row) for t in ("steps", "replies", "calls", "remarks") for row in view[t]]
        for table, row in sorted(rows, key=lambda pair: (pair[1]["at"], pair[1].get("number", 0))):
            holder = next(name for name in ("reply", "step", "turn") if row.get(name))
            self.inside[holder, row[holder]].append((table, row))
        # For each call, this has the lines that figures came from, and the id of each in the page.
        self.anchors: dict[str, dict[str, str]] = {call["id"]: {} for call in view["calls"]}
        for figure in (figure for reply in view["replies"] for figure in reply["figures"]):
            if (lines := self.anchors.get(figure.get("call"))) is not None:
                name = f"xagent-source-{view['head']['task_id'][:8]}-{figure['call']}-{len(lines)}"
                lines.setdefault(figure.get("line", ""), name)

    def _anchor(self, figure: Json) -> str:
        """A figure has none if it is from a message, or from a call under an earlier cell."""
        return self.anchors.get(figure.get("call", ""), {}).get(figure.get("line", ""), "")

    def draw(self) -> Iterator[str]:
        head = self.view["head"]
        for run in _by_id(self.view["runs"]):
            rule = f"border-top:{_LINE};padding-top:8px;" if run["id"] > 1 else ""
            request = escape(_request(run))
            yield f'<p style="{rule}white-space:pre-wrap"><strong>{request}</strong></p>'
            yield self._plan(run)
            yield from self._rows("turn", run["id"])
            yield from (
                _quiet(f"{'☑' if i['done'] else '☐'} {i['title']}") for i in run["checklist"]
            )
            if run["out_of_date"]:
                why = escape(run["out_of_date"])
                yield f'<p style="{_BOX}"><strong>Out of date.</strong> {why}</p>'
            yield from map(_quiet, [*run["caveats"], footer(head, run)])

    def _plan(self, run: Json) -> str:
        """The graph as a table, since SVG is stripped: a step is right of what it needs."""
        shown = steps_of(run, self.view["steps"], inherited=True)
        steps = {step["id"]: step for step in shown if step["id"] in run["plan"]}
        sorter = TopologicalSorter({key: step["node"]["needs"] for key, step in steps.items()})
        sorter.prepare()
        columns = []
        while ready := sorted(sorter.get_ready()):
            boxes = (
                f'<div style="{_BOX}">{_MARKS.get(steps[key]["status"], "○")} '
                f"{key}. {escape(_name(steps[key]))}</div>"
                for key in ready
            )
            columns.append(f'<td style="text-align:left">{"".join(boxes)}</td>')
            sorter.done(*ready)
        return f"<table><tr>{'<td>→</td>'.join(columns)}</tr></table>" if columns else ""

    def _rows(self, holder: str, key: int) -> Iterator[str]:
        for table, row in self.inside[holder, key]:
            if table == "steps":
                yield from self._step(row)
            elif table == "replies":
                if row["reasoning"]:
                    yield _details("Reasoning", _pre(row["reasoning"]))
                yield cited.rendered(row["text"], row["figures"], _prose, self._anchor)
                yield from self._rows("reply", row["id"])
            elif table == "remarks":
                yield _quiet(_REMARKS.get(row["kind"], "") + row["text"])
                yield _pre(row["diff"], _CODE) if row["diff"] else ""
            elif row["tool"] not in ("plan", "replay") or row["status"] != "done":
                yield from self._call(row)

    def _step(self, step: Json) -> Iterator[str]:
        replies = self.inside["step", step["id"]]
        calls = [call for _, reply in replies for _, call in self.inside["reply", reply["id"]]]
        ends = _ends(step | {"title": _name(step)}, calls)
        title = "; ".join(f"{title} · {_label(status)}" for title, status in ends)
        yield _details(f"{step['number']}. {title}", "".join(self._rows("step", step["id"])))
        # What a step has to show stays in sight while the step is folded.
        for call in calls:
            anchors = dict(self.anchors[call["id"]])
            if call["tool"] == "ask_user" and call["status"] == "done":
                answer = "".join(output.get("text", " … ") for output in call["outputs"])
                yield _pre(f"{call['title']}\nAnswered: {answer}")
            yield _quiet(call["changed"]) if call["changed"] else ""
            for output in call["outputs"]:
                if output["kind"] == "table":
                    yield _table(output, anchors)
                elif output["kind"] == "image":
                    yield self._picture(output)
            # JupyterLab does not open a folded step for a link, so these lines are repeated here.
            if lines := "\n".join(_anchored(line, name) for line, name in anchors.items()):
                yield f'<pre style="{_OUTPUT}">{lines}</pre>'

    def _picture(self, output: Json) -> str:
        """A picture's HTML, in the exact form that `mime.pictures_in` reads back."""
        name, alt = output["picture"], escape(output["text"])
        if name not in self.pictures:
            return _quiet("The same plot again.")
        source = f'id="xagent-{name}" src="{escape(self.pictures.pop(name))}"'
        return f'<p><img {source} alt="{alt}" style="max-width:100%"></p>'

    def _call(self, call: Json) -> Iterator[str]:
        verb = "denied" if call["status"] == "denied" else "allowed"
        decision = f" · {verb} by {call['decided_by']}" if call["decided_by"] else ""
        yield _quiet(f"{call['tool']} · {_label(call['status'])}{decision}")
        for shown in call["shown"] or [{"text": json.dumps(call["arguments"], ensure_ascii=False)}]:
            yield (_quiet(shown["label"]) if "label" in shown else "") + _pre(shown["text"], _CODE)
        for output in call["outputs"]:
            if output["kind"] == "text":
                yield _pre(output["text"])
            elif output["kind"] == "omitted":
                yield _quiet(
                    f"{output['lines']:,} lines ({output['characters']:,} characters) left out"
                )


def _prose(markdown: str) -> str:
    return str(_markdown.render(markdown)).replace(">\n<", "><").strip()


def _by_id(rows: Iterable[Json]) -> list[Json]:
    return sorted(rows, key=lambda row: row["id"])


def _ends(step: Json, calls: list[Json]) -> list[tuple[str, str]]:
    """A title and a status for a step, or for each of its calls if it is a batch of them."""
    rows = calls if len(calls) > 1 and not step["node"] else [step]
    return [(row["title"], row["status"]) for row in rows]


def _name(step: Json) -> str:
    needs = step["node"] and step["node"]["needs"]
    after = f" (after {', '.join(map(str, needs))})" if needs else ""
    return f"{step['title']}{after}"


def _request(run: Json) -> str:
    return "Resumed" if run["resumed"] else str(run["prompt"])


def _label(status: str) -> str:
    return status.replace("_", " ").capitalize()


def _status(head: Json, run: Json) -> str:
    state = run["outcome"] or (head["state"] if run["id"] == head["turn"] else "paused")
    undone = "Partly undone" if run["partly_undone"] else "Undone"
    if state == "completed" and run["undone"]:
        return undone
    if state == "completed" and run["replayed"]:
        return "From the record" if run["recalled"] else "Replayed"
    reason = f": {run['reason']}" if run["reason"] else ""
    return _label(state) + reason + (f" · {undone}" if run["undone"] else "")


def _summary(run: Json) -> Iterator[str]:
    summary, usage = run["summary"], run["summary"]["usage"]
    yield from filter(None, [run["chosen"] and _label(run["chosen"]), *run["models"]])
    for noun in ("step", "call"):
        if count := summary[f"{noun}s"]:
            yield f"{count} {noun}{'s' * (count > 1)}"
    if summary["seconds"] is not None:
        yield f"{summary['seconds']:.1f} s"
    if tokens := usage["input_tokens"] + usage["output_tokens"]:
        cached = usage["cached_tokens"] / max(usage["input_tokens"], 1)
        yield f"{tokens:,} tokens" + (f" ({cached:.0%} cached)" if cached else "")
        yield "cost unknown" if usage["cost"] is None else f"{usage['cost']:.4f} USD"
    for name in ("variables", "files"):
        if summary[name]:
            yield f"{name} changed: {listed(summary[name], most=30)}"
    if summary["unchanged"]:
        yield "made no changes"


def _quiet(words: str) -> str:
    return f'<p style="{_QUIET};margin:4px 0"><small>{escape(words)}</small></p>'


def _pre(words: str, style: str = _OUTPUT) -> str:
    return f'<pre style="{style}">{escape(words.rstrip())}</pre>'


def _anchored(line: str, name: str) -> str:
    return f'<span id="{name}" style="{_QUIET}">{escape(line)}</span>'


def _details(summary: str, body: str) -> str:
    return f'<details style="margin:8px 0"><summary>{escape(summary)}</summary>{body}</details>'


def _table(table: Json, anchors: dict[str, str]) -> str:
    """A row that a figure came from takes its id out of `anchors`."""

    def row(cells: list[str], headers: int) -> str:
        tags = ["th"] * headers + ["td"] * len(cells)
        inner = (f"<{tag}>{escape(cell)}</{tag}>" for tag, cell in zip(tags, cells, strict=False))
        name = anchors.pop(" | ".join(cells).strip(), "")
        start = f'<tr id="{name}">' if name else "<tr>"
        return f"{start}{''.join(inner)}</tr>"

    head = "".join(row(cells, len(cells)) for cells in table["head"])
    body = "".join(row(cells, table["index"]) for cells in table["body"])
    return f'<table style="margin:4px 0"><thead>{head}</thead><tbody>{body}</tbody></table>'
