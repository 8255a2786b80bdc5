"""Turns each call of a run into code that has the same effect, or a comment that says it cannot."""

import ast
import re
import textwrap
from collections.abc import Iterator

from ..protocol import statements
from ..protocol.record.script import RecordedCall
from ..protocol.secrets import MASK
from ..tools.declared import as_cell, declared

_FAILED = """\
# This failed in the run, which went on with whatever it had done by then.
try:
{statement}
except Exception as _error:
    print("As in the run, this failed:", repr(_error))
else:
    print("This failed in the run and did not fail now, so the results may differ.")"""


def sources(calls: list[RecordedCall]) -> Iterator[str]:
    """The sources of the code cells for one run's calls."""
    acting = [call for call in calls if acted(call)]
    # The steps of a plan can run their calls in another order than they proposed them in.
    if all(call.started for call in acting):
        acting.sort(key=lambda call: call.started or 0)
    isolated: set[int] = set()
    for call in acting:
        code, left_out = _kept(call)
        if MASK in code:
            why = f"It holds a secret. Replace each {MASK} with its value, and uncomment the code."
            yield "\n".join([_not_kept(call, why), *map(_commented, code.splitlines())])
        elif code and call.isolated and declared(call.tool).keeps_snapshots:
            yield _apart(call, code, is_first=call.isolated not in isolated)
            isolated.add(call.isolated)
        elif code:
            yield code
        if left_out:
            yield _not_kept(call, left_out)


def acted(call: RecordedCall) -> bool:
    """Whether a call can have changed anything."""
    use = declared(call.tool)
    if use.access == "free" or call.status in ("pending_approval", "denied", "not_run"):
        return False
    # A tool that writes files does so whole or not at all, and says which it wrote.
    return call.status == "done" or bool(call.files or (call.started and not use.writes))


def comment(text: str) -> str:
    """A comment, out of which no character of the text can break."""
    # A path stays in one piece, so that it can still be moved.
    lines = textwrap.wrap(
        " ".join(text.split()), 96, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(_commented, lines))


def _commented(line: str) -> str:
    return f"# {line}".rstrip()


def _kept(call: RecordedCall) -> tuple[str, str]:
    """The code to keep of a call, and the reason why any of it is left out."""
    code = as_cell(call.tool, call.arguments, call.shown)
    if call.status == "done":
        return ("", "No code does the same without the agent.") if code is None else (code, "")
    ending = "It failed" if call.status == "error" else "It was interrupted"
    # Only of the code that runs in the kernel does the record say how far it got.
    if code is None or not declared(call.tool).keeps_snapshots:
        return "", f"{ending}, and may have done a part of its work."
    ran, stopped_in = statements.around(code, call.failed_line)
    ran = ran if re.search(r"(?m)^\s*[^#\s]", ran) else ""
    # A module is not counted among the variables, and one statement can import several.
    if not (call.variables or call.files or re.search(r"\bimport .*,", stopped_in)):
        return ran, ""
    if call.status == "error" and stopped_in:
        return f"{ran}\n{_FAILED.format(statement=statements.indented(stopped_in))}", ""
    kept = "The cell above has only the statements that ended." if ran else ""
    return ran, f"{ending} part-way, which no code can repeat. {kept}"


def _not_kept(call: RecordedCall, why: str) -> str:
    changed = ", ".join([*call.variables, *call.files])
    effects = f" The call changed: {changed}." if changed else ""
    return comment(f"Not kept as code: {call.title} ({call.tool}). {why}{effects}")


def _apart(call: RecordedCall, code: str, is_first: bool) -> str:
    """Code that runs in a namespace of its own, as it did in the kernel of an isolated step."""
    names = f"_step_{call.isolated}"
    lines = [f"# Step {call.isolated} had a kernel of its own, so its variables are kept apart."]
    lines += [f"{names} = {{'__name__': '__main__'}}"] if is_first else []
    try:
        compile(code, "<step>", "exec", dont_inherit=True)
        last = ast.parse(code).body[-1:]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        why = "It had a kernel of its own, and uses syntax that cannot be kept apart from yours."
        return "\n".join([*lines[1:], _not_kept(call, why), *map(_commented, code.splitlines())])
    # As in a cell, the value of a last expression is shown.
    shown = last and isinstance(last[0], ast.Expr) and not last[0].col_offset
    rows = code.split("\n")
    end = last[0].lineno - 1 if shown and not code.rstrip().endswith(";") else len(rows)
    for function, part in ("exec", rows[:end]), ("eval", rows[end:]):
        if text := "\n".join(part).strip("\n"):
            lines.append(f"{function}({_literal(text)}, {names})")
    return "\n".join(lines)


def _literal(code: str) -> str:
    """A string literal, with the code's own lines where that is possible."""
    quotes = next((quotes for quotes in ('"""', "'''") if quotes not in code), None)
    return f"r{quotes}\n{code}\n{quotes}" if quotes and "\r" not in code else repr(code)
