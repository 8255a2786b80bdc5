"""A server that is killed as it raises the log's format leaves a log that opens whole."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from xagent_jupyter.store.database import MIGRATIONS, Database

from .snapshot import DATA, unpack

DIES = """
import os, sqlite3, sys
from pathlib import Path
from xagent_jupyter.store import database

def connect(*arguments, connect=database.connect):
    db = connect(*arguments)
    db.set_trace_callback(lambda statement: statement.startswith(sys.argv[2]) and os._exit(9))
    return db

database.connect = connect
database.Database(Path(sys.argv[1]))
"""


def contents(file):
    with closing(sqlite3.connect(file)) as log:
        tables = [log.execute(f"SELECT * FROM {name}").fetchall() for name in ("tasks", "events")]
        return log.execute("PRAGMA user_version").fetchone()[0], tables


@pytest.mark.parametrize("before", ["BEGIN", "PRAGMA user_version =", "COMMIT"])
def test_a_kill_half_way_leaves_format_1_and_the_next_start_finishes(tmp_path, before):
    unpack(tmp_path / "server")
    file = tmp_path / "server" / DATA / "events.sqlite"
    _, tables = contents(file)
    assert subprocess.run([sys.executable, "-c", DIES, file, before]).returncode == 9
    assert contents(file) == (1, tables)
    Database(file).close()
    assert contents(file) == (len(MIGRATIONS), tables)
