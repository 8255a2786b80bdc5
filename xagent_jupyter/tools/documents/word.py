"""A Word file, in Word's own styles, so that its outline, lists and themes work."""

from datetime import UTC, datetime
from io import BytesIO
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.exceptions import UnexpectedEndOfFileError, UnrecognizedImageError
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor
from markdown_it.tree import SyntaxTreeNode as Node

from ..api import ToolError
from .document import Document, Picture, is_caption, plain, rows

_WIDTH, _HEIGHT = Inches(6.5), Inches(8)  # A picture is scaled down to fit this size.
_MARKS = {"strong": "bold", "em": "italic", "s": "strike"}
_ALIGNED = {
    "text-align:right": WD_ALIGN_PARAGRAPH.RIGHT,
    "text-align:center": WD_ALIGN_PARAGRAPH.CENTER,
}


def write(document: Document) -> bytes:
    writer = _Writer(document)
    for node in document.tree.children:
        writer.block(node)
    writer.file.save(data := BytesIO())
    return data.getvalue()


class _Writer:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.file: Any = docx.Document()
        about, section = self.file.core_properties, self.file.sections[0]
        about.title, about.author, about.comments = document.title[:255], "", ""
        about.created = about.modified = datetime.now(UTC)
        section.left_margin = section.right_margin = Inches(1)
        styles = self.file.styles
        styles["Normal"].font.name = "Calibri"
        code = styles.add_style("Code", WD_STYLE_TYPE.PARAGRAPH)
        code.font.name, code.font.size = "Consolas", Pt(9)
        code.paragraph_format.left_indent, code.paragraph_format.line_spacing = Inches(0.25), 1
        styles.add_style("Inline Code", WD_STYLE_TYPE.CHARACTER).font.name = "Consolas"
        link = styles.add_style("Hyperlink", WD_STYLE_TYPE.CHARACTER, builtin=True).font
        link.underline, link.color.rgb = True, RGBColor(0x05, 0x63, 0xC1)

    def block(self, node: Node, style: str | None = None, depth: int = 0) -> None:
        if picture := self.document.picture(node):
            self.picture(picture, node)
        elif is_caption(node):
            self.inline(caption := self.file.add_paragraph(style="Caption"), node)
            if node.previous_sibling and self.document.picture(node.previous_sibling):
                caption.alignment = WD_ALIGN_PARAGRAPH.CENTER
            else:
                caption.paragraph_format.keep_with_next = True
        elif node.type == "paragraph":
            self.inline(self.file.add_paragraph(style=style), node)
        elif node.type == "heading":
            self.inline(self.file.add_heading(level=int(node.tag[1])), node)
        elif node.type in ("fence", "code_block"):
            self.file.add_paragraph(node.content.rstrip("\n"), "Code")
        elif node.type in ("bullet_list", "ordered_list"):
            self.list(node, depth)
        elif node.type == "table":
            self.table(node)
        elif node.type == "hr":
            self.file.add_paragraph("* * *").alignment = WD_ALIGN_PARAGRAPH.CENTER
        else:
            for child in node.children:
                self.block(child, "Quote", depth)

    def list(self, node: Node, depth: int) -> None:
        level = ("", " 2", " 3")[min(depth, 2)]
        ordered = node.type == "ordered_list"
        style = f"List {'Number' if ordered else 'Bullet'}{level}"
        numbering = self.restarted(style, int(node.attrs.get("start", 1))) if ordered else None
        for item in node.children:
            paragraph, blocks = self.file.add_paragraph(style=style), item.children
            if numbering:
                properties = paragraph.paragraph_format.element.get_or_add_pPr()
                properties.get_or_add_numPr().get_or_add_numId().val = numbering
            if blocks and blocks[0].type == "paragraph" and not self.document.picture(blocks[0]):
                self.inline(paragraph, blocks[0])
                blocks = blocks[1:]
            for block in blocks:
                self.block(block, f"List Continue{level}", depth + 1)

    def restarted(self, style: str, start: int) -> int:
        """A new numbering. With only the style's, each list would count on from the last."""
        numberings = self.file.part.numbering_part.element
        shared = numberings.num_having_numId(self.file.styles[style].element.pPr.numPr.numId.val)
        own = numberings.add_num(shared.abstractNumId.val)
        own.add_lvlOverride(0).add_startOverride(start)
        return int(own.numId)

    def table(self, node: Node) -> None:
        cells = rows(node)
        table = self.file.add_table(len(cells), len(cells[0]), "Light List Accent 1")
        element = self.file.element.body.tbl_lst[-1]
        element.tr_lst[0].get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        element.tblPr.find(qn("w:tblLook")).attrib.update(
            {qn("w:firstColumn"): "0", qn("w:val"): "0420"}  # The first column is not bold.
        )
        size = Pt(10 if len(cells[0]) <= 6 else 8)
        for row, sources in zip(table.rows, cells, strict=True):
            for cell, source in zip(row.cells, sources, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph.alignment = _ALIGNED.get(str(source.attrs.get("style")))
                self.inline(paragraph, source, size=size)
        self.file.add_paragraph().paragraph_format.space_after = 0  # Adjacent tables would join.

    def picture(self, picture: Picture, node: Node) -> None:
        paragraph = self.file.add_paragraph()
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraph.paragraph_format.keep_with_next = True
        run = paragraph.add_run()
        try:
            shape = run.add_picture(BytesIO(picture.data))
        except (UnexpectedEndOfFileError, UnrecognizedImageError) as error:
            raise ToolError(
                f'The image "{plain(node)}" cannot go into a .docx file. Save it again as a PNG.'
            ) from error
        scale = min(1, _WIDTH / shape.width, _HEIGHT / shape.height)
        shape.width, shape.height = int(shape.width * scale), int(shape.height * scale)
        run.element.xpath(".//wp:docPr")[0].set("descr", plain(node))

    def inline(self, paragraph: Any, node: Node, link: Any = None, **font: Any) -> None:
        if node.type in _MARKS:
            font[_MARKS[node.type]] = True
        elif node.type == "link":
            target = paragraph.part.relate_to(node.attrs["href"], RELATIONSHIP_TYPE.HYPERLINK, True)
            link = OxmlElement("w:hyperlink", {qn("r:id"): target})
            paragraph.paragraph_format.element.append(link)
        for child in node.children:
            self.inline(paragraph, child, link, **font)
        if not node.children and (text := "\n" if node.type == "hardbreak" else plain(node)):
            run = paragraph.add_run(text, "Inline Code" if node.type == "code_inline" else None)
            for name, value in font.items():
                setattr(run.font, name, value)
            if link is not None:
                run.style = "Hyperlink"
                link.append(run.element)
