"""Finds the secrets in an environment, and masks them in text."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from os.path import commonprefix
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")
MASK = "[masked secret]"
PREFIX = 16  # A secret that was cut short, as pandas cuts a cell, is known by this much of it.

_NAME = re.compile(
    r"(API_?KEY|ACCESS_KEY|PRIVATE_KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE)(_|\d*$)|_(PASS|PWD)$",
    re.I,
)
# These name secrets too, but as often a column or a setting, so the value has to look like one.
_VAGUE_NAME = re.compile(r"(^|_)(KEY|PAT|AUTH|CREDENTIALS?)(_|\d*$)", re.I)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])[\w+=.-][\w+/=.-]{15,}", re.I)
_POINTS_TO_ONE = re.compile(r"_(FILE|PATH|DIR|URL|URI|NAME)$", re.I)
_IN_URL = re.compile(r"://[^\s:/@]*:([^\s@]+)@")
# Masking a value such as "postgres" or "true" would wreck ordinary text, and hide nothing.
_ORDINARY = re.compile(r".{0,7}|[a-z]{8,11}|[0-9.]{8,15}", re.S)
# Fields that hold our own bookkeeping, which would break if it were masked.
_NOT_CONTENT = {"origin", "options", "folder", "workspace", "type", "kind", "uri"}


def is_secret_name(name: str) -> bool:
    return bool(_NAME.search(name)) and not _POINTS_TO_ONE.search(name)


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    found = []
    for name, value in environment.items():
        if is_secret_name(name) or (_VAGUE_NAME.search(name) and _RANDOM.fullmatch(value)):
            found.append(value.strip())
        elif "@" in value:
            found += _IN_URL.findall(value)
    return found


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets: list[str] = []  # Longest first, since one may hold another.
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        known = set(self.secrets)
        for secret in secrets:
            if not _ORDINARY.fullmatch(secret):
                lines = (line for line in secret.splitlines() if len(line) >= 2 * PREFIX)
                known |= {secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], *lines}
        self.secrets = sorted(known, key=len, reverse=True)
        starts = {secret[:PREFIX].encode(errors="replace").decode() for secret in known}
        self._traces = [msgspec.json.encode(start)[1:-1] for start in starts]
        ends: dict[str, list[str]] = {}  # By the start that they follow.
        for secret in self.secrets:
            if len(secret) > PREFIX:
                ends.setdefault(secret[:PREFIX], []).append(secret[PREFIX:])
        self._ends = ends  # Whole, since a thread may be masking.

    def mask(self, text: str) -> str:
        return self._mask_starts(self._mask_whole(text))

    def mask_all(self, value: Any) -> Any:
        """Of JSON. Lone surrogates go too, since it cannot carry them."""
        if isinstance(value, dict):
            return {self._mask_leaf(name): self.mask_all(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask_all(item) for item in value]
        return self._mask_leaf(value)

    def mask_event(self, value: T) -> T:
        """A copy of an event, or of a part of one. Our own bookkeeping is spared."""
        with suppress(UnicodeError):  # Few hold a secret, and its JSON shows that at a glance.
            data = msgspec.json.encode(value)
            if not any(trace in data for trace in self._traces):
                return msgspec.json.decode(data, type=type(value))
        return msgspec.convert(self._mask_content(msgspec.to_builtins(value)), type(value))

    def _mask_content(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._mask_field(name, item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._mask_content(item) for item in value]
        return self._mask_leaf(value)

    def _mask_field(self, name: str, value: Any) -> Any:
        if name == "opaque":  # It can repeat the reasoning. A provider takes it whole, or not.
            text = json.dumps(value)
            return value if self.mask(text) == text else {}
        return value if name in _NOT_CONTENT else self._mask_content(value)

    def _mask_leaf(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return self.mask(value if value.isascii() else value.encode(errors="replace").decode())

    def _mask_whole(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return text

    def _mask_starts(self, text: str) -> str:
        for start, ends in self._ends.items():
            if start in text:
                first, *rest = text.split(start)
                text = MASK.join([first, *(_without_start(after, ends) for after in rest)])
        return text

    def release(self, text: str) -> tuple[str, str]:
        """The start of a text, masked, and the end of it that could still become a secret."""
        text = self._mask_whole(text)
        safe = len(text)
        for secret in self.secrets:
            start = text.find(secret[0], max(len(text) - len(secret) + 1, 0))
            while start >= 0 and not secret.startswith(text[start:]):
                start = text.find(secret[0], start + 1)
            if start >= 0:
                safe = min(safe, start)
        return self._mask_starts(text[:safe]), text[safe:]


def _without_start(text: str, others: list[str]) -> str:
    return text[max(len(commonprefix([text, other])) for other in others) :]  # noqa: RUF071 (not paths)


class MaskedStream:
    """Masks text that comes in pieces, by holding back what could become a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._held = ""

    def feed(self, piece: str) -> str:
        safe, self._held = self._masker.release(self._held + piece)
        return safe

    def flush(self) -> str:
        held, self._held = self._held, ""
        return self._masker.mask(held)
