"""A data folder and its server's root, as a release wrote them, and the means to move them.

What is stored names its files by absolute paths, and by digests of those. The snapshot has
`PLACEHOLDER` for the folder that it was made in, and `digested.json` lists what was digested.
Nothing here imports the package, so that the package cannot change what the files hold.
"""

import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from hashlib import sha256
from pathlib import Path

SNAPSHOT = Path(__file__).with_name("format1")
PLACEHOLDER = "/SERVER"
DATA, ROOT = "home/xagent", "root"  # Where a test's server has them, in its folder.


def unpack(folder):
    """Copy the snapshot into a server's folder. Returns what the release showed of it."""
    shutil.copytree(SNAPSHOT, folder, copy_function=shutil.copyfile)
    move(folder, PLACEHOLDER, str(folder))
    # Git keeps neither empty folders nor modes, and a backup knows its file by the mode too.
    shown = json.loads((folder / "shown.json").read_text())
    for task_id in shown["tasks"].values():
        (folder / DATA / "workspaces" / task_id / "scratch").mkdir(parents=True, exist_ok=True)
    for file in files_in(folder / ROOT):
        file.chmod(0o644)
    return shown


def files_in(folder):
    return [path for path in sorted(folder.rglob("*")) if path.is_file()]


def move(folder, old, new):
    """Make the files read as if they had been written in `new`, and not in `old`."""
    swaps = {old: new}
    for text in json.loads((folder / "digested.json").read_text()):
        before, after = digest(text), digest(text.replace(old, new))
        swaps |= {before: after, before[:32]: after[:32]}

    def swapped(text):
        for before, after in swaps.items():
            text = text.replace(before, after)
        return text

    log = folder / DATA / "events.sqlite"
    _rewrite_events(log, swapped)
    for file in files_in(folder):
        if file != log:
            file.write_bytes(swapped(file.read_bytes().decode()).encode())
            file.rename(file.with_name(swapped(file.name)))


def digest(text):
    return sha256(text.encode()).hexdigest()


def _rewrite_events(file, change):
    def changed(data):
        if isinstance(data, str):
            return change(data)
        return zlib.compress(change(zlib.decompress(data).decode()).encode())

    with closing(sqlite3.connect(file, isolation_level=None)) as log:
        log.create_function("changed", 1, changed)
        log.execute("UPDATE events SET data = changed(data)")
        log.execute("VACUUM")  # Free pages would keep the old text.
