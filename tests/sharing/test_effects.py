"""What the model and the user are told of a call's effects, and what Undo makes of them."""

from pathlib import Path
from uuid import uuid4

import pytest
from support.scripted import call, python, say

TABLE = "import pandas as pd\ndf = pd.DataFrame({'x': [1.0, 2, 3], 's': ['1', '2k', '3k']})"


@pytest.fixture
def run(model, server):
    """Runs the user's code and then the agent's, in a folder of their own."""
    (folder := server.root / uuid4().hex).mkdir()
    kernel = server.kernel(f"{folder.name}/a.ipynb")

    def run(users, agents):
        kernel.run(f"%load_ext xagent_jupyter\nimport os, shutil\n{TABLE}\n{users}")
        run.before = files()
        model.script(python(agents), say("Done."))
        cell, run.task = kernel.agent("%%xagent --approve auto\nGo.")
        assert cell.wait().status == "ok", cell.error
        assert run.task.statuses() == ["done"], model.requests[-1].results
        assert model.requests[-1].effects == [run.task.calls()[0]["changed"]]
        return model.requests[-1].effects[0]

    def files():
        found = (path for path in folder.rglob("*") if not path.name.startswith("."))
        return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in found}

    def undo():
        done = server.json("POST", f"{run.task.path}/undo", json={})
        assert done["skipped"] == []
        return {obstacle["name"] for obstacle in done["cannot"]}

    run.files, run.undo, run.kernel = files, undo, kernel
    yield run
    kernel.close()


def test_effects_are_told_in_one_line(run):
    for code, line in [
        ("df = df[df.x < 0]", "`df`: 3 → 0 rows"),
        ("df.loc[:1, 'x'] = 0", "`df`: 2 values in `x`"),
        ("df['s'] = pd.to_numeric(df.s, errors='coerce')", "`df`: 3 values in `s` (2 now missing)"),
        ("df.rename(columns={'x': 'y'}, inplace=True)", "`df`: gains `y`, loses `x`"),
        ("df = df.sort_values('x', ascending=False)", "`df`: other row labels or order"),
        ("df = df.dropna()", "`df`: set, as it was"),
        ("n += 1; xs.append(1); m = 0", "`n`: 1 → 2; `xs`: 0 → 1 items; made `m`"),
        ("del df; open('a.txt', 'w').close()", "`df`: removed; made `a.txt`"),
        ("df = df.astype({'x': 'float32'})", "`df`: changed"),
        ("df.columns = ['a', 'a']", "`df`: gains `a`, loses `x`, `s`"),
        ("df.dropna()", ""),
    ]:
        assert run("n = 1; xs = []", code) == line
    assert run.task.get()["runs"][0]["summary"]["unchanged"]


@pytest.mark.parametrize(
    ("users", "agents"),
    [
        ("PATH = 'a.csv'; df.to_csv(PATH)", "df.head(0).to_csv(PATH)"),
        ("os.makedirs('raw/empty'); df.to_csv('raw/a.csv')", "shutil.rmtree('raw')"),
        ("os.mkdir('raw'); df.to_csv('raw/a.csv')", "shutil.move('raw', 'done')"),
        ("df.to_csv('a.csv'); df.to_json('b.csv')", "os.replace('a.csv', 'b.csv')"),
        ("df.to_parquet('a.parquet')", "df.head(0).to_parquet('a' + '.parquet')"),
        ("os.makedirs('a/b'); df.to_csv('a/b/c.csv')", "shutil.rmtree('a'); df.to_csv('a')"),
        ("df.to_csv('a')", "os.remove('a'); os.mkdir('a'); df.to_csv('a/b.csv')"),
        ("import polars as pl; df.to_csv('a')", "%%time\npl.DataFrame({'a': [1]}).write_csv('a')"),
        ("import pyarrow as pa; df.to_csv('a')", "pa.OSFile('a', 'wb').close()"),
        ("from pathlib import Path", "Path('a.md').write_text('https://example.org')"),
        ("", "df.to_parquet('parts', partition_cols=['s'])"),
        ("import polars as pl; df.to_csv('a.csv')", "pl.DataFrame({'a': [1]}).write_csv('a.csv')"),
        ("df.to_csv('a.csv'); os.symlink('a.csv', 'link')", "open('link', 'w').close()"),
        (
            "df.to_csv('0.csv'); from concurrent.futures import ThreadPoolExecutor as Pool",
            "list(Pool().map(lambda n: df.head(0).to_csv(f'{n}.csv'), range(4)))",
        ),
    ],
)
def test_undo_restores_the_files_that_python_changed(run, users, agents):
    run(users, agents)
    assert run.files() != run.before
    assert (run.undo(), run.files()) == (set(), run.before)


