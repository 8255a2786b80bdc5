"""Runs that are made up from ordinary operations, with an oracle for their replay and Undo."""

import random
import shutil

import nbformat
from nbformat.v4 import new_code_cell

from .scripted import call, python, say

SETUP = """
%reset -f
%load_ext xagent_jupyter
import copy, json, os, shutil
import numpy as np, pandas as pd
df = pd.DataFrame({'k': list('abc') * 40, 'x': np.arange(120.0), 'n': range(120)})
other = pd.DataFrame({'k': list('abc'), 'w': [1, 2, 3]})
arr = np.arange(3000.0).reshape(1000, 3); rows = [{'v': n} for n in range(50)]; rate = 0.5
def scaled(values): return values * rate
__import__('xagent_jupyter.kernel.magic.starting', fromlist='_')._cell_ids.clear()  # As if new.
"""
STATE = """{
    name: value.to_json() if hasattr(value, 'to_json') else np.asarray(value).tolist()
    if isinstance(value, np.ndarray) else str(value)
    for name, value in globals().items()
    if not (name[0] == '_' or callable(value) or name in get_ipython().user_ns_hidden)
    if type(value) is not type(os)
}"""
FILES = {"a.csv": "k,v\n" + "a,1\nb,2\n" * 60, "notes.txt": "one\ntwo\n", "raw/b.json": "[1, 2]"}
# Each operation has what it reads, and what it sets anew.
OPERATIONS = [
    ("df", "", "df.groupby('k').size()"),
    ("df", "", "df"),
    ("df", "t", "t = df.x.mean()"),
    ("df", "", "print(f'Mean runtime: {df.x.mean():.1f}')"),
    ("df", "", "df['y'] = df.x * 2"),
    ("df", "df", "df = df[df.n % 7 > 0]"),
    ("df", "", "df.sort_values('n', ascending=False, inplace=True)"),
    ("df other", "both", "both = df.merge(other, on='k'); len(both)"),
    ("df rate", "", "print(len(df.query('x > @rate')))"),
    ("", "other", "other = pd.DataFrame({'k': ['a'], 'w': [9]})"),
    ("other", "", "other.loc[0, 'w'] += 1"),
    ("arr", "", "arr"),
    ("arr", "col", "col = arr[:, 0]; col += 1"),
    ("arr rate", "", "scaled(arr).shape"),
    ("", "arr", "arr = np.ones((1000, 3))"),
    ("rows", "", "for r in rows: r['v'] += 1"),
    ("rows", "", "rows.append({'v': 0}); len(rows)"),
    ("", "rate", "rate = 0.25"),
    ("a.csv", "got", "got = pd.read_csv('a.csv'); got.shape"),
    ("a.csv", "a.csv", "pd.read_csv('a.csv').eval('v = v * 2').to_csv('a.csv', index=False)"),
    ("raw/b.json", "", "len(json.load(open(os.path.join('raw', 'b.json'))))"),
    ("df", "out.csv", "df.to_csv('out.csv')"),
    ("df", "out.parquet", "df.to_parquet('out.parquet'); len(pd.read_parquet('out.parquet'))"),
    ("arr", "", "os.makedirs('made', exist_ok=True); np.save('made/arr.npy', arr)"),
    ("notes.txt", "", "shutil.copy('notes.txt', 'copy.txt');"),
    ("notes.txt", "notes.txt", "with open('notes.txt', 'a') as f: f.write('more')\ndel f"),
    (
        "raw/b.json",
        "raw/b.json",
        "shutil.rmtree('raw'); os.mkdir('raw'); open('raw/b.json', 'w').write('[]')",
    ),
    ("notes.txt", "", call("read_file", path="notes.txt")),
    ("", "report.md", call("write_file", path="report.md", content="# Hi")),
    ("df", "", call("inspect_variable", name="df")),
]
CHANGES = {
    "df": ["df.loc[60, 'x'] += 1e-9", "df.loc[61, 'k'] = 'a'", "df = df.iloc[::-1]"],
    "other": ["other.loc[2, 'w'] = 4"],
    "arr": ["arr[500, 1] = np.nan", "arr = arr.reshape(3, 1000).T.copy()"],
    "rows": ["rows[30]['v'] = -1"],
    "rate": ["rate = 0.6"],
    "a.csv": ["t = open('a.csv').read(); open('a.csv', 'w').write(t[:200] + 'c' + t[201:])"],
    "notes.txt": ["open('notes.txt', 'w').write('one\\ntoo\\n')"],
    "raw/b.json": ["open('raw/b.json', 'w').write('[1, 3]')"],
}


def check(seed, model, notebook):
    """Record a run, change one input or none, and replay it. Returns whether it should differ."""
    chance, folder, kernel = random.Random(seed), notebook.path.parent, notebook.kernel
    operations = chance.choices(OPERATIONS, k=chance.randint(1, 6))
    changed = chance.choice([*CHANGES, None, None, None])
    inputs, own = set(), set()
    for reads, sets, _ in operations:
        inputs |= set(reads.split()) - own
        own |= set(sets.split())
    about = seed, changed, [code for *_, code in operations]

    def state():
        found = (p for p in folder.rglob("*") if ".ipynb" not in str(p))
        files = {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in found}
        return files, kernel.value(STATE)

    def run(*replies):
        model.reset()
        model.script(*replies)
        cell, task = notebook.run()
        assert cell.status == "ok", (about, cell.error)
        return cell.record["runs"][0], task

    def undo(task):
        done = task.server.json("POST", f"{task.path}/undo", json={})
        assert (done["skipped"], done["cannot"], state()) == ([], [], before), about

    for path in (path for path in folder.iterdir() if path != notebook.path):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (folder / "raw").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    book = notebook.read()
    book.cells[1:] = [new_code_cell(f"%xagent --approve bypass Case {seed}.", id="cell1")]
    nbformat.write(book, notebook.path)
    replies = [python(code) if isinstance(code, str) else code for *_, code in operations]

    kernel.run(SETUP)
    before = state()
    undo(run(*replies, say("Recorded."))[1])
    _, task = run(*replies, say("Recorded."))
    assert set(task.statuses()) == {"done"}, about
    left = state()

    kernel.run(SETUP)
    if changed:
        kernel.run(chance.choice(CHANGES[changed]))
    replay, task = run(say("Anew."))
    assert (replay["replayed"], replay["caveats"]) == (changed not in inputs, []), about
    if not changed:
        assert state() == left, about
        undo(task)
    return changed in inputs
