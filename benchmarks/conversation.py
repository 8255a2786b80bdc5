"""How much of a ten-cell analysis a provider can cache, and how many bytes plots take."""

import json
import shutil
import time
from contextlib import closing
from os.path import commonprefix
from pathlib import Path
from statistics import median

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from support.notebook import Notebook
from support.scripted import python, say

from .sides import NO_COMPACTION, scripted

PENGUINS = Path(__file__).parents[1] / "notebooks/penguins.csv"
# Each cell has its request, and the code of its calls. Nearly every call changes a variable.
ANALYSIS = [
    ("What is missing?", ["gaps = df.isna().sum()\ngaps"]),
    ("Drop rows with no mass.", ["df = df.dropna(subset='body_mass_g')", "df.describe()"]),
    ("Add the mass in kg.", ["df['kg'] = df.body_mass_g / 1000\ndf.head()"]),
    ("Compare species.", ["kinds = df.groupby('species').kg.describe()\nkinds", "df.kg.skew()"]),
    ("And the sexes?", ["sexes = df.pivot_table('kg', 'species', 'sex')\nsexes"]),
    ("What goes with mass?", ["links = df.corr(numeric_only=True)\nlinks", "links.kg.nlargest(3)"]),
    ("Any outliers?", ["df['z'] = (df.kg - df.kg.mean()) / df.kg.std()", "df[df.z > 2]"]),
    ("By island and year?", ["years = df.groupby(['island', 'year']).kg.mean()\nyears"]),
    ("Fit a line.", ["import numpy as np\nfit = np.polyfit(df.flipper_length_mm, df.kg, 1)\nfit"]),
    (
        "Check its errors.",
        ["df['e'] = df.kg - np.polyval(fit, df.flipper_length_mm)", "df.e.std()"],
    ),
]
ANSWER = "The finding comes first, and then what it rests on, with a caveat about the data. " * 5


def analysis(window):
    with scripted(f"--XAgent.context_tokens={window}") as (model, server):
        sources = [f"%%xagent --approve auto\n{request}" for request, _ in ANALYSIS]
        notebook = Notebook.create(server, "analysis", *sources)
        shutil.copy(PENGUINS, notebook.csv)
        with closing(notebook.restart()):
            for number, (_, steps) in enumerate(ANALYSIS, 1):
                model.script(*map(python, steps), say(ANSWER))
                notebook.run(number)
    # In the order in which providers read them, and open at the end.
    sent = [json.dumps([request["tools"], request.messages])[:-2] for request in model.requests]
    shared = [
        max((len(commonprefix([old, new])) for old in sent[:at]), default=0)  # noqa: RUF071 (no paths)
        for at, new in enumerate(sent)
    ]
    whole = sum(map(len, sent))
    print(f"  A context of {window:,}: {len(sent)} requests, {whole:,} bytes, ", end="")
    print(f"{sum(shared) / whole:.1%} repeated, {whole - sum(shared):,} new")


def plots(count):
    arguments = "--XAgent.max_rounds=100", f"--XAgent.context_tokens={NO_COMPACTION}"
    with scripted(*arguments) as (model, server), closing(server.kernel()) as kernel:
        kernel.run("%load_ext xagent_jupyter\nimport matplotlib.pyplot as plt")
        model.script(*[python(f"plt.plot([0, {n}, 1]);") for n in range(count)], say("Done."))
        kernel.run("%xagent --approve auto Draw.")
    print(f"  {count} plots: {sum(len(json.dumps(r)) for r in model.requests) / 1e6:.1f} MB sent")


def first_request(count):
    with scripted("--XAgent.context_tokens=200000") as (model, server):
        notebook = Notebook.create(server, "long")
        book = notebook.read()
        for n in range(count // 2):
            shown = new_output("stream", text=f"row {n}: 0.123456, some text\n" * 40)
            code = new_code_cell(
                f"x{n} = df.groupby('region').sales.sum() * {n}\n" * 5, outputs=[shown]
            )
            book.cells += [new_markdown_cell(f"## Part {n}\n{ANSWER}"), code]
        book.cells.append(new_code_cell("%xagent Hi.", id="last"))
        nbformat.write(book, notebook.path)
        waits = []
        with closing(notebook.restart()):
            for _ in range(6):
                model.script(say("Hi."))
                began = time.perf_counter()
                notebook.kernel.run("%xagent Hi.", cell_id="last")
                waits.append(model.asked[-1] - began)
    print(f"  From the cell to the request, under {count} cells: {1000 * median(waits[1:]):.0f} ms")


def main():
    for window in 32_000, 200_000:
        analysis(window)
    for count in 10, 99:
        plots(count)
    for count in 0, 50, 500:
        first_request(count)
