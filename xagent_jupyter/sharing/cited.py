"""Draws an answer's figures in plain HTML, as `labextension/src/text/figures.ts` does on the card.

A Markdown parser does not say where in the source a piece of text was. So each figure gets a tag
after its first digit, and is found by that afterwards. The tag is itself digits, because any other
character could change what is read as emphasis or as a formula.
"""

import re
from collections.abc import Callable
from html import escape

from ..protocol.view import Json

NOT_COMPUTED = "Not computed: this figure is in no output, code or message."
_TAG = "73019462858207"
_TAGS = re.compile(rf"{_TAG}\d{{4}}")
_ELEMENT = re.compile(r"(<a .*?</a>|<span .*?</span>|<pre>.*?</pre>|<[^>]*>)", re.S)
_LINK = "color:inherit;text-decoration:none;border-bottom:1px solid rgba(128,128,128,0.6)"
_UNSOURCED = "text-decoration:none;border-bottom:2px dotted #d97706"


def rendered(
    text: str, figures: list[Json], render: Callable[[str], str], anchor: Callable[[Json], str]
) -> str:
    """Render Markdown with its figures. One in a link or in a formula stays as it is."""
    if not figures or _TAG in text:
        return render(text)
    drawn = {}
    for number, figure in reversed(list(enumerate(figures))):
        tagged = re.sub(r"\d", rf"\g<0>{_TAG}{number:04}", figure["text"], count=1)
        text = text[: figure["start"]] + tagged + text[figure["start"] + len(figure["text"]) :]
        drawn[tagged] = _figure(figure, anchor(figure))
    any_figure = re.compile("|".join(map(re.escape, drawn)))
    pieces = _ELEMENT.split(render(text))
    pieces[::2] = (any_figure.sub(lambda match: drawn[match[0]], piece) for piece in pieces[::2])
    return _TAGS.sub("", "".join(pieces))


def _figure(figure: Json, anchor: str) -> str:
    text = escape(figure["text"])
    if not figure["source"]:
        return f'<abbr title="{NOT_COMPUTED}" style="{_UNSOURCED}">{text}</abbr>'
    title = escape(f"{_place(figure)}: {figure.get('line', '')}")
    if not anchor:
        return f'<span title="{title}">{text}</span>'
    return f'<a href="#{anchor}" title="{title}" style="{_LINK}">{text}</a>'


def _place(figure: Json) -> str:
    if not figure.get("step"):
        return "Given to the model"
    what = {"output": "Output of", "code": "Code of", "message": "Your answer in"}[figure["source"]]
    return f"{what} step {figure['step']}"
