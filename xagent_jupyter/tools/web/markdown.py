"""A web page as Markdown: its headings, text, links, lists, tables and code, and nothing else."""

import re
import threading
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import Tag
from bs4.element import NavigableString, PageElement, PreformattedString

from ...protocol import limits
from .parsing import Stopped, parse

_DROPPED = {
    *("title", "script", "style", "template", "noscript", "nav", "svg", "canvas", "iframe"),
    *("object", "audio", "video", "select", "textarea", "dialog"),
}
_DROPPED_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog"}
_BLOCKS = {
    *("p", "div", "section", "article", "main", "header", "footer", "aside", "address", "form"),
    *("figure", "figcaption", "details", "summary", "fieldset", "center", "hr", "caption"),
    *("dl", "dt", "dd", "li", "tr", "td", "th", "body"),
}
_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_UNSEEN = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight)-([\w+#]+)")
_WIDEST_SPAN = 50

# Until the end, these stand for the white space that tidying must leave alone.
_SPACE, _NEWLINE, _TAB = _MARKS = "\x01", "\x02", "\x03"
_TO_MARKS = str.maketrans(" \n\t\xa0", "".join(_MARKS) + _SPACE)
_FROM_MARKS = str.maketrans("".join(_MARKS), " \n\t")
_NO_MARKS = str.maketrans("", "", "".join(_MARKS))


def from_html(html: str, url: str, stop: threading.Event) -> str:
    page = parse(html, stop)
    if base := page.find("base", href=True):
        url = _absolute(url, str(base["href"])) or url
    writer = _Writer(url, stop)
    mains = (tag for tag in page.find_all(True) if "main" in (tag.name, tag.get("role")))
    text = next(filter(None, (_tidy(writer.write(main)) for main in mains)), "")
    text = text or _tidy(writer.inside(page))
    title = page.find("title")
    if title and not title.find_parent("svg") and not text.startswith("# "):
        text = _tidy(f"# {_one_line(title.get_text())}\n\n{text}")
    return text.translate(_FROM_MARKS)


class _Writer:
    def __init__(self, url: str, stop: threading.Event) -> None:
        self._url, self._stop = url, stop

    def inside(self, tag: Tag) -> str:
        pieces, size = [], 0
        for child in tag.children:
            pieces.append(self.write(child))
            # Short links to a long address would otherwise make a text many times the page's size.
            if (size := size + len(pieces[-1])) > limits.FETCH_BYTES:
                break
        return "".join(pieces)

    def write(self, node: PageElement) -> str:
        if self._stop.is_set():
            raise Stopped
        if not isinstance(node, Tag):
            return re.sub(r"\s+", " ", _text(node))
        if _is_dropped(node):
            return ""
        match node.name:
            case "br":
                return "\n"
            case "pre":
                return _block(_fenced(node))
            case "code" | "kbd" | "samp" | "tt" if not node.find("pre"):
                return _code(_verbatim(node))
            case "a":
                return self._link(node)
            case "img":
                return f"[Image: {alt}]" if (alt := _one_line(str(node.get("alt", "")))) else ""
            case "math" if node.get("alttext"):
                return f"${_one_line(str(node['alttext']))}$"
            case "sup" | "sub":  # Without a mark, ten to the third would read as 103.
                text = self.inside(node)
                return ("^" if node.name == "sup" else "_") + text if text.strip() else ""
            case "del" | "s":
                return f"~~{self.inside(node)}~~"
            case "ul" | "ol":
                return _block(self._list(node))
            case "table":
                return _block(self._table(node))
            case "blockquote":
                return _block(_prefixed(_tidy(self.inside(node)), "> ", f">{_SPACE}"))
            case name if name in _HEADINGS:
                text = _one_line(self.inside(node))
                return _block(f"{_HEADINGS[name]} {text}") if text else ""
        return _block(self.inside(node)) if node.name in _BLOCKS else self.inside(node)

    def _link(self, tag: Tag) -> str:
        text, href = self.inside(tag), str(tag.get("href", "")).strip()
        if not href or href.startswith("#"):
            return "" if href and text.strip() in ("¶", "#", "§") else text
        if not (text.strip() and (target := _absolute(self._url, href))):
            return text
        if "\n" in text.strip():
            return _block(f"{text.rstrip()}\n<{target}>")
        before, after = (" " * end.isspace() for end in (text[0], text[-1]))
        return f"{before}[{text.strip()}]({target}){after}"

    def _list(self, tag: Tag) -> str:
        number, items, size = _count(tag, "start", 1), [], 0
        for child in tag.children:
            text = re.sub(r"\n\n+", "\n", _tidy(self.write(child)))
            if text and isinstance(child, Tag) and child.name == "li":
                mark = f"{number}. " if tag.name == "ol" else "- "
                items.append(_prefixed(text, mark, _SPACE * len(mark)))
                number += 1
            elif text:
                items.append(_prefixed(text, _SPACE * 2, _SPACE * 2))
            if (size := size + len(text)) > limits.FETCH_BYTES:
                break
        return "\n".join(items)

    def _table(self, tag: Tag) -> str:
        # A table that holds tables, code or the page's heading only lays the page out.
        if tag.get("role") == "presentation" or tag.find(["table", "pre", "h1"]):
            return self.inside(tag)
        rows = self._rows(tag)
        if not rows:
            return self.inside(tag)
        width = max(map(len, rows))
        rows[:1] = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width]
        caption = self.write(found) if (found := tag.find("caption")) else ""
        return caption + "\n".join(f"| {' | '.join(row)} |" for row in rows)

    def _rows(self, table: Tag) -> list[list[str]]:
        """A cell that spans rows or columns is repeated, so that each value keeps its headings."""
        rows: list[list[str]] = []
        above: dict[int, tuple[str, int]] = {}  # A column's spanning cell, and its rows to come.
        size = 0
        for tr in (tr for tr in table.find_all("tr") if not _is_dropped(tr)):
            row = {column: text for column, (text, _) in above.items()}
            above = {column: (text, n - 1) for column, (text, n) in above.items() if n > 1}
            column = 0
            for cell in (cell for cell in tr.find_all(["td", "th"]) if not _is_dropped(cell)):
                text = _one_line(self.inside(cell)).replace("|", r"\|")
                for _ in range(min(_count(cell, "colspan", 1), _WIDEST_SPAN) or 1):
                    while column in row:
                        column += 1
                    if (size := size + len(text) + 3) > limits.FETCH_BYTES:
                        return rows
                    row[column] = text
                    if (down := _count(cell, "rowspan", 1)) > 1:
                        above[column] = text, down - 1
            if row:
                rows.append([row.get(column, "") for column in range(max(row) + 1)])
                size += sum(len(text) + 3 for text in rows[-1]) if above else 0
            if size > limits.FETCH_BYTES:
                break
        return rows


def _is_dropped(tag: Tag) -> bool:
    if tag.name in _DROPPED or tag.get("role") in _DROPPED_ROLES:
        return True
    if tag.name in ("header", "footer") and not tag.find_parent(["main", "article", "section"]):
        return not tag.find("h1")
    if tag.name == "button":  # In a heading, a button is the title of a section that folds.
        return not tag.find_parent(list(_HEADINGS))
    is_hidden = tag.get("hidden") not in (None, "until-found") or tag.get("aria-hidden") == "true"
    is_hidden = is_hidden or bool(_UNSEEN.search(str(tag.get("style", ""))))
    # A formula is often hidden behind a picture of it.
    return is_hidden and not tag.find("math", recursive=False)


def _text(node: PageElement) -> str:
    is_text = isinstance(node, NavigableString) and not isinstance(node, PreformattedString)
    return str(node).translate(_NO_MARKS) if is_text else ""


def _verbatim(node: PageElement) -> str:
    if not isinstance(node, Tag):
        return _text(node)
    text = "" if _is_dropped(node) else "".join(map(_verbatim, node.children))
    ends_line = node.name == "br" or (node.name == "div" and not text.endswith("\n"))
    return text + "\n" * ends_line


def _fenced(pre: Tag) -> str:
    code = _verbatim(pre).replace("\r\n", "\n").strip("\n")
    near = pre, pre.find("code"), pre.parent, pre.parent and pre.parent.parent
    classes = " ".join(" ".join(tag.get_attribute_list("class")) for tag in near if tag)
    language = found[1] if (found := _LANGUAGE.search(classes)) else ""
    fence = "`" * max(3, _most_backticks(code) + 1)
    text = f"{fence}{language}\n{code}\n{fence}" if code.strip() else ""
    return text.translate(_TO_MARKS)


def _code(text: str) -> str:
    text, ticks = _one_line(text), _most_backticks(text)
    fence, pad = "`" * (ticks + 1), " " * bool(ticks)
    return f"{fence}{pad}{text}{pad}{fence}" if text else ""


def _most_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _absolute(base: str, href: str) -> str | None:
    with suppress(ValueError):
        target = urljoin(base, href)
        if target.lower().startswith(("http://", "https://", "mailto:")):
            return target.replace(" ", "%20")
    return None


def _count(tag: Tag, attribute: str, default: int) -> int:
    value = str(tag.get(attribute, "")).strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default


def _block(text: str) -> str:
    return f"\n\n{text}\n\n"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _prefixed(text: str, first: str, rest: str) -> str:
    return text and first + text.replace("\n", "\n" + rest).replace(_NEWLINE, _NEWLINE + rest)


def _tidy(text: str) -> str:
    lines = (_one_line(line) for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
