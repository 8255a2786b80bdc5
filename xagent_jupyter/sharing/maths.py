"""Tells TeX from money in Markdown, by the same rules as `labextension/src/text/formulas.ts`.

The usual plugins look only at the characters next to each dollar, so they take the middle of
"Sales ($) and Cost ($)" for a formula. These rules also look at what stands between the dollars.
"""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

_OPENING = re.compile(r"\$|\\begin\{|\\[^b]")
_FORMULA = re.compile(
    r"\$\$(?:\\.|[^$`\\])+\$\$"
    r"|\$(?:\\.|[^$`\\\n])+\$"
    r"|\\\((?:\\[^()]|[^`\\])+\\\)"
    r"|\\\[(?:\\[^\[\]]|[^`\\])+\\\]"
    r"|\\begin\{((?:equation|align|aligned|gather|multline|eqnarray|cases|array|[pbv]?matrix)\*?)\}"
    r"(?:(?!\\begin\{\1\})[^`])+?\\end\{\1\}",
    re.S,
)
_SIGN = re.compile(r"[\\^_={|<>+]|\w\(", re.A)
_WORDS = re.compile(r"[a-zA-Z]{2}[^\w\s]*\s|\s[^\w\s]*[a-zA-Z]{2}|[\u3000-\ud7ff]", re.A)
_STARTS_AS_TEX = re.compile(r" ?(?:\\[a-zA-Z]{2}|\^|_[\d{])| [a-zA-Z] ?[=^_].* \Z", re.A)
_NOT_BETWEEN_DOLLARS = re.compile(
    r"""\A[\s,.;:/"'*%}]|[\s(\[{/:"_]\Z"""  # It does not begin or end as a formula does.
    r"|\A[^(\[\\]*[)\]]"  # It closes a bracket that was opened before the dollar.
    r"|\A[\d.,]+[kKMB]?[;*]* [(*]*[a-zA-Z]{2}",  # It is an amount and then a word.
    re.A,
)
# These can link, load or style, or can define a command, which the whole page would get.
_UNSAFE = re.compile(
    r"\\(?:href|url|style|class|cssId|data|bbox|unicode|mmlToken|enclose|require|setOptions"
    r"|mathtoolsset|[gex]?def|let|new(?!line)|renew|provide|Declare|label|(?:eq)?ref)"
)
_BLOCK_LINES = 100


def formula_at(text: str, start: int) -> str | None:
    """The formula that starts here, with its delimiters."""
    if not (match := _FORMULA.match(text, start)):
        return None
    before, after = text[max(start - 1, 0) : start], text[match.end() : match.end() + 3]
    return match[0] if _is_maths(match[0], before, after) else None


def _is_maths(source: str, before: str, after: str) -> bool:
    tex = body(source)
    if source.startswith("\\"):  # "\[1\]" is only a pair of escaped brackets.
        return not source.startswith("\\[") or bool(_SIGN.search(tex)) or "\n" in tex
    if before == "$" or not tex.strip() or (_WORDS.search(tex) and not _SIGN.search(tex)):
        return False
    if source.startswith("$$"):
        return not re.match(r"[\d$]", after, re.A)
    if _STARTS_AS_TEX.match(tex):
        return True
    # A dollar that touches a word or a number belongs to it, as in "US$" and "$5".
    touches = re.match(r"[a-zA-Z0-9]", before) or re.match(r"(?!th\b)[\w{]", after, re.A)
    return not (touches or _NOT_BETWEEN_DOLLARS.search(tex))


def body(formula: str) -> str:
    """The TeX between a formula's delimiters. An environment has none."""
    if formula.startswith("\\begin"):
        return formula
    return formula[2:-2] if formula.startswith(("$$", "\\")) else formula[1:-1]


def is_displayed(formula: str) -> bool:
    return formula.startswith(("$$", "\\[", "\\begin"))


def is_safe(formula: str) -> bool:
    return not _UNSAFE.search(formula)


def split(text: str) -> Iterator[tuple[str, bool]]:
    """The pieces of a text, each with whether it is a formula that may be typeset."""
    done = at = 0
    while opening := _OPENING.search(text, at):
        formula = formula_at(text, opening.start())
        at = opening.start() + len(formula or opening[0])
        if formula and is_safe(formula):
            yield text[done : opening.start()], False
            yield formula, True
            done = at
    yield text[done:], False


def plugin(markdown: MarkdownIt) -> None:
    """Makes a token of the type `maths` for each formula, so that Markdown leaves its TeX alone."""
    markdown.inline.ruler.before("escape", "maths", _inline)
    markdown.block.ruler.before("fence", "maths", _block, {"alt": ["paragraph"]})


def _inline(state: StateInline, silent: bool) -> bool:
    formula = formula_at(state.src, state.pos)
    if not formula or state.pos + len(formula) > state.posMax:
        return False
    if not silent:
        state.push("maths", "", 0).content = formula
    state.pos += len(formula)
    return True


def _block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own is taken whole, though one of them may look like a list."""
    if not is_displayed(state.getLines(start, start + 1, state.blkIndent, False).lstrip()):
        return False
    last = min(end, start + _BLOCK_LINES)
    last = next((line for line in range(start, last) if state.isEmpty(line)), last)
    text = state.getLines(start, last, state.blkIndent, False).lstrip()
    formula = formula_at(text, 0)
    if not formula or text[len(formula) :].partition("\n")[0].strip():
        return False
    if not silent:
        state.push("paragraph_open", "p", 1)
        state.push("maths", "", 0).content = formula
        state.push("paragraph_close", "p", -1)
        state.line = start + formula.count("\n") + 1
    return True
