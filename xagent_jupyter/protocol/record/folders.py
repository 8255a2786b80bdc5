"""Swaps the folders that a run names in calls and results, which differ on another machine."""

import json
from collections.abc import Mapping

_SHORTEST = 4  # A shorter path, such as "/", would also be found inside every other path.


def swapped(text: str, folders: Mapping[str, str], in_json: bool = False) -> str:
    """Replace each folder, in the order given. In JSON, a Windows path has its escapes."""
    for old, new in folders.items():
        if len(old) >= _SHORTEST:
            text = text.replace(json.dumps(old, ensure_ascii=False)[1:-1] if in_json else old, new)
    return text
