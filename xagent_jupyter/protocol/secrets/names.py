"""What the name of a variable, a key or a parameter says about its value."""

import re
from enum import IntEnum
from functools import lru_cache


class Says(IntEnum):
    """The less a name says, the more its value has to look like a secret."""

    NOTHING = 0
    KEY = 1  # It often names a column, so the value must be random, and no hash or UUID.
    SERVICE_KEY = 2  # The value must be random.
    TOKEN = 3  # It often names a piece of text, so the value must look like a password.
    SERVICE_TOKEN = 4  # The value must be more than a plain word.
    PASSWORD = 5  # Any value is a secret.


# Every name that says anything holds one of these, so a text is searched only for them.
STEMS = (
    *("pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "sig", "sess", "_pat"),
    *("bearer", "jwt", "kennwort", "wachtwoord", "senha", "contrase"),
)

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ACCOUNT = (
    "db|database|sql|pg|postgres|mongo|redis|oracle|user|admin|root|login|smtp|mail|ftp|ssh|ldap"
    "|proxy|auth|api|app|key|store|my"
)
_GRANTING = (
    "api|access|secret|private|account|auth|app|application|client|consumer|subscription|license"
    "|encryption|signing|master|admin|service|storage|shared|fernet"
)
_OF_DATA = (
    "cache|primary|foreign|sort|row|partition|group|join|idempotency|public|pub|object|file|hash"
    "|page|next|continuation|pagination|sync|cancel|pad|eos|bos|unk|sep|cls|mask|start|end|stop"
    "|special|oov|first|last|prev|current|has|is|use|show|hide|no|num|max|min"
)
_ABOUT_ONE = (
    "file|filename|path|dir|url|uri|endpoint|name|names|id|ids|arn|ref|type|kind|field|label|prompt"
    "|hint|col|column|header|prefix|suffix|pattern|regex|format|policy|method|mode|env|var|variable"
    "|count|len|length|size|limit|usage|index|hash|hashed|digest|expiry|expires|at|date|time|ttl"
    "|error|message|text|template|class|backend|provider|manager|command|version|algorithm|re"
    "|address|symbol"
)
_RULES = [
    (re.compile(pattern), says)
    for pattern, says in [
        (rf"_(?:{_ABOUT_ONE})$|_(?:{_OF_DATA})_(?:key|token)$", Says.NOTHING),
        (r"^_(?:has|is|use|show|hide|ask|no|hashed|disabled)_", Says.NOTHING),
        (r"(?:pass_?(?:word|wd|phrase|code|wort)|pwd|_pw|_pswd|secret)$", Says.PASSWORD),
        (r"_(?:kennwort|wachtwoord|senha|contrase_?n?a|mot_de_passe|requirepass)$", Says.PASSWORD),
        (rf"(?:{_ACCOUNT})_?pass$|(?:api|secret|private|account)_?key$", Says.PASSWORD),
        (rf"(?:{_GRANTING})_?key(?:_data|_base)?$|[a-z]_?token$", Says.SERVICE_TOKEN),
        (r"_(?:token|pass|auth|authorization|credentials?|creds|bearer|jwt)$", Says.TOKEN),
        (r"(?:^|github|gh|gitlab|azure|devops|databricks)_pat$", Says.SERVICE_TOKEN),
        (r"_(?:password|passwd|pwd|secret|token|api_?key|(?:access|private)_key)_", Says.TOKEN),
        (r"_account_key_", Says.SERVICE_KEY),
        (r"_(?:passwords|secrets|api_?keys)$", Says.TOKEN),
        (r"_(?:cookie|sig|sessionid|jsessionid|phpsessid)$|_amz_signature$", Says.SERVICE_KEY),
        (r"_key$", Says.KEY),
    ]
]


@lru_cache(4096)
def says(name: str) -> Says:
    """Classify a name in any style: DB_PASSWORD, dbPassword2, db.password or --db-password."""
    words = "_" + "_".join(_WORDS.findall(name[-100:])).lower()
    said = next((said for rule, said in _RULES if rule.search(words)), Says.NOTHING)
    if said and name.isupper():  # A constant or an environment variable is seldom data.
        if said == Says.KEY and words != "_key":
            return Says.SERVICE_KEY
        if words.endswith("_pass") and words != "_pass":
            return Says.PASSWORD
        if said == Says.TOKEN and re.search("token|secret|passw|key", words):
            return Says.SERVICE_TOKEN
    return said


def is_secret_name(name: str) -> bool:
    """Whether the name alone is reason enough not to show a value."""
    return says(name) > Says.TOKEN


def asks_for_a_secret(question: str) -> bool:
    return bool(
        re.search(r"(?i)\b(pass(word|phrase)|secret|(api|access)[ _]?(key|token))", question)
    )
