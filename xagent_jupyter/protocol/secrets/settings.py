"""Secrets that stand after their name: in config files, code, commands, headers and queries.

There is no parser for each format, since text comes in fragments and in any mixture. The text is
searched for the stems of secret names, and each find is read only as far as its value.
"""

import re
from collections.abc import Iterator

from . import unquoted
from .names import STEMS, Says, says
from .values import MASK, Span, is_secret, looks_like_a_password, looks_random

_REACH = 80  # A name, and then the text that leads up to it, is looked for this far back.

STEM = "|".join(STEMS)
# The ? is what the ñ of contraseña has become in the lower-case text.
_NAME_END = re.compile(rf"(?:{STEM})(?:[\w.-]|\?(?=a\b)){{0,60}}+")
_NAME_PART = re.compile(r"[\w.-]*")
_QUOTE = r"""\\{0,3}["'`]"""
# A value can follow its name in these ways:
#   labelled  name: NAME, value: …        default   variable "NAME" { default = …
#   wrapped   "NAME": and then a new line property  <name>NAME</name><value>…
#   assigned  NAME = …, NAME: str = …     mapped    NAME: …
#   element   <NAME>…                     argument  getenv("NAME", …
#   spaced    --NAME …, the NAME is …
_LINK = re.compile(
    rf"""
      (?P<labelled> (?:{_QUOTE})? ,? \s{{1,40}}+ ["']?[Vv]alue["']? [ ]?[=:][ ]? )
    | (?P<default>  " [ ]\{{ [^{{}}]{{0,200}}? \bdefault [ ]{{0,40}}+ = [ ] )
    | (?P<wrapped>  " [ ]?: \r?\n [ \t\xa0]{{1,40}}+ (?="[^"\n]{{1,200}}+"(?![ ]?:)) )
    | (?P<property> </name>\s{{0,40}}+<value> )
    | (?P<assigned> (?:{_QUOTE}\]?)? (?::[ ]?[\w.\[\]| ]{{1,40}}?(?=[ ]?=[ ]?["'A-Z]))?
                    [ \t\xa0]{{0,40}}+ (?:=>|:=|<-|[=!]=(?=[ ]?["'])|=(?!=)) [ \t\xa0]{{0,40}}+
                    (?:\\\r?\n[ \t]{{0,40}}+)? )
    | (?P<mapped>   (?:{_QUOTE}|\*\*)? [ \t\xa0]{{0,40}}+ :(?!:) (?:\*\*(?=[ ]))?
                    [ \t\xa0]{{0,40}}+ )
    | (?P<element>  (?:{_QUOTE})?> (?:<!\[CDATA\[)? )
    | (?P<argument> {_QUOTE} (?:,\s{{0,40}}+(?:default[ ]?=[ ]?)? | [)\]][ ]or[ ])
                    (?=[rb]?{_QUOTE}) )
    | (?P<spaced>   [ \t\xa0]{{1,40}}+ (?:is:?[ ])? )
    """,
    re.X,
)
_WRAPPER = r"(?:\(\s{0,40}|(?:Secret\w*|(?:\w+\.){0,2}quote\w*|str|Field)\((?:default=)?)?"
_QUOTED = re.compile(
    rf"""{_WRAPPER}[rRbBuUfF]{{0,2}}(?:"{{3}}|'{{3}})?(?P<mark>(?<=["']{{3}})|{_QUOTE})"""
)
_INSIDE = {
    mark: re.compile(rf"((?:[^{mark}\\\r\n]|\\.|{mark}{mark}(?=\w)){{0,8192}}+)(?:{mark}|$)", re.M)
    for mark in "\"'`"
}
_INSIDE_ESCAPED = re.compile(r"""((?:[^\\\r\n]|\\(?!\\*["'])){0,8192}+)""")
_NO_VALUE = re.compile(r"""\s|["'] ?[+%]""")
_AFTER_A_STRING = re.compile(r"[,)}\]]|%\(|\+\w+\+|\.format")
_ELEMENT = re.compile(r"\s{0,40}+([^<\r\n]{1,8192}?)(?:\]\]>)?\s{0,40}+</")
_BLOCK = re.compile(r"(?:[|>][+-]?)?\r?\n( {1,40})(?=[^\s:]+(?:\r?\n|\Z))")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|api-?key|key|bot|negotiate|ssws) +")
_COOKIE = re.compile(r"""(?:; ?)?[\w.-]{1,80}=([^\s;"'\\]*+)""")
_UNPACKING = re.compile(r"\n[ \t]*+((?:[\w.]{1,60}+, ?){1,20}+[\w.]{1,60}+) ?= ?\(?")
_ONE = r"""(?:"[^"\n]{0,400}+"|'[^'\n]{0,400}+'|[\w.]{1,60}+(?:[(\[][^)\]\n]{0,200}+[)\]])?)"""
_ITEM = re.compile(rf"({_ONE})(?:,\s{{0,40}}+)?")
_SEVERAL = re.compile(rf"\(?{_ONE},\s{{0,40}}+{_ONE}(?! ?=)")

