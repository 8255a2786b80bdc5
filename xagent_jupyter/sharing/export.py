"""Turns what a run did into ordinary cells, which need nothing of this package."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt

from ..protocol import limits
from ..protocol.outputs import as_text
from ..protocol.record import script
from . import maths

Cell = dict[str, str]

# These change nothing, so there is nothing to keep of them.
_LOOKS = re.compile(r"(read|list|search|inspect)_.*|.*_read|plan|update_checklist|ask_user|replay")
_STATEMENT = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#]")  # What can begin a top one.
_CODE = re.compile(r"(^ *(?:```|~~~)[^`\n]*\n.*?(?:^ *(?:```|~~~)$|\Z)|`[^`\n]+`)", re.S | re.M)
_PARSES = 10
_parse = MarkdownIt("commonmark").enable("table").parse


def cells(data: dict[str, Any], attached: dict[str, str] | None = None) -> list[Cell]:
    """From an output's MIME bundle. `attached` has the path that each upload came from."""
    recorded = script.read(data)
    workspace, folder = recorded.head.workspace, recorded.head.folder
    moved = {}
    if len(workspace) > 3:
        moved = {f"{workspace}/uploads/{name}": path for name, path in (attached or {}).items()}
        moved[f"{workspace}/scratch/"] = ""
    if len(folder) > 3:
        moved[f"{folder}/"] = ""
    result = []
    for run, calls in recorded.runs:
        if not run.resumed:
            result.append(_cell("markdown", _quoted(run.prompt)))
        for call in () if run.undone else calls:
            for kind, source in _converted(call):
                for old, new in moved.items():
                    source = source.replace(old, new)
                result.append(_cell(kind, source))
        if run.answer and run.outcome == "completed":
            result.append(_cell("markdown", _inert(run.answer)))
    return result


def _cell(kind: str, source: str) -> Cell:
    return {"cell_type": kind, "source": source.strip("\n")}


def _converted(call: script.RecordedCall) -> Iterator[tuple[str, str]]:
    match call.status, call.tool, call.arguments:
        case "done", "run_python", {"code": str(code)}:
            yield "code", code
        case "error", "run_python", {"code": str(code)}:
            # Later steps may build on what it did before it failed.
            start = _before_failure(code, as_text(call.results))
            if start and (call.variables or "import " in start):
                yield "code", start
        case "done", "run_command", {"command": str(command)}:
            yield "code", f"%%bash\n{command}"
        case "done", "write_file", {"path": str(path), "content": str(content)}:
            yield "code", _WRITE.format(path=path, content=content)
        case "done", "edit_file", {"path": str(path), "old": str(old), "new": str(new)}:
            yield "code", _EDIT.format(path=path, old=old, new=new)
        case "done", tool, _ if not _LOOKS.fullmatch(tool):
            yield "markdown", _inert(f"*Not kept as code: {call.title} (`{tool}`).*")


_WRITE = """\
import pathlib

_file = pathlib.Path({path!r}).expanduser()
_file.parent.mkdir(parents=True, exist_ok=True)
_file.write_bytes({content!r}.encode());"""
_EDIT = """\
import pathlib

_file = pathlib.Path({path!r}).expanduser()
_old, _new, _text = {old!r}, {new!r}, _file.read_text(encoding="utf-8")
if _old in _text and not (_old in _new and _new in _text):
    _file.write_text(_text.replace(_old, _new, 1), encoding="utf-8")"""


def _before_failure(code: str, traceback: str) -> str:
    """The whole statements before the line that failed."""
    failed = re.search(r"^  line (\d{1,9}), in <module>", traceback, re.M)
    if not failed or len(code) > limits.MESSAGE_CHARACTERS:
        return ""
    lines = code.lstrip("\n").split("\n")[: int(failed[1])]
    starts = [number for number, line in enumerate(lines) if _STATEMENT.match(line)]
    for _ in range(_PARSES):
        start = "\n".join(lines[: starts.pop()]) if starts else ""
        try:
            ast.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", start))
            return start
        except SyntaxError as error:  # That line was inside a bracket or a string.
            starts = [number for number in starts if number < (error.lineno or 0)]
        except (ValueError, RecursionError, MemoryError):
            break
    return ""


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
