"""Keeps generated requests to the scripted model, and aims most of them at things that exist."""

import json
from pathlib import Path
from zlib import crc32

import schemathesis

from xagent_jupyter.protocol import limits
from xagent_jupyter.protocol.record.mime import RECORD

from .scripted import NAME

KNOWN = json.loads(Path("known.json").read_text())


@schemathesis.hook
def before_call(context, case, kwargs):
    body = case.body if isinstance(case.body, dict) else {}
    # The answer to the question "model" is a model's name too.
    for field in "model", *["text"] * (body.get("id") == "model"):
        if isinstance(name := body.get(field), str):
            body[field] = NAME.ljust(len(name), "x") if len(name) > limits.NAME_CHARACTERS else NAME
    for field in "max_tokens", "turn":  # The file says, in words, that 5.0 is not an integer.
        if isinstance(number := body.get(field), float) and number.is_integer():
            body[field] = int(number)

    luck = crc32(ascii([case.path_parameters, case.query, case.body]).encode())
    if luck % 5 == 0:
        return
    if case.path_parameters.get("id") and case.path_parameters["id"] not in KNOWN["tasks"]:
        deleting = case.operation.label == "DELETE /api/chat/task/{id}"
        case.path_parameters["id"] = KNOWN["tasks"][2 if deleting else luck % 2]
    if luck % 3:
        if case.path_parameters.get("path"):
            case.path_parameters["path"] = f"uploads/{case.method.upper()}.html"
        if type(case.query.get("reply")) is int and 0 <= case.query["reply"] < 2**53:
            case.query["reply"] = KNOWN["reply"]
        if isinstance(body.get("data"), dict) and RECORD in body["data"]:
            body["data"] = KNOWN["record"]
