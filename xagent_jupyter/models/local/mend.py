"""Mends the slips in a small model's code that need no second request to put right."""

import ast
import re

from xagent_jupyter.models.local.listing import Listing

IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "sns": "import seaborn as sns",
    "stats": "from scipy import stats",
}
_RELOAD = re.compile(r"\b(re-?)?(load|read)|\b(reset|restore|original)", re.IGNORECASE)
_PLACE = re.compile(r"^  line (\d+), in <module>", re.MULTILINE)


def mend(code: str, question: str, kernel: Listing) -> str:
    # Copied from an earlier cell, a load would miss or throw away what the user has done since.
    for name, load in kernel.loads.items():
        if name in kernel.variables and not _RELOAD.search(question):
            copied = re.sub("['\"]", "['\"]", re.escape(load))
            code = re.sub(copied, f"{name}.copy()", re.sub(rf"(?m)^{name} = {copied}\n", "", code))
    # It learnt from a pandas that passed over the columns of text by itself.
    for name, variable in kernel.variables.items():
        if variable.kind == "pandas DataFrame":
            whole = rf"(?<![\w.])({name}\.(?:corr|cov|mean|median|skew|std|var))\(\)"
            code = re.sub(whole, r"\1(numeric_only=True)", code)
    imports = [
        line
        for name, line in IMPORTS.items()
        if re.search(rf"(?<![\w.'\"]){name}\.\w", code)
        and not re.search(rf"(import|for) .*\b{name}\b(?!\.)|\b{name}\b[\w, ]* =", code)
        and name not in (*kernel.variables, *kernel.modules)
    ]
    return "\n".join([*imports, code])


def resumption(code: str, error: str) -> str:
    """The statements that ran before an error, and a comment that asks for the rest another way.

    A model that starts afresh tends to write the very same code, and so does its first part twice.
    """
    place = _PLACE.search(error)
    try:
        statements = ast.parse(code).body
    except SyntaxError:  # Or IPython's own syntax.
        return ""
    begun = [statement for statement in statements if place and statement.lineno <= int(place[1])]
    if not begun:
        return ""
    lines = code.splitlines(keepends=True)[: begun[-1].lineno]
    failed = lines.pop().strip()
    return f"{''.join(lines)}# This fails: {failed}\n# The rest, done another way:\n"
