"""Typesets the TeX in a page as MathML, which a browser draws with no script and no download."""

import html
import re
from xml.etree.ElementTree import Element

from bs4 import BeautifulSoup
from bs4.element import NavigableString, Tag
from latex2mathml.converter import convert_to_element

from . import maths

# These are the parts of nbconvert's page in which JupyterLab would look for maths.
_TYPESET = ".jp-RenderedMarkdown, .jp-RenderedHTML, .jp-RenderedLatex"
_VERBATIM = {"pre", "code", "script", "style", "textarea", "math", "svg"}
# The converter lays these environments out only under the name `align*`.
_ALIGNED = re.compile(
    r"(?<=\\begin\{)(aligned|gathered)(?=\})|(?<=\\end\{)(aligned|gathered)(?=\})"
)


def typeset(page: str) -> str:
    soup = BeautifulSoup(page, "html.parser")
    for part in soup.select(_TYPESET):
        for text in list(part.strings):
            if isinstance(text, NavigableString) and _may_hold_maths(text):
                text.replace_with(*(_drawn(soup, *piece) for piece in maths.split(text)))
    return str(soup)


def _may_hold_maths(text: NavigableString) -> bool:
    """Whether to typeset a text. As in MathJax, the nearest element that says so decides."""
    for parent in text.parents:
        classes = parent.get_attribute_list("class")
        if "mathjax_process" in classes:
            break
        if "mathjax_ignore" in classes or parent.name in _VERBATIM:
            return False
    return True


def _drawn(soup: BeautifulSoup, source: str, is_formula: bool) -> Tag | str:
    if not is_formula:
        return source.replace("\\$", "$")
    display = "block" if maths.is_displayed(source) else "inline"
    try:
        tex = _ALIGNED.sub("align*", maths.body(source))
        return _tag(soup, convert_to_element(tex, display=display))
    except Exception:  # The converter's errors share no base class.
        return source


def _tag(soup: BeautifulSoup, element: Element) -> Tag:
    """Copy an element into the page. The converter's own output leaves `\\text{<b>}` as markup."""
    tag = soup.new_tag(element.tag, attrs=element.attrib)
    tag.append(re.sub(r"\\([$%&#_])", r"\1", html.unescape(element.text or "")))
    tag.extend([_tag(soup, child) for child in element])
    return tag
