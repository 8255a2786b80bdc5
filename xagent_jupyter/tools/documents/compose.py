"""Turns the Markdown that the model gave into Markdown that is complete and harmless.

The source is patched in place, so that a .md file or a notebook keeps its author's layout and
maths. A patch can miss, so `checks` reads the result again.
"""

import re
from functools import partial
from urllib.parse import unquote

from markdown_it.tree import SyntaxTreeNode as Node

from ..api import ToolError
from .checks import check
from .document import Document, Picture, literal, parser, plain
from .exhibits import Exhibits

_PIECE = re.compile(
    r"""
      \\. | (?P<ticks>`+)(?!`).*?(?<!`)(?P=ticks)(?!`) | `+       # Escapes and code stay,
    | <(?:https?|mailto):[^\s<>]*> | <[\w.+-]+@[\w.-]+> | \]\(<     # and so do addresses.
    | (?P<tag><)(?=[A-Za-z/!?])
    | !\[(?P<caption>(?:\\.|[^\[\]\\]|\[[^\[\]]*\])*)\]
      \(\s*(?:<(?P<quoted>[^<>]+)>|(?P<target>[^\s()]+))(?:\s+"[^"]*")?\s*\)[ ]*
    """,
    re.S | re.X,
)
_MARKERS = re.compile(r"(?:[ \t>]|[-*+][ \t]|\d+[.)][ \t])*")  # These open lists and quotes.
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # XML bars these.


def compose(content: str, exhibits: Exhibits) -> Document:
    lines = re.split(r"\r\n?|\n", content)
    pictures: dict[str, Picture] = {}
    blocks = [
        (token.type, token.map)
        for token in parser().parse(content)
        if token.map and token.type in ("paragraph_open", "heading_open", "tr_open")
    ]

    def patch(kind: str, match: re.Match[str]) -> str:
        if match["tag"]:
            # A < that cannot begin HTML is left alone, which keeps $a<b$ whole.
            opens = ">" in match.string[match.end() :] or _MARKERS.fullmatch(_line_before(match))
            return r"\<" if opens else "<"
        if match["caption"] is None:
            return match[0]
        target = match["quoted"] or unquote(match["target"])
        if kind != "paragraph_open":
            raise ToolError(f"Put {target} on a line of its own, not in a heading or a table.")
        caption = literal(plain(Node(parser().parseInline(match["caption"]))))
        exhibit = exhibits.get(target)
        if isinstance(exhibit, str):
            return _apart(match, [f"**{caption}**", exhibit] if caption else [exhibit])
        address = f"attachment:picture-{len(pictures) + 1}.{exhibit.kind}"
        pictures[address] = exhibit
        image = f"![{caption}]({address})"
        return _apart(match, [image, f"*{caption}*"] if caption else [image])

    patched: list[str] = []
    done = 0
    for kind, (start, end) in blocks:
        block = _PIECE.sub(partial(patch, kind), "\n".join(lines[start:end]))
        patched += [*lines[done:start], block]
        done = end
    markdown = _UNPRINTABLE.sub("\ufffd", "\n".join(patched + lines[done:]))
    check(document := Document(markdown.rstrip() + "\n", pictures))
    return document


def _line_before(match: re.Match[str]) -> str:
    return match.string[: match.start()].rpartition("\n")[2]


def _apart(match: re.Match[str], blocks: list[str]) -> str:
    """Blocks to stand in for a match, clear of the text around it, but in its list or quote."""
    markers = _MARKERS.match(match.string)
    assert markers
    indent = re.sub(r"[^\s>]", " ", markers[0])
    before, after = match.start() > markers.end(), match.string[match.end() :]
    text = "\n\n".join(blocks)
    if before:
        text = ("\n" if _MARKERS.fullmatch(_line_before(match)) else "\n\n") + text
    if after:
        text += "\n" if after.startswith("\n") else "\n\n"
    return text.replace("\n", "\n" + indent)
