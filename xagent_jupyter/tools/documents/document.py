"""What every format is written from, and the ways to read it that they share."""

import re
from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node


@dataclass(frozen=True)
class Picture:
    kind: str  # The kind is "png" or "jpeg".
    data: bytes

    @property
    def encoded(self) -> str:
        return b64encode(self.data).decode()

    @property
    def uri(self) -> str:
        return f"data:image/{self.kind};base64,{self.encoded}"


@dataclass(frozen=True)
class Document:
    """Markdown with no raw HTML and no unsafe link. Each image is a paragraph of its own."""

    markdown: str
    pictures: dict[str, Picture]  # The key is the picture's address in the Markdown.

    @cached_property
    def tree(self) -> Node:
        return Node(parser().parse(self.markdown))

    @property
    def title(self) -> str:
        return next((plain(node) for node in self.tree.children if node.type == "heading"), "")

    def picture(self, node: Node) -> Picture | None:
        """The picture that a block is, if it is one."""
        image = _only(node, "image")
        return self.pictures[str(image.attrs["src"])] if image else None


def parser(html: bool = False) -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": html}).enable(["table", "strikethrough"])


def plain(node: Node) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return " "
    if node.children or not node.token:
        return "".join(map(plain, node.children))
    return node.content.replace("\f", " ")  # &#12; gives one, and XML cannot hold it.


def literal(text: str) -> str:
    """One line of Markdown that reads as exactly this text."""
    marks = r"[\\`*\[\]<|~&$]|(?<![^\W_])_|_(?![^\W_])"  # Inside a word, _ means nothing.
    return re.sub(marks, r"\\\g<0>", " ".join(text.split()))


def rows(table: Node) -> list[list[Node]]:
    """The cells, with the heading row first."""
    return [row.children for section in table.children for row in section.children]


def is_caption(node: Node) -> bool:
    """A caption is a bold paragraph above a table, or an italic one below a picture."""
    if _only(node, "strong"):
        return node.next_sibling is not None and node.next_sibling.type == "table"
    if _only(node, "em"):
        return node.previous_sibling is not None and bool(_only(node.previous_sibling, "image"))
    return False


def _only(node: Node, kind: str) -> Node | None:
    if node.type != "paragraph":
        return None
    parts = [part for part in node.children[0].children if part.type != "text" or part.content]
    return parts[0] if [part.type for part in parts] == [kind] else None
