"""The JSON schema of a tool's arguments."""

from typing import Any

import msgspec


def schema_of(struct: type[msgspec.Struct]) -> dict[str, Any]:
    """A JSON schema without references, which some servers do not follow, and without titles,
    which would cost a small model tokens."""
    (schema,), named = msgspec.json.schema_components([struct], ref_template="{name}")

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            node = {
                k: v for k, v in named[node["$ref"]].items() if k not in ("title", "description")
            }
        return {key: inline(value) for key, value in node.items()}

    flat: dict[str, Any] = inline(schema)
    return flat
