"""The format in which the user has asked to be answered, such as `total=<sum>; unit=<unit>`."""

import json
import re

CHARACTERS = 300
_ASKED = re.compile(r"[^.\n]*\b(format|in the form)( is| as follows| like this)?:", re.I)
# This matches a label and its blank. An answer keeps square brackets, but not <> or {}.
_FIELD = re.compile(r"([^\s<{[`\",;]+(?:\[|(?=[<{])))[<{]?[^\]>}\n]*[\]>}]")
_BRACKETED = r'''([^\]\n'"] [^\]\n]*)? "]"'''  # The value may not open with a quote.
_UNLABELLED = re.compile(r"(?<!\S)[<{]\w[\w ]*[>}]")


def reminder(question: str) -> str:
    """The words that ask for a format, if there are any."""
    asked = _ASKED.search(question)
    return question[asked.start() :][:CHARACTERS].strip() if asked else ""


def grammar(question: str) -> str:
    """A grammar for answers that fill in the format. It is empty unless each blank has a label."""
    asked = _ASKED.search(question)
    form = question[asked.end() :].replace("\\n", "\n") if asked else ""
    fields = [
        json.dumps(label, ensure_ascii=False)
        + (f" {_BRACKETED}" if label.endswith("[") else r" [^;\n]+")
        for label in dict.fromkeys(_FIELD.findall(form))
    ]
    whole = fields and not _UNLABELLED.search(form)
    return "root ::= " + r" [,;]? [ \n] ".join(fields) if whole else ""
