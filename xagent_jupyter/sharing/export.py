"""Turns what a run did into ordinary cells, which need nothing of this package."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from markdown_it import MarkdownIt

from ..protocol.record import script
from ..protocol.record.folders import swapped
from ..protocol.statements import split_at
from ..tools.declared import declared
from . import maths

Cell = dict[str, str]

_CODE = re.compile(r"(^ *(?:```|~~~)[^`\n]*\n.*?(?:^ *(?:```|~~~)$|\Z)|`[^`\n]+`)", re.S | re.M)
_parse = MarkdownIt("commonmark").enable("table").parse


def cells(data: dict[str, Any], attached: dict[str, str] | None = None) -> list[Cell]:
    """The cells for an output's MIME bundle. `attached` has the path that each upload came from."""
    recorded = script.read(data)
    workspace, folder = recorded.head.workspace, recorded.head.folder
    moved = {f"{workspace}/uploads/{name}": path for name, path in (attached or {}).items()}
    moved = (moved | {f"{workspace}/scratch/": ""}) if workspace else {}
    moved[f"{folder}/"] = ""
    result = []
    for run, calls in recorded.runs:
        if not run.resumed:
            result.append(_cell("markdown", _quoted(run.prompt)))
        for call in () if run.undone else calls:
            result += (_cell(kind, swapped(source, moved)) for kind, source in _converted(call))
        if run.answer and run.outcome == "completed":
            result.append(_cell("markdown", _inert(run.answer)))
    return result


def _cell(kind: str, source: str) -> Cell:
    return {"cell_type": kind, "source": source.strip("\n")}


def _converted(call: script.RecordedCall) -> Iterator[tuple[str, str]]:
    use = declared(call.tool)
    if use.access == "free" or call.tool == "replay":  # These change nothing.
        return
    try:
        source = msgspec.convert(call.arguments, use, strict=False).as_cell()
    except msgspec.ValidationError:
        source = None
    if call.status == "done" and source is None:
        yield "markdown", _inert(f"*Not kept as code: {call.title} (`{call.tool}`).*")
    elif call.status == "done" and source is not None:
        yield "code", source
    elif call.status == "error" and source:
        # Later steps may build on what the code did before it failed.
        ran = split_at(source, call.failed_line)[0]
        if ran and (call.variables or "import " in ran):
            yield "code", ran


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
