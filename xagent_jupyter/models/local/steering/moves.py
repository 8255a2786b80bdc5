"""Decides what kind of reply comes next, where a small model would decide badly.

Left alone, it answers after an error with an invented result, repeats its code, and tries again
what the user denied. So the reply is started for it, or held to a grammar.
"""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from ....protocol.chat import Message, Request, ToolResult, UserMessage
from ....protocol.statements import split_at
from . import template
from .evidence import concerns_data, extremes, invented, misspelt, variables
from .fence import OPEN
from .prompt import PYTHON, code_of, silent

MAX_FAILURES = 3
MAX_RUNS = 6
# These grammars forbid two backticks in a row, and so a code fence.
PROSE = 'root ::= ("`"? [^`])+ "`"?'
PARAGRAPH = r'root ::= ("`"? [^`\n])+ "`"?'
NO_FIGURES = r'root ::= ("`"? [^`\n0-9])+ "`"?'
_ORDER = re.compile(
    r"\b(calculat|comput|count\b|determin|estimat|evaluat|identify|check|predict)", re.I
)
_CHANGE = re.compile(r"\b(add|convert|creat|drop|fill|generat|new|remov|renam|replac)", re.I)
_UNDEFINED = re.compile(r"(?<![a-z_])nan(?![a-z_])")  # A table shows NaN, and a figure nan.


@dataclass(frozen=True)
class Move:
    note: str = ""  # The model is told this for one reply only.
    opening: str = ""  # The reply is made to begin with this text.
    options: dict[str, Any] = field(default_factory=dict)  # These go to llama.cpp's sampler.
    tool: str | None = None  # The whole reply is the arguments of this tool.
    final: bool = False  # The reply may hold words, but no code.
    cue: str = ""  # The model reads this after the opening, but it is no part of the reply.


def choose(request: Request) -> Move:
    tools = {tool.name: tool for tool in request.tools}
    if wanted := tools.get(request.wants or ""):
        note = (
            f"Reply with JSON only, for `{wanted.name}`: {wanted.description}\n"
            f"{json.dumps(wanted.schema)}"
        )
        return Move(note, options={"json_schema": _closed(wanted.schema)}, tool=wanted.name)
    question, results = _turn(request.messages)
    if PYTHON not in tools and results:
        return _words(
            f"Answer now, from the output only. {template.reminder(question)}".strip(), PROSE
        )
    if PYTHON not in tools:
        return _words("No code can be run now. Answer in words, or say that you cannot.", PROSE)

    move = _next(request, question, results) if results else _first(request, question)
    tables = [variable.name for variable in variables(request.messages) if variable.is_table]
    if "grammar" in move.options or not (tables and _asks(question)):
        return move
    name, changes = tables[0], _CHANGE.search(question)
    if changes and re.search(rf"\b{name}\b", question):
        return move
    return replace(move, options=move.options | {"grammar": _sparing(name, columns=not changes)})


def _first(request: Request, question: str) -> Move:
    orders = _ORDER.search(question) and concerns_data(question, request.messages)
    return Move(opening=OPEN if orders else "")


def _next(request: Request, question: str, results: list[ToolResult]) -> Move:
    last, earlier = results[-1], results[:-1]
    if last.denied:
        return _words("The code was not run. Say so in one sentence, and ask what I want instead.")
    if last.failed:
        return _after_error(request, results)
    form, blanks = template.reminder(question), template.grammar(question)
    if len(results) >= MAX_RUNS or any(last.call.arguments == r.call.arguments for r in earlier):
        return _words(f"Answer now, from the output only. {form}".strip(), blanks or PARAGRAPH)
    if _asks(question) and silent(last) and not any(silent(result) for result in earlier):
        return Move("No values were printed. Print what the answer needs.", f"{OPEN}print(")
    if [result for result in results if _UNDEFINED.search(result.text)] == [last]:
        return Move("A result is nan. Drop the missing values that cause it, and try again.", OPEN)
    # By now the model has forgotten the format that was asked for.
    note = form and f"Give the answer now, and nothing else. {form}"
    note = f"{extremes(question, last.text)} {note}".strip()
    return Move(note, options={"grammar": blanks} if blanks else {})


def _after_error(request: Request, results: list[ToolResult]) -> Move:
    last, failures = results[-1], sum(result.failed for result in results)
    if failures >= MAX_FAILURES:
        return _words("Stop. Say that the code failed, and why. Give no result.")
    names = misspelt(last.call, request.messages)
    note = "Fix the code." + "".join(f" Use {new!r}, not {old!r}." for old, new in names.items())
    ran, failed = split_at(code_of(last.call), last.failed_line)
    if failures == 1 and failed:
        # A model that starts afresh tends to write the same code, and so does its first part twice.
        cue = f"{ran}\n# This fails: {failed.strip()}\n# The rest, done another way:\n"
        return Move(note, OPEN, cue=cue.lstrip("\n"))
    # Without some randomness, the model tends to write the very same code.
    return Move(f"{note} Take a simpler way.", OPEN, {"temperature": 0.7, "seed": failures})


def correct(request: Request, move: Move, answer: str) -> Move | None:
    """A second try, if an answer about the data states a figure that nothing has shown."""
    question, results = _turn(request.messages)
    ran = any(isinstance(message, ToolResult) for message in request.messages)
    # Figures that are not about the data count as general knowledge.
    if not (ran or concerns_data(question, request.messages)):
        return None
    if not invented(answer, request.messages):
        return None
    if move.final or len(results) > 1:
        return _words(f"{move.note} Answer without numbers.".strip(), NO_FIGURES)
    return Move("Compute and print the numbers that the answer needs.", OPEN)


def _asks(question: str) -> bool:
    """Whether a request is for a result, as against a change or a chat."""
    return "?" in question or bool(_ORDER.search(question))


def _sparing(table: str, columns: bool) -> str:
    """A grammar in which no line starts with `table =`, nor with `table[` to spare its `columns`.

    Asked for a figure, the model would first "clean" the user's data in one of these two ways.
    It is no guard: there are many other ways to change a table.
    """
    bracket = r"\x5b" * columns
    line = rf'([^{bracket}= \n] rest | " " [^=\n] rest)?'
    for letter in reversed(table):  # Comments, which are slow, and decorators are barred too.
        line = rf'([^{letter}#@\n] rest | "{letter}" {line})?'
    return "\n".join([r'root ::= line ("\n" line)*', f"line ::= {line}", r"rest ::= [^\n]*"])


def _closed(schema: Any) -> Any:
    """The schema with no room for other keys, which a small model would go on adding."""
    if isinstance(schema, list):
        return [_closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    closing = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return closing | {key: _closed(value) for key, value in schema.items()}


def _words(note: str, grammar: str = PARAGRAPH) -> Move:
    return Move(note, options={"grammar": grammar}, final=True)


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
