"""Decides what kind of reply comes next, where a small model would decide badly.

Left alone, it answers after an error with an invented result, repeats its code, and tries again
what the user denied. So the reply is started for it, or held to a grammar.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from xagent_jupyter.models.local.evidence import invented, misspelt
from xagent_jupyter.models.local.fence import OPEN
from xagent_jupyter.models.local.prompt import PYTHON, denied, silent
from xagent_jupyter.protocol.chat import Message, Request, ToolResult, UserMessage

MAX_FAILURES = 3
MAX_RUNS = 6
# Any text without two backticks in a row, and so without a fence.
PROSE = 'root ::= ("`"? [^`])+ "`"?'
PARAGRAPH = r'root ::= ("`"? [^`\n])+ "`"?'
NO_FIGURES = r'root ::= ("`"? [^`\n0-9])+ "`"?'


@dataclass(frozen=True)
class Move:
    note: str = ""  # Said to the model for this reply only.
    opening: str = ""  # The reply's first words.
    options: dict[str, Any] = field(default_factory=dict)  # For llama.cpp's sampler.
    tool: str | None = None  # The whole reply is the arguments of this tool.


def choose(request: Request) -> Move:
    tools = {tool.name: tool for tool in request.tools}
    if wanted := tools.get(request.wants or ""):
        note = (
            f"Reply with JSON only, for `{wanted.name}`: {wanted.description}\n"
            f"{json.dumps(wanted.schema)}"
        )
        return Move(note, options={"json_schema": _closed(wanted.schema)}, tool=wanted.name)
    if PYTHON not in tools:
        return _words("No code can be run now. Answer in words, or say that you cannot.", PROSE)

    question, results = _turn(request.messages)
    if not results:
        return Move()
    last, earlier = results[-1], results[:-1]
    if denied(last):
        return _words("The code was not run. Say so in one sentence, and ask what I want instead.")
    if last.failed:
        if sum(result.failed for result in results) >= MAX_FAILURES:
            return _words("Stop. Say that the code failed, and why. Give no result.")
        names = misspelt(last.call, request.messages)
        hints = "".join(f" Use {right!r}, not {wrong!r}." for wrong, right in names.items())
        # Some randomness, or it tends to write the very same code.
        return Move(f"Fix the code.{hints}", OPEN, {"temperature": 0.5})
    if len(results) >= MAX_RUNS or any(last.call.arguments == r.call.arguments for r in earlier):
        return _words("Answer now, from the output only.")
    if "?" in question and silent(last) and not any(silent(result) for result in earlier):
        return Move("No values were printed. Print what the answer needs.", f"{OPEN}print(")
    return Move()


def correct(request: Request, move: Move, answer: str) -> Move | None:
    """A second try, if an answer about results states a figure that they do not hold."""
    # With no results at all, the figures are general knowledge.
    ran = any(isinstance(message, ToolResult) for message in request.messages)
    if not ran or not invented(answer, request.messages):
        return None
    if move.options or len(_turn(request.messages)[1]) > 1:
        return _words(f"{move.note} Answer without numbers.".strip(), NO_FIGURES)
    return Move("Compute and print the numbers that the answer needs.", OPEN)


def _closed(schema: Any) -> Any:
    """The schema with no room for other keys, which a small model would go on adding."""
    if isinstance(schema, list):
        return [_closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    closing = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return closing | {key: _closed(value) for key, value in schema.items()}


def _words(note: str, grammar: str = PARAGRAPH) -> Move:
    return Move(note, options={"grammar": grammar})


def _turn(messages: list[Message]) -> tuple[str, list[ToolResult]]:
    """What the user said last, and what Python has given since."""
    question = ""
    results: list[ToolResult] = []
    for message in messages:
        if isinstance(message, UserMessage) and message.typed:
            question, results = message.text, []
        elif isinstance(message, ToolResult) and message.call.tool == PYTHON:
            results.append(message)
    return question, results
