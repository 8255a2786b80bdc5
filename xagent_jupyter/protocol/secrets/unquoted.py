"""Reads a value that has no quotes, which could as well be code or the rest of a sentence."""

import re

from .names import Says, says
from .values import Span, is_secret, looks_like_a_password, stands_in

_JUDGED = 256  # A value is judged by this much of it, so that refusing a long one costs little.

# A value ends at a space, or where the next setting of a connection string or a query begins.
WORD = re.compile(
    r"""\{[^{}\s;]{0,200};[^{}\r\n]{0,200}\}
    | (?: [^\s"'`;&,\\<] | [;&,](?![\w .-]{1,30}[=:]|[\s"'\\]|\Z) | \\(?![nr"'\\]) | <(?![/a-z]+>|/)
        | (?<=\w)["'`](?=\w) )++""",
    re.X,
)
_WITH_SPACES = re.compile(r"""[^\s;="']{1,80}+(?: [^\s;="']{1,80}+){1,8}+(?=;)""")
_BRACED = re.compile(r"\{([^{}]+)\}")
_REST_OF_LINE = re.compile(r"(?:[ \t]?[^\s#]){0,200}+")
_PASSPHRASE = re.compile(r"[^\W_]+(?: [^\W_]+){2,}|[^\W_]+ \d+")

# These match what leads up to a name. A listing or a diff puts a place or a sign before a line.
_MARGIN = r"(?:^|\n)\ufeff?(?:[\w/-]*[./][\w./-]+:)?(?: *\d+[:\t])?[+-]?"
_LINE_START = re.compile(rf"(?:{_MARGIN}|\\n)(?:[#;] ?|[ \t]*- |(?:export|set|ENV|ARG) +)?\Z")
INDENT = re.compile(rf"{_MARGIN}([ \t]*)\Z")

_NAME_IN_CODE = re.compile(r"[A-Za-z_]+\d?[._][A-Za-z_.]+\d?")
_NAME = re.compile(r"[A-Za-z_][\w.]*")
_EXPRESSION = re.compile(
    r"[a-z_.]{3,}\d?[(\[]|[\w.]*[(\[{](?:.*[)\]}])?$|[(\[{]|[*&@][a-z_]+$"
    r"|(?:self|cls|this|args|os|settings|config|cfg|env|var|process)\."
)


def value(text: str, name: str, lead: str, link: re.Match[str]) -> Span | None:
    """The span of the value after `link`, which joins it to its name. `lead` precedes the name."""
    at = link.end()
    if not (found := WORD.match(text, at, at + _JUDGED)):
        return None
    word = found[0]
    if word[0] == "{" and ";" in word:  # ODBC quotes a value with braces.
        return found.span()
    if (braced := _BRACED.match(word)) and looks_like_a_password(braced[1]) and not says(braced[1]):
        return at + 1, at + braced.end(1)
    if lead.endswith(";") and link[0] == "=" and (spaced := _WITH_SPACES.match(text, at)):
        return spaced.span()
    if not re.search(r"[(\[{]", word):
        word = re.sub(r"[)}\]][)}\]:.]*$", "", word)  # These brackets belong to the text around.
    if link.lastgroup == "spaced":
        return None if word.startswith("-") else (at, at + len(word.rstrip(".")))
    if found.end() == at + _JUDGED:
        whole = WORD.match(text, at) if is_secret(name, word) else None
        return whole.span() if whole else None
    if looks_like_a_password(word) and not _NAME_IN_CODE.fullmatch(word):
        return at, at + len(word)
    return _plain_word(text, name, lead, link, word)


def _plain_word(text: str, name: str, lead: str, link: re.Match[str], word: str) -> Span | None:
    """Judge a word that does not look like a password by the place where it stands."""
    at, mapped = link.end(), link.lastgroup == "mapped"
    rest = _REST_OF_LINE.match(text, at + len(word))
    assert rest
    listed = rest[0][:1] in (",", ")", "}", "]", ":")
    if word.replace(".", "").isdigit():
        if len(word) < (6 if listed else 4) or "." in word:
            return None  # Such a number is a count or a weight.
    elif _EXPRESSION.match(word) or (
        _NAME.fullmatch(word) and (listed or _is_a_variable(name, word, lead, link[0]))
    ):
        return None
    starts_line = _LINE_START.search(lead) or (mapped and INDENT.search(lead))
    if rest[0].startswith(" ") and link[0] != "=":
        # Several words are a passphrase only if they are all that the line sets.
        phrase = starts_line and _PASSPHRASE.fullmatch(word + rest[0]) and not stands_in(word)
        return (at, rest.end()) if phrase else None
    in_a_sentence = mapped and not starts_line and len(word) < 12 and word.isalpha()
    return None if in_a_sentence else (at, rest.start())


def _is_a_variable(name: str, word: str, lead: str, link: str) -> bool:
    compound, indent = "_" in word or "." in word, INDENT.search(lead)
    if name.startswith(("self.", "this.")) or link[0] in "\"'":  # JSON would quote the value too.
        return True
    if lead.endswith((", ", "(")) and "_" in word:
        return True
    if "=" in link and indent and indent[1]:  # Settings are seldom indented, and code mostly is.
        return compound or not name.isupper()
    if " = " in link:
        return not _LINE_START.search(lead) or (compound and says(word) >= Says.TOKEN)
    return False
