"""Turns what a run did into ordinary cells, which need nothing of this package."""

import re
from typing import Any

from markdown_it import MarkdownIt

from ..protocol.record import script
from . import kept_calls, maths
from .kept_paths import Paths

Cell = dict[str, str]

_UNDONE = "# Not kept as code: a run that was undone, with anything that Undo left in place."
_ANSWER = "# This is the answer as the model gave it. It does not change with the data."
_CODE = re.compile(r"(^ *(?:```|~~~)[^`\n]*\n.*?(?:^ *(?:```|~~~)$|\Z)|`[^`\n]+`)", re.S | re.M)
_parse = MarkdownIt("commonmark").enable("table").parse


def cells(
    data: dict[str, Any], attach: list[str] | None = None, out: str | None = None
) -> list[Cell]:
    """The cells for an output's MIME bundle.

    `attach` and `out` are the cell's options, which a record of the first release does not have.
    """
    recorded = script.read(data)
    head = recorded.head
    head.attach, out = head.attach or attach or [], head.out or out
    paths = Paths(head, [call for _, calls in recorded.runs for call in calls])
    result, answer = [], None
    for run, calls in recorded.runs:
        if not run.resumed:
            result.append(_cell("markdown", _quoted(run.prompt)))
        if not run.undone:
            result += (_cell("code", paths.move(code)) for code in kept_calls.sources(calls))
        elif any(map(kept_calls.acted, calls)):
            result.append(_cell("code", _UNDONE))
        if run.outcome == "completed":
            answer = run.answer
            result += [_cell("markdown", _inert(answer))] if answer else []
    code = [cell for cell in result if cell["cell_type"] == "code"]
    if setup := paths.setup([cell["source"] for cell in code]):
        result.insert(result.index(code[0]), _cell("code", setup))
    if out and out.isidentifier() and answer is not None:
        result.append(_cell("code", f"{_ANSWER}\n{out} = {answer!r}"))
    return result


def code(data: dict[str, Any]) -> list[str]:
    """The sources of the cells that do the run's work, without the old answer."""
    sources = (cell["source"] for cell in cells(data) if cell["cell_type"] == "code")
    return [source for source in sources if not source.startswith((_ANSWER, _UNDONE))]


def _cell(kind: str, source: str) -> Cell:
    return {"cell_type": kind, "source": source.strip("\n")}


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in _inert("\n".join(text.splitlines())).splitlines())


def _inert(markdown: str) -> str:
    """A Markdown cell would draw raw HTML, and fetch remote images. Code is left as it is, if a
    parser agrees that it is code."""
    pieces = _CODE.split(markdown)
    pieces[::2] = _for_mathjax(pieces[::2])
    markdown = "".join(pieces)
    pieces[::2] = map(_defused, pieces[::2])
    spared, safe = "".join(pieces), _defused(markdown)
    return safe if spared == safe or _is_live(spared) else spared


def _for_mathjax(texts: list[str]) -> list[str]:
    """A Markdown cell takes any two dollars for a formula, and loses the backslash of `\\(`."""
    if sum(text.count("$") + 2 * len(re.findall(r"\\[(\[]", text)) for text in texts) < 2:
        return texts

    def written(piece: str, is_formula: bool) -> str:
        if not is_formula:
            return re.sub(r"\\{0,2}\$", r"\\\\$", piece)
        # TeX ignores the space that keeps "<" from being taken for a tag, but not a quote's marks.
        piece = re.sub(r"\n(?: *> )+", " ", re.sub(r"<(?=\S)", "< ", piece))
        dollars = "$$" if maths.is_displayed(piece) else "$"
        return dollars + maths.body(piece).strip() + dollars if piece[0] == "\\" else piece

    return ["".join(written(*piece) for piece in maths.split(text)) for text in texts]


def _defused(markdown: str) -> str:
    markdown = re.sub(r"<(?=[\w/!?])", "&lt;", markdown)
    return re.sub(r"!(?=\[)|(?<=\])(?=\(\s*(?!https?:)\w+:)", "\u200b", markdown)


def _is_live(markdown: str) -> bool:
    tokens = (token for block in _parse(markdown) for token in (block, *(block.children or ())))
    return any(token.type in ("html_block", "html_inline", "image") for token in tokens)