# These match the text that leads up to a name.
_COMMAND = re.compile(
    r"(?:%(?:set_)?env|\bENV|\bsetenv|\bsetx|\bconfigure set|\blogin\s+\S+)\s+\Z|(?<!\S)--?\Z"
)
_TARGETS = re.compile(r"(?:^|\n)[ \t]*+(?:[\w.]++, ?)+\Z")
_TAG = re.compile(r"""(?:<(?:\w+:|name>)?|(?:key|name)=["'])\Z""")
_SETTER = re.compile(
    r"""(?i)(?:env|get|set|setdefault|option|config|property|put|header)\(\s*\\?["']\Z"""
)


def named(text: str, lower: str) -> Iterator[Span]:
    """Secrets that follow their names. `lower` is the text in lower case, of the same length."""
    at = 0
    while found := _NAME_END.search(lower, at):
        at = found.end()
        if not (link := _LINK.match(text, at)):
            continue
        before = text[max(found.start() - _REACH, 0) : found.start()]
        start = _NAME_PART.match(before[::-1])
        assert start
        begins = found.start() - start.end()
        name = text[begins:at].lstrip("-")
        if says(name) and not text.startswith(MASK, begins - MASK.index(" ") - 1):
            lead = text[max(at - len(name) - _REACH, 0) : at - len(name)]
            several = link[0].strip() == "=" and _SEVERAL.match(text, link.end())
            if several and _TARGETS.search(lead):
                continue  # The value after it belongs to the first name.
            for span in _values(text, name, lead, link):
                yield span
                at = span[1]


def unpacked(text: str) -> Iterator[Span]:
    """Secrets in an unpacking assignment, such as `user, password = "ana", "…"`."""
    for line in _UNPACKING.finditer(f"\n{text}"):
        at = line.end() - 1
        for name in line[1].split(","):
            if not (item := _ITEM.match(text, at)):
                break
            if item[1][0] in "\"'" and is_secret(name.strip(), item[1][1:-1]):
                yield at + 1, item.end(1) - 1
            at = item.end()


def _values(text: str, name: str, lead: str, link: re.Match[str]) -> Iterator[Span]:
    kind, at = link.lastgroup, link.end()
    listed = kind == "argument" and link[0].rstrip().endswith(",")
    if listed and not (_SETTER.search(lead) or lead.endswith("--")):
        kind = "spaced"  # In a list of columns, the next item is not this name's value.
    if kind in ("element", "property"):
        inside = _ELEMENT.match(text, at)
        if inside and _TAG.search(lead) and is_secret(name, inside[1]):
            yield inside.span(1)
        return
    quoted = _quoted(text, at, lead + name + link[0])
    start = quoted[0] if quoted else at
    if name.lower().endswith("cookie") and _COOKIE.match(text, start):
        yield from _cookies(text, start)
    elif scheme := _SCHEME.match(text, start):
        bare = unquoted.WORD.match(text, scheme.end(), scheme.end() + 8192)
        if bare and is_secret("access_token", bare[0]) and kind != "spaced":
            yield bare.span()
    elif kind == "mapped" and (block := _BLOCK.match(text, at)):
        yield from _block(text, name, lead, block)
    elif span := quoted or unquoted.value(text, name, lead, link):
        value = text[slice(*span)]
        # A name and a space often begin a sentence, except in a command or before SQL's quotes.
        plain = kind != "spaced" or name == "requirepass" or (not listed and _COMMAND.search(lead))
        sql = quoted and name == "PASSWORD" and link[0] == " "
        if (plain or sql or _stands_out(name, value)) and is_secret(name, value):
            yield span


def _stands_out(name: str, value: str) -> bool:
    """Whether a value is plainly no part of the sentence that it stands in."""
    if says(name) == Says.PASSWORD and not re.search(r"[./=]|^[a-z\d]+_", value):
        return looks_like_a_password(value)
    return says(name) >= Says.TOKEN and looks_random(value)


def _quoted(text: str, at: int, lead: str) -> Span | None:
    opening = _QUOTED.match(text, at)
    if not opening:
        return None
    escaped = len(opening["mark"]) > 1  # The text is itself inside a string.
    inside = _INSIDE_ESCAPED if escaped else _INSIDE[text[opening.end() - 1]]
    found = inside.match(text, opening.end())
    is_open = lead.rpartition("\n")[2].count(text[opening.end() - 1]) % 2
    if not found or _NO_VALUE.match(found[1]) or (is_open and _AFTER_A_STRING.match(found[1])):
        return opening.end(), opening.end()  # The quote ends a string, as in input("Password: ").
    return found.span(1)


def _cookies(text: str, at: int) -> Iterator[Span]:
    while cookie := _COOKIE.match(text, at):
        if looks_like_a_password(cookie[1]):
            yield cookie.span(1)
        at = cookie.end()


def _block(text: str, name: str, lead: str, block: re.Match[str]) -> Iterator[Span]:
    """Secrets in a YAML value that is on the next lines, indented further than its name."""
    indent = unquoted.INDENT.search(lead)
    if not indent or len(block[1]) <= len(indent[1]):
        return
    lines, at = re.compile(rf"([^\s:]++)(?:\r?\n{block[1]}|(?=\r?\n)|\Z)"), block.end()
    while (line := lines.match(text, at)) and is_secret(name, line[1]):
        if block[0][0] not in "|>" and not looks_like_a_password(line[1]):
            return
        yield line.span(1)
        at = line.end()