@pytest.mark.parametrize(
    ("users", "agents", "listed"),
    [
        ("df.to_csv('a')", "!echo 1 > a\nopen('a', 'a').close()", {"a", "Run Python"}),
        ("os.mkdir('sub')", "os.chdir('sub')", {"Run Python"}),
        ("open('s.py', 'w').write('df.pop(\"x\")')", "%run -i s.py", {"Run Python"}),
        ("df.to_csv('a.csv')", "!rm a.csv", {"a.csv", "Run Python"}),
        ("rows = [{'v': 1} for _ in range(30_000)]", "for r in rows: r['v'] = 0", {"rows"}),
        (
            "%env XAGENT_UNDO_MIB=4\nimport numpy as np; big = np.ones((200_000, 4))",
            "col = big[:, 0]; col[:] = 0",
            {"big"},
        ),
        ("df['l'] = [[1], [2], [3]]", "df.l[0].append(2); df['x'] = 0", {"df"}),
        (
            "import sqlite3; con = sqlite3.connect(':memory:'); df.to_sql('t', con)",
            "con.execute('delete from t')",
            {"con", "Run Python"},
        ),
        (
            "import sqlite3; con = sqlite3.connect('a.db')",
            "df.to_sql('t', con)",
            {"con", "a.db", "Run Python"},
        ),
        (
            "def save(): df.head(0).to_parquet('a.parquet')\ndf.to_parquet('a.parquet')",
            "save()",
            {"a.parquet"},
        ),
    ],
)
def test_what_undo_cannot_restore_is_listed(run, users, agents, listed):
    run(users, f"made = 1\n{agents}")
    assert run.undo() == listed
    assert run.task.get()["runs"][0]["partly_undone"]


def test_everyday_code_leaves_nothing_unchecked(run):
    users = (
        "from sklearn import cluster, ensemble; import tempfile; X = df[['x']]\n"
        "forest = ensemble.RandomForestClassifier(3).fit(X, [0, 1, 1]); groups = df.groupby('s')"
    )
    agents = (
        "forest.predict(X), groups.x.sum(), cluster.KMeans(2).fit(X)\n"
        "with tempfile.TemporaryDirectory() as folder: os.listdir(folder)"
    )
    assert run(users, agents) == "made `folder`"
    assert {found["name"] for found in run.task.calls()[0]["inputs"]} == {"X", "forest", "groups"}
    assert (run.task.get()["runs"][0]["caveats"], run.undo()) == ([], set())


def test_a_change_to_one_of_two_columns_with_one_name_is_not_miscounted(run):
    for code in "df.iloc[0, 0] = 9", "df.iloc[0, 0] = 9; df.iloc[:, 1] = 'z'":
        assert run("df.columns = ['a', 'a']", code) == "`df`: values in `a`"


@pytest.mark.parametrize(
    ("users", "agents"),
    [
        ("import polars as pl", "list(map(pl.read_csv, ['a.csv']))"),
        ("from polars import read_csv\ndef load(): return read_csv('a.csv')", "load()"),
    ],
)
def test_a_native_reader_that_is_called_out_of_sight_is_not_checked(run, users, agents):
    run(f"df.to_csv('a.csv')\n{users}", agents)
    assert "native code" in run.task.get()["runs"][0]["caveats"][0]


def test_the_files_that_were_written_are_named_among_thousands(run):
    run(
        "for n in range(2000): open(f'{n}.jpg', 'w').close()",
        "for n in range(10): df.to_csv(f'part{n}.csv')",
    )
    assert run.task.calls()[0]["files"] == [f"part{n}.csv" for n in range(10)]


def test_a_file_past_the_budget_is_listed_and_not_copied(run, server):
    shrink = "from xagent_jupyter.protocol import limits; limits.BACKUP_BYTES = 1000"
    run(f"{shrink}\nopen('big', 'w').write('x' * 2000)", "open('big', 'w').close(); made = 1")
    assert not [p for p in Path(server.data, "backups", run.task.id).rglob("*") if p.is_file()]
    assert run.undo() == {"big"}


@pytest.mark.parametrize(
    ("limit", "agents", "copy"),
    [
        ("BYTES = 1000", "shutil.move('raw', 'done')", "done/big"),
        ("BYTES = 1000", "os.replace('raw/big', 'old')", "old"),
        ("BYTES = 1000", "shutil.copy('raw/big', 'bak'); open('raw/big', 'w').close()", "bak"),
        ("BYTES = 1000", "shutil.make_archive('a', 'zip', 'raw'); shutil.rmtree('raw')", "a.zip"),
        ("FILES = 2", "shutil.copytree('raw', 'done'); shutil.rmtree('raw')", "done/big"),
    ],
)
def test_undo_never_removes_the_last_copy_of_a_file(run, limit, agents, copy):
    shrink = f"from xagent_jupyter.protocol import limits; limits.BACKUP_{limit}"
    files = "os.mkdir('raw'); open('raw/big', 'w').write('x' * 2000); open('old', 'w').close()"
    run(f"{shrink}\n{files}", agents)
    content = run.files()[copy]
    assert {"raw/big", copy} <= run.undo()
    assert run.files()[copy] == content


def test_a_copy_stays_if_a_command_has_removed_its_original(run, model):
    run.kernel.run("%load_ext xagent_jupyter\nimport shutil; open('a', 'w').write('x')")
    model.script(python("shutil.copy('a', 'b')"), call("run_command", command="rm a"), say("Done."))
    cell, run.task = run.kernel.agent("%%xagent --approve auto\nGo.")
    cell.wait()
    assert (run.undo(), run.files()) == ({"b", "Run rm a"}, {"b": b"x"})


def test_a_secret_gets_no_digest(run):
    secret = f"Zq7-{uuid4().hex}"
    users = (
        f"db_password = {secret!r}; config = {{'password': 'postgres', 'n': 1}}\n"
        f"open('app.yaml', 'w').write('password: ' + db_password); df['api_key'] = 'abc'"
    )
    run(users, "len(db_password), len(config), len(open('app.yaml').read()), len(df)")
    inputs = {found["name"]: found for found in run.task.calls()[0]["inputs"]}
    assert {found["gap"] for found in inputs.values()} == {"secret"}
    assert [name for name, found in inputs.items() if "digest" in found] == ["df"]
    assert inputs["df"]["parts"]["api_key"] == ""
