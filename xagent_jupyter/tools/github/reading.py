"""GitHub's answers as a model should read them. Most of their JSON is links and repetition."""

from __future__ import annotations

import json
from base64 import b64decode
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..files.decoding import text_of

if TYPE_CHECKING:
    import httpx2

PREVIEW = 200  # A list shows this many characters of each issue's body.

_NOISE = {
    *("node_id", "gravatar_id", "avatar_url", "_links", "reactions", "performed_via_github_app"),
    *("git_url", "ssh_url", "svn_url", "diff_url", "patch_url", "verification", "score"),
    "documentation_url",
    *("download_url", "temp_clone_token"),  # These give access to a private repository.
}


def readable(response: httpx2.Response, base: str, mask: Callable[[str], str]) -> str:
    try:
        data = response.json()
    except ValueError:
        return _text(response.content)
    if response.url.path.endswith("/graphql") and response.request.method == "POST":
        return _json(data)  # Each field was asked for by name.
    if isinstance(data, dict) and data.get("encoding") in ("base64", "none") and "content" in data:
        content = data.pop("content")
        if data.pop("encoding") == "none":
            text = f"[Too large to be read here. Read git/blobs/{data.get('sha')} of its repo.]"
        else:
            text = _text(b64decode(content))
        return f"{_line(data, base)}\n{text}"
    if isinstance(data, dict) and "total_count" in data:  # A search wraps its list like this.
        lists = [data.pop(key) for key in list(data) if isinstance(data[key], list)]
        return "\n".join([_line(data, base), *(_lines(items, base, mask) for items in lists)])
    return _lines(data, base, mask) if isinstance(data, list) else _line(data, base)


def status(response: httpx2.Response) -> str:
    return f"{response.status_code} {response.reason_phrase}"


def complaint(response: httpx2.Response) -> str:
    try:
        data = response.json()
        said = " ".join([data["message"], *map(json.dumps, data.get("errors", []))])
    except (ValueError, KeyError, TypeError):
        said = response.reason_phrase
    hint = {
        401: " The server's GitHub token is wrong or has expired.",
        404: " It also says this of what the token may not see.",
    }.get(response.status_code, "")
    return f"GitHub answered {response.status_code}: {said.rstrip('.')}.{hint}"


def decoded(content: Any) -> str | None:
    try:
        return b64decode(content).decode()
    except (ValueError, TypeError):
        return None


def _text(data: bytes) -> str:
    text = text_of(data)
    return f"[{len(data):,} bytes of binary data]" if text is None else text


def _lines(items: list[Any], base: str, mask: Callable[[str], str]) -> str:
    for item in items:
        if isinstance(item, dict) and "title" in item and len(item.get("body") or "") > PREVIEW:
            item["body"] = mask(item["body"])[:PREVIEW] + "[…]"  # The cut could halve a secret.
    return "\n".join(_line(item, base) for item in items) or "[]"


def _line(data: Any, base: str) -> str:
    return _json(_trimmed(data, base))


def _json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _trimmed(data: Any, base: str, nested: bool = False) -> Any:
    if isinstance(data, list):
        return [_trimmed(item, base, nested) for item in data]
    if not isinstance(data, dict):
        return data
    # Inside something else, a name is enough for a user, a repository or a label.
    if nested and (name := data.get("login") or data.get("full_name")):
        return name
    if nested and "color" in data and "name" in data:
        return data["name"]
    return {
        key: _trimmed(value, base, nested=True)
        for key, value in data.items()
        if key not in _NOISE
        and value not in (None, [])
        and not (key.endswith("url") and str(value).startswith(base + "/"))
    }
