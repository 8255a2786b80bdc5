"""What a power cut leaves of the log is what the server had last made the disk keep."""

import shutil

import pytest
from support.scripted import Gate, call, python, say
from support.server import until

# Run in the server: after each sync of the write-ahead log, it keeps a copy of the log's files.
DISK = """
import os, pathlib, shutil

def fsync(descriptor, fsync=os.fsync):
    fsync(descriptor)
    data, disk = pathlib.Path(os.environ["XAGENT_DATA_DIR"]), pathlib.Path({disk!r})
    wal = data / "events.sqlite-wal"
    if os.path.samestat(os.fstat(descriptor), wal.stat()):
        if (disk / "broken").exists():
            raise OSError(5, "Input/output error")
        for file in data / "events.sqlite", wal:
            shutil.copy(file, disk)

os.fsync = fsync
"""


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk"


@pytest.fixture
def server(start_server, disk, tmp_path):
    (tmp_path / "config.py").write_text(DISK.format(disk=str(disk)))
    return start_server(f"--config={tmp_path / 'config.py'}")


@pytest.mark.parametrize(
    "appends",
    [
        python("print('x', file=open('effects', 'a'))"),
        call("run_command", command="echo x >> effects"),
    ],
)
def test_a_call_that_has_had_an_effect_does_not_run_again(model, server, disk, appends):
    gate = Gate()
    model.script(appends, say("Lost.", gate=gate), say("Done."))
    task = server.task(approve="auto")
    gate.wait()
    until((server.root / "effects").read_text)
    server.stop(kill=True)
    (server.data / "events.sqlite-shm").unlink()
    shutil.copytree(disk, server.data, dirs_exist_ok=True)
    server.start()

    assert task.statuses() == ["interrupted"]
    task.send("resume")
    task.wait("completed")
    assert (server.root / "effects").read_text() == "x\n"


def test_a_read_does_not_wait_for_the_disk_and_nothing_else_runs_without_it(model, server, disk):
    (disk / "broken").touch()
    model.script(call("list_files"), call("write_file", path="effects", content="x"))
    task = server.task(approve="auto")
    assert "cannot be written to the disk" in task.wait("failed")["error"]
    assert (task.statuses(), (server.root / "effects").exists()) == (["done", "not_run"], False)
