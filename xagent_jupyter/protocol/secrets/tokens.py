"""Secrets that say what they are, wherever they stand: issued tokens and private keys."""

import re
from collections.abc import Iterator

from .values import Span

# This maps the prefix that an issuer gives its tokens to the pattern of the rest.
_ISSUED = {
    "sk-": r"[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    "sk_": r"(?:live|test)_\w{16,}",  # Stripe
    "rk_": r"(?:live|test)_\w{16,}",
    "whsec_": r"[\w+/=]{24,}",
    **dict.fromkeys(["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], r"\w{30,}"),
    **dict.fromkeys(["glpat-", "glptt-", "glrt-", "gldt-"], r"[\w-]{20,}(?:\.\w+)*"),  # GitLab
    "glsa_": r"\w{32,}",  # Grafana
    "gsk_": r"[^\W_]{40,}",  # Groq
    "hf_": r"[^\W_]{30,}",  # Hugging Face
    "xox": r"[abeprs]-[\w-]{16,}",  # Slack
    "xapp-": r"\d-[\w-]{16,}",
    "xai-": r"[^\W_]{40,}",
    "pplx-": r"[^\W_]{40,}",  # Perplexity
    "r8_": r"[^\W_]{30,}",  # Replicate
    "pypi-": r"AgE[\w-]{40,}",
    "npm_": r"[^\W_]{36,}",
    "dapi": r"[a-f\d]{32}(?:-\d)?",  # Databricks
    "dop_v1_": r"[a-f\d]{64}",  # DigitalOcean
    "dckr_pat_": r"[\w-]{24,}",  # Docker Hub
    "shpat_": r"[a-fA-F\d]{32}",  # Shopify
    "hvs.": r"[\w-]{24,}",  # Vault
    "ya29.": r"[\w.-]{24,}",  # Google
    "AIza": r"[\w-]{35}",
    "GOCSPX-": r"[\w-]{24,}",
    **dict.fromkeys(["AKIA", "ASIA"], r"[A-Z\d]{16}\b"),  # AWS
    "ABSK": r"[\w+/=]{100,}",
    "ATATT3": r"[\w=-]{40,}",  # Atlassian
    "AGE-SECRET-KEY-1": r"[A-Z\d]{58}",
    "SG.": r"[\w-]{20,24}\.[\w-]{40,}",  # SendGrid
    "eyJ": r"[\w-]{8,400}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",  # A signed JSON Web Token
}
_TOKEN = re.compile("|".join(re.escape(prefix) + rest for prefix, rest in _ISSUED.items()), re.A)
_LAST_WORD = re.compile(r"[\w.+/=%\\-]*")
# A token starts a word. An escape such as \n or %20 ends the word before it.
_WORD_START = re.compile(r"(?<![A-Za-z\d+_-])|(?<=\\[nrt])|(?<=%[\dA-F]{2})")
_WORDS_ONLY = re.compile(r"[a-z]*(?:[_.-][A-Za-z]?[a-z]*\d{0,4})*|[A-Z]{4}[AEIOU][A-Z]*")

_KEY_BEGINS = re.compile(r"-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d+")
# Between two lines of a key there can be headers, quotes, escapes, or a listing's line numbers.
_KEY_LINE = re.compile(
    r"(?:\\+[nr]|(?!-----|[A-Za-z\d+/]{32}).){0,200}+([A-Za-z\d+/]{32,}+=*+)", re.S
)
_LAST_KEY_LINE = re.compile(r"""(?:\\+[nr]|[\s"']){1,40}+([A-Za-z\d+/]++=*+)(?=[\s"'\\]|\Z)""")


def issued(text: str) -> Iterator[Span]:
    for match in _TOKEN.finditer(text):
        # Names such as sk-container-id-1 have the prefix too, and so does sk-xxxx in a manual.
        made_up = _WORDS_ONLY.fullmatch(match[0][:60]) or len(set(match[0][-16:])) < 3
        if _WORD_START.match(text, match.start()) and not made_up:
            yield match.span()


def unfinished_token(text: str) -> int:
    """Where a token could be starting in the text's last word, else the text's length."""
    word = _LAST_WORD.match(text[:-4096:-1])
    assert word
    for start in _WORD_START.finditer(text, len(text) - word.end()):
        begun = text[start.start() :][:20]
        if any(begun.startswith(prefix) or prefix.startswith(begun) for prefix in _ISSUED):
            return start.start()
    return len(text)


def private_keys(text: str) -> Iterator[Span]:
    """Each line of a private key, apart, so that line numbers stay and any one line is known."""
    at = 0
    while begins := _KEY_BEGINS.search(text, at):
        at = begins.end()
        while line := _KEY_LINE.match(text, at):
            yield line.span(1)
            at = line.end()
        if at > begins.end() and (line := _LAST_KEY_LINE.match(text, at)):
            yield line.span(1)


def open_key(text: str) -> str:
    """The first line of a private key that has not ended where the text does."""
    begins = _KEY_BEGINS.match(text, max(text.rfind("-----BEGIN "), 0))
    return begins[0] if begins and text.find("-----END ", begins.end()) < 0 else ""
