"""Finds the secrets in an environment, and masks them in text."""

import json
import re
from collections.abc import Iterable, Mapping

MASK = "[masked secret]"

_NAME = re.compile(r"(API_?KEY|ACCESS_KEY|PRIVATE_KEY|TOKEN|SECRET|PASSWORD|PASSWD)(_KEY)?$", re.I)
# Masking a value such as "postgres" or "true" would wreck ordinary text, and hide nothing.
_ORDINARY = re.compile(r".{0,7}|[a-z]{8,11}|[0-9.]{8,15}", re.S)


def is_secret_name(name: str) -> bool:
    return _NAME.search(name) is not None


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    return [value.strip() for name, value in environment.items() if is_secret_name(name)]


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets: list[str] = []  # Longest first, since one may hold another.
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        known = {*self.secrets, *(s for s in secrets if not _ORDINARY.fullmatch(s))}
        self.secrets = sorted(known, key=len, reverse=True)

    def mask(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return text

    def mask_json(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(json.dumps(secret, ensure_ascii=False)[1:-1], MASK)
        return text

    def undecided(self, text: str) -> int:
        """How many of the last characters could be the start of a secret."""
        longest = 0
        for secret in self.secrets:
            start = text.find(secret[0], max(len(text) - len(secret) + 1, 0))
            while start >= 0 and not secret.startswith(text[start:]):
                start = text.find(secret[0], start + 1)
            if start >= 0:
                longest = max(longest, len(text) - start)
        return longest


class MaskedStream:
    """Masks text that comes in pieces, by holding back what could become a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._masker.mask(self._held + piece)
        safe = len(text) - self._masker.undecided(text)
        self._held = text[safe:]
        return text[:safe]

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held
