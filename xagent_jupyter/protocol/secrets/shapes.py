"""Where a text holds secrets, by their shape alone.

Every pattern starts at a fixed word and looks a bounded distance from it, or else consumes what
it has looked at. So the time is linear in the length of any text.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from . import settings, tables, tokens
from .values import MASK, SHORTEST, Span, is_secret, looks_like_a_password, stands_in

_NEAR = len(MASK) - 1
_BARE_RETURN = re.compile(r"\r(?!\n)")
_STRING = r"""[rb]?(?:"[^"\n]{0,200}"|'[^'\n]{0,200}')"""
_ARGUMENT = rf"\s{{0,40}}(?:{_STRING}|[\w.]{{1,60}}+(?:[(\[]{_STRING}[)\]])?),"
_SECRET = r"""\s{0,40}[rb]?(?P<quote>["'])(?P<secret>(?:(?!(?P=quote))[^\n]){1,200})(?P=quote)"""
_WORD = r"""(?P<quote>["']?)(?P<secret>[^\s"'\\]{1,200})"""
_RANDOM = r"(?=[a-zA-Z_+=-]{0,40}\d)(?P<secret>[\w+=-]{24,200}+)"
_IN_COMMAND = r"\b[^\n|;&]{0,200}? "

# These patterns find passwords by their position. Each has lower-case words, one of which a text
# must hold for the pattern to be worth trying.
_PLACED = [
    (words.split("|"), pattern)
    for words, pattern in {
        # The last @ before the host ends the password, since people leave an @ in one unescaped.
        "://": r"""://[^\s:/"'<>]{0,100}+:(?!\d{1,5}[/?#,]|//)"""
        r"""(?P<secret>[^\s"'@]{1,300}+(?:@[^\s"'@/,;]{0,100}+(?=@)){0,3})@""",
        # pandas cuts a long cell short, and the @ with it.
        "...": r"://[\w.-]{0,100}+:(?!\d{0,5}[/.])(?P<secret>[^\s@/]{1,100}?)\.\.\.(?:\s|$)",
        # A token can stand in place of the user.
        "http": rf"https?://{_RANDOM}:?@",
        "login(|auth|fernet(|credential(": r"(?:login|[aA]uth[A-Za-z]{0,12}|Fernet|KeyCredential)"
        rf"""\((?:{_ARGUMENT})?\s{{0,40}}(?:key ?= ?)?b?["']{_RANDOM}["']""",
        "securestring": rf"ConvertTo-SecureString (?:-String )?{_SECRET}",
        "@tcp(": r""":(?P<secret>[^\s:"']{1,100})@tcp\(""",
        "sqlplus|thin:|connect(": r"""(?:sqlplus (?:-\w+ )?|thin:|connect\(["'])"""
        r"""\w{1,60}/(?P<secret>[^\s@"']{1,100})@""",
        "hooks.slack.com": r"hooks\.slack\.com/\w{1,20}/\w{1,20}/\w{1,20}/(?P<secret>\w{16,})",
        "/api/webhooks/": r"/api/webhooks/\d{1,30}/(?P<secret>[\w-]{30,})",
        "/bot": r"/bot\d{6,12}:(?P<secret>[\w-]{30,})",
        "curl": rf"""curl{_IN_COMMAND}(?:-u ?|--user[ =])["']?[^\s:]{{0,100}}:{_WORD}""",
        "mysql|mariadb": rf"(?:mysql|mariadb)\w{{0,10}}{_IN_COMMAND}-p{_WORD}",
        "sshpass|login|mongo": rf"(?:sshpass|(?:docker|az|podman) login|mongo\w{{0,10}})"
        rf"(?:{_IN_COMMAND}| )-p {_WORD}",
        "sqlcmd": rf"sqlcmd{_IN_COMMAND}-P ?{_WORD}",
        "redis-cli": rf"redis-cli{_IN_COMMAND}-a {_WORD}",
        "identified ": rf"(?i:identified (?:with \w{{1,40}} )?by) (?=[\"']){_SECRET}",
        "auth|cred": r"""(?:auth|creds|credentials)["']? ?[=:] ?[(\[](?!\n)"""
        rf"{_ARGUMENT}{_SECRET},? ?[)\]]",
        "auth(|login(|credentials(": r"(?:basic_auth|(?:Basic|Digest|Proxy|Ntlm)Auth|\.login"
        rf"|PlainCredentials)\({_ARGUMENT}{_SECRET}",
        "connect(|ftp(|ftp_tls(": rf"(?:[cC]onnect|FTP|FTP_TLS)\({_ARGUMENT}"
        rf"(?: ?(?:\d{{1,5}}|(?i:port)),)?+{_ARGUMENT}{_SECRET}",
        "set_password(": rf"set_password\({_ARGUMENT}{_ARGUMENT}{_SECRET}",
        "oracle": rf"[oO]racle(?:db)?\.connect\({_ARGUMENT}{_SECRET}",
        # This matches a line of PostgreSQL's password file.
        ":5432:|:*:": r"(?m):(?:5432|\*):[\w*-]{1,64}:[\w*@.-]{1,64}:(?P<secret>\S{1,200})\r?$",
    }.items()
]
_compiled = cache(re.compile)  # Few are ever needed, and a first prompt should not wait for all.
_ADDRESS = re.compile(r"localhost|[\w.-]+(?::\d+)?/[\w.]+|[\w.-]+:\d+")
_MAY_LEAD_TO_ONE = re.compile(
    "|".join(re.escape(word) for words, _ in _PLACED for word in words if word != "...")
    + "|-----|private-lines|"
    + settings.STEM
)


def find(text: str) -> list[Span]:
    """The spans that look like secrets. They come in no order, and can overlap."""
    if len(text) < SHORTEST:  # This is a fast path for most cells of a table.
        return []
    text = _BARE_RETURN.sub("\n", text)
    lower = _lower(text)
    spans = [
        *settings.named(text, lower),
        *settings.unpacked(text),
        *_placed(text, lower),
        *tokens.issued(text),
        *tokens.private_keys(text),
        *tables.columns(text),
        *tables.printed(text),
    ]
    # A mask is not a secret, though it stands where one did.
    return [(a, b) for a, b in spans if MASK not in text[max(a - _NEAR, 0) : b + _NEAR]]


def _lower(text: str) -> str:
    """The text in lower case. Unlike `str.lower`, this keeps every character in its place."""
    return text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()


def _placed(text: str, lower: str) -> Iterator[Span]:
    for words, pattern in _PLACED:
        if any(word in lower for word in words):
            for match in _compiled(pattern).finditer(text):
                secret = match["secret"]
                # Some drivers take the host where most take the password.
                host = _ADDRESS.fullmatch(secret) and match[0][:7].lower() == "connect"
                if len(secret) > 1 and not (host or stands_in(secret)):
                    yield match.span("secret")


def may_lead_to_one(text: str) -> bool:
    """Whether what follows this text could be a secret because of it."""
    return bool(_MAY_LEAD_TO_ONE.search(_lower(text)))


def secrets_of(name: str, value: str) -> list[str]:
    """The secrets in one named value: all of it, or else those that it holds."""
    value = value.strip()
    inside = [value[start:end] for start, end in find(value)] if len(value) > 8 else []
    scheme, _, credential = value.partition(" ")
    if scheme in ("Bearer", "Basic", "Token") and looks_like_a_password(credential):
        return [credential]
    return [value, *inside] if is_secret(name, value) else inside


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    return [secret for name, value in environment.items() for secret in secrets_of(name, value)]
