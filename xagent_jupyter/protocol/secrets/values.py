"""What a value looks like: a secret, an ordinary word, or something that stands in for a secret."""

import re

from .names import Says, says

MASK = "[masked secret]"
SHORTEST = 6  # A shorter value is too likely to occur by chance to be masked everywhere.

Span = tuple[int, int]

_STANDS_IN = re.compile(
    r"""
    (?i: none | null | nil | nan | n/a | true | false | yes | no | on | off | todo | tbd | undefined
       | required | optional | redacted | hidden | masked | empty | unset
       | str | string | bytes | int | float | bool | any | object | text | secret(?:str|bytes)
       | (?:u?int|float)(?:8|16|32|64) | category | n?unique | count
       | pass(?:word|wd)? | pwd? | token | key | api[_-]?key | bearer | basic )
    | (?i: (?:[a-z]+[_ -]){0,2} (?:your|insert|enter|paste|replace)[_ -][a-z_ -]* )
    | (?i: your[a-z]+ | [a-z_ -]+[_ -]here | placeholder )
    | (?:[A-Za-z]{1,8}[_-]){0,2} (?:[xX*•.…_\#?-]+) | \W*
    | <[^<>]*> | \[[A-Za-z_ -]*\] | \$\{.* | \$\(.* | \{\{.* | \{%.* | %\(\w+\)s | %[sr] | %\w+%
    | \$(?:[A-Z_][A-Z_\d]*|[a-z_]+|\d|env:\w+) | ![A-Za-z]+ | :[a-z_]+
    | (?:[\w-]*\{(?:[a-z_][a-z_\d]*|[A-Z_][A-Z_\d]*|\d?)(?:[.\[(!:][^{}]*)?(?:\}.*)?)
    """,
    re.X,
)
_PATH = re.compile(r"(?:~|\.\.?|/[a-z]+|/Users)/[\w./ -]*|[A-Za-z]:\\.*|https?://[^@?]*")
_PROSE = re.compile(
    r"(?i)(?:^|\s)(?:the|an?|to|is|of|for|must|be|if|or|not|and|in|your|when|with|from|please"
    r"|enter|invalid|wrong|incorrect|required|password|token|key|secret|use|used)(?:[\s:.,]|$)"
)
_ORDINARY = re.compile(
    r"[\d.,:/ +-]{,15}|[a-f\d]{,7}"
    # These are names, which code has to go on using.
    r"|(?i:(?:[a-z]+_)?(?:password|passwd|pass|pwd)|[a-z_]{,40}(?:key|token|key_?id))"
)
_HASH = re.compile(r"(?i)(?:\w+[:_/-])*(?:[a-f\d]{16,}|[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12})")
_PHRASE = re.compile(r"(?=.{18})[a-z]+[_-][a-z_-]+")
# In data, a "token" is often one of these: a piece of a word, a term such as COVID-19, or a coin.
_TERM = re.compile(r"(?:##|▁|Ġ).*|(?=.{,17}$)(?:[^\W_]{1,8}[_-])+[^\W_]{1,8}|0x[\da-fA-F]{40}")
# In data, a "key" is often one of these: a file in a bucket, or a time.
_PLACE = re.compile(r".*\.[a-z]{2,7}|\d{8}T\d{6}Z?")
_ENCODED = re.compile(r"[\w+/=.~:%-]{16,}")
_RUN = re.compile(r"[A-Za-z\d]{16,}|[A-Za-z\d+/_-]{24,}")
_CHANGE_OF_CASE = re.compile(r"[a-z][A-Z]|\d[A-Za-z]")
_NOT_IN_WORDS = re.compile(r"[\d!@#$%^&*+?~]")


def is_secret(name: str, value: str) -> bool:
    """Whether a value that goes by this name is a secret."""
    if name.lower().endswith("pwd") and value.startswith("/"):
        return False  # PWD is also the shell's working folder.
    return _suits(name, value) and not (stands_in(value) or _names_another(name, value))


def _suits(name: str, value: str) -> bool:
    match says(name):
        case Says.PASSWORD:
            return not (" " in value and _PROSE.search(value))
        case Says.SERVICE_TOKEN:
            return " " not in value and not is_ordinary(value)
        case Says.TOKEN:
            if "token" in name.lower() and _TERM.fullmatch(value):
                return False
            phrase = name.lower().endswith("token") and _PHRASE.fullmatch(value)
            return bool(phrase) or looks_like_a_password(value)
        case Says.KEY | Says.SERVICE_KEY if _PLACE.fullmatch(value):
            return False
        case Says.SERVICE_KEY:
            return looks_random(value) or bool(_HASH.fullmatch(value[:200]))
        case Says.KEY:
            return looks_random(value) and not _HASH.fullmatch(value[:200])
    return False


def stands_in(value: str) -> bool:
    """Whether it is a placeholder, a template's field, a type or a path, and so hides nothing."""
    start = value[:200]
    return MASK in value or bool(_STANDS_IN.fullmatch(start) or _PATH.fullmatch(start))


def _names_another(name: str, value: str) -> bool:
    """Whether the value only names a secret, as in api_key="apiKey" or "OPENAI_API_KEY"."""
    if re.sub("[_-]", "", name).lower() == re.sub("[_-]", "", value[:100]).lower():
        return True
    constant = re.fullmatch(r"(?:[A-Z]+_)+([A-Z]+)", value[:100])
    return bool(constant and name.upper().endswith(constant[1]))


def is_ordinary(value: str) -> bool:
    """Whether masking it everywhere would wreck other text, as "postgres" or "1234" would."""
    word = value.isalpha() and len(value) < (12 if value.islower() else 8)
    return word or len(value) < SHORTEST or bool(_ORDINARY.fullmatch(value))


def looks_like_a_password(value: str) -> bool:
    """Whether it is one word that no language has: letters, mixed with digits or symbols."""
    if len(value) < 8 or value.lower() == value.upper() or re.search(r"[\s(){}\[\]<>]", value):
        return False
    others = len(_NOT_IN_WORDS.findall(value))
    mixed = not (value.islower() or value.isupper())
    return others >= (1 if mixed or len(value) >= 12 else 3) or looks_random(value)


def looks_random(value: str) -> bool:
    """Whether a program made it, as it makes keys and hashes."""
    if not _ENCODED.fullmatch(value):
        return False
    for run in _RUN.findall(value):
        digits = sum(map(str.isdigit, run))
        if run.isalnum() and 3 <= digits < len(run):
            return True
        if len(_CHANGE_OF_CASE.findall(run)) * 6 > len(run) and (digits or len(run) >= 32):
            return True
    return False
