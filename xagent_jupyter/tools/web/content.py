"""Which answers are text, and in which encoding."""

import codecs
import re
from contextlib import suppress

from bs4.dammit import EncodingDetector

_HTML = "text/html", "application/xhtml+xml"
_UNKNOWN = "", "application/octet-stream", "binary/octet-stream"
_TEXT = re.compile(
    r"text/.+|.+\+(json|xml|yaml)"
    r"|application/(x-)?(json|jsonl|ndjson|xml|csv|yaml|toml|markdown|javascript|sql|sh|tex)"
)
_STARTS_AS_HTML = re.compile(r"(?i)\s*<(!doctype html|html)\b")
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Pages that name one of these are written in its superset, as browsers know.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
# Python has these codecs, but they say nothing about a page's bytes.
_IGNORED = {"ascii", "idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7"}
_SNIFFED = 8192


def may_be_text(kind: str) -> bool:
    return kind in _UNKNOWN or bool(_TEXT.fullmatch(kind))


def is_html(kind: str, text: str) -> bool:
    return kind in _HTML or (kind in _UNKNOWN and bool(_STARTS_AS_HTML.match(text)))


def text_of(body: bytes, kind: str, charset: str | None) -> str | None:
    """The body as text, or None if it is not text."""
    if not may_be_text(kind) or body.startswith(b"%PDF-"):
        return None
    text = _decoded(body, kind, charset)
    return None if "\0" in text[:_SNIFFED] else text


def _decoded(body: bytes, kind: str, charset: str | None) -> str:
    marked = next((name for mark, name in _MARKS.items() if body.startswith(mark)), None)
    for label in filter(None, (marked, charset, _declared(body, kind))):
        with suppress(LookupError, ValueError):
            if (name := codecs.lookup(label).name) not in _IGNORED:
                return body.decode(_SUPERSETS.get(name, name), "replace")
    try:
        # This decoder overlooks a last character that the size limit has cut in two.
        return codecs.getincrementaldecoder("utf-8")().decode(body)
    except UnicodeDecodeError:
        return body.decode("cp1252", "replace")


def _declared(body: bytes, kind: str) -> str | None:
    may_be_html = kind in _HTML or kind in _UNKNOWN
    label = EncodingDetector.find_declared_encoding(body[:_SNIFFED], may_be_html)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return None if label and label.startswith("utf-16") else label
