"""Reads the head of a `SKILL.md`, also where it is not valid YAML, which is common."""

import re
from contextlib import suppress

import yaml

_HEAD = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_FIELD = re.compile(r"^([\w-]+):[ \t]*(?:[|>][+-]?$)?(.*(?:\n[ \t]+.*)*)", re.M)
_LONGEST = 8000  # A longer head is not given to the YAML parser, which is slow.


def split(text: str) -> tuple[dict[str, str], str]:
    """The fields that hold text, each on one line, and the body."""
    if match := _HEAD.match(text):
        head, body = match[1], text[match.end() :]
    elif text.startswith("---"):  # The head was never closed.
        head, _, body = text.partition("\n\n")
    else:
        return {}, text
    return {key.lower(): " ".join(value.split()) for key, value in _fields(head).items()}, body


def _fields(head: str) -> dict[str, str]:
    with suppress(yaml.YAMLError, RecursionError, ValueError):
        # This loader makes only strings, lists and dicts.
        loaded = yaml.load(head, yaml.BaseLoader) if len(head) <= _LONGEST else None
        if isinstance(loaded, dict):
            return {key: value for key, value in loaded.items() if isinstance(value, str)}
    return {key: value.strip().strip("\"'") for key, value in _FIELD.findall(head)}
