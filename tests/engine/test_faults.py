"""Crashes, damage, a full disk, two servers on one folder, and what is left after deleting."""

import asyncio
import json
import random
import sqlite3
import stat
from contextlib import closing
from datetime import datetime
from functools import partial

import psutil
import pytest
from support.scripted import KEY, Gate, call, python, say
from support.server import Task, until

from benchmarks.soak import soak
from xagent_jupyter.protocol import events as e
from xagent_jupyter.protocol import fold, task
from xagent_jupyter.protocol.errors import Conflict, NotFound, Unusable
from xagent_jupyter.store.log import Log
from xagent_jupyter.store.upkeep import Upkeep


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def serve(start_server, data):
    """Starts a server on the test's data folder."""
    return partial(start_server, environment={"XAGENT_DATA_DIR": str(data)})


@pytest.fixture
def log(data):
    """That of a server that is dead by the time that a real one starts."""
    with closing(Log(data / "events.sqlite", "dead")) as log:
        yield log


def write(log, subject, *events):
    for event in events:
        fold.apply(subject, event)
    log.append(subject, events)
    return subject


def begun(log, name, *events):
    start = e.Created(e.Options(), e.Origin()), e.TurnStarted(name), e.StatusChanged("running")
    return write(log, task.Task(name), *start, *events)


def completed():
    return e.StatusChanged("completed", None, "completed")


def configured(tmp_path, code):
    (tmp_path / "config.py").write_text(code)
    return f"--config={tmp_path / 'config.py'}"


def frames(socket):
    return iter(lambda: json.loads(socket.recv()), None)


def on(monkeypatch, folder, kind, options="rw"):
    disk = type(psutil.disk_partitions(all=True)[0])
    disks = [disk("a", folder.anchor, "ext4", "rw"), disk("b", str(folder), kind, options)]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: disks)


def journal(data):
    with closing(sqlite3.connect(data / "events.sqlite")) as db:
        return db.execute("PRAGMA journal_mode").fetchone()[0]


def test_kills_at_random_points_lose_nothing_and_repeat_nothing(model, tmp_path):
    faults, seen = soak(tmp_path, model, kills=3)
    assert (faults, seen["kills"]) == ({}, 3)


def test_what_a_crash_cut_in_two_is_finished_by_the_next_server(model, serve, log, data):
    queued = begun(log, "queued", e.MessageKept("m", "And then?", "queue"), completed())
    blocked = begun(log, "blocked", e.Awaited(True), e.StatusChanged("paused"))
    write(log, task.Task("unborn"), e.Created(e.Options(), e.Origin()))
    log.hide(begun(log, "half-deleted", completed()).id)
    for left in "workspaces/half-deleted/a", "workspaces/unborn/a", "staging/dead.upload":
        (data / left).parent.mkdir(parents=True)
        (data / left).touch()
    server = serve()

    rows = server.json("GET", "api/chat/tasks")["tasks"]
    assert [(row["task_id"], row["state"]) for row in rows] == [
        ("blocked", "paused"),
        ("queued", "paused"),
    ]
    assert not Task(server, blocked.id).get()["blocking"]
    until(lambda: not [*data.glob("workspaces/*"), *data.glob("staging/*")])
    until(lambda: not log.read("half-deleted"))
    model.script(say("Then this."))
    Task(server, queued.id).send("resume")
    assert Task(server, queued.id).wait("completed")["turn"] == 2
    assert model.requests[0].last == "And then?"


def test_the_model_is_told_which_variables_went_with_a_kernel_that_it_never_saw(model, serve):
    server = serve()
    model.script(python("total = 1") + call("ask_user", question="Go on?"), say("Done."))
    started = server.task(approve="auto")
    started.wait("waiting_for_user")
    server.restart()
    assert [question["text"] for question in started.get()["questions"]] == ["Go on?"]
    started.say("Yes.")
    started.wait("completed")
    assert "are gone. Missing now: total." in model.requests[1].text


@pytest.mark.parametrize(("kind", "mode"), [("ext4", "wal"), ("nfs4", "delete")])
def test_two_servers_share_a_folder_and_take_over_only_from_the_dead(
    model, serve, data, monkeypatch, kind, mode
):
    on(monkeypatch, data, kind)
    Log(data / "events.sqlite", "").close()
    first, gate, last_gate = serve(), Gate(), Gate()
    model.script(say("One.", gate=gate), say("Two.", gate=last_gate), say("Three."))
    here = first.task()
    gate.wait()
    second = serve()
    there = Task(second, here.id)
    assert there.get()["state"] == "running"
    assert (there.post("stop").status_code, second.http.delete(there.path).status_code) == (
        409,
    ) * 2

    events, feed = (
        frames(second.socket(f"{there.path}/events")),
        frames(first.socket("api/chat/feed")),
    )
    gate.open()
    assert any(event.get("state") == "completed" for event in events)
    there.say("Again.")
    last_gate.wait()
    rows = (row for frame in feed for row in frame["tasks"])
    assert any((row["turn"], row["state"]) == (2, "running") for row in rows)
    assert here.post("stop").status_code == 409

    second.process.kill()
    assert any(row["state"] == "paused" for row in rows)
    here.send("resume")
    assert (here.wait("completed")["answer"], journal(data)) == ("Three.", mode)
    assert "Traceback" not in first.log + second.log


def test_of_two_servers_that_race_for_a_task_one_is_refused_before_it_changes_anything(log, data):
    mine = begun(log, "task", completed())
    with closing(Log(data / "events.sqlite", "other")) as other:
        other.catch_up(theirs := task.Task("task"))
        log.claim(mine)
        with pytest.raises(Conflict):
            other.claim(theirs)
        write(log, mine, e.MessageKept("m", "Later.", "hold"))
        with pytest.raises(Conflict):
            other.claim(theirs)
        other.catch_up(theirs)
        other.claim(theirs)
        other.hide("task")
        with pytest.raises(NotFound):
            log.claim(mine)
        assert log.news() == ["task"]


@pytest.mark.parametrize(
    ("kind", "options"), [("nfs", "rw"), ("fuse.sshfs", "rw"), ("NTFS", "rw,remote")]
)
def test_a_log_that_moves_to_a_network_gives_up_wal_for_good(data, monkeypatch, kind, options):
    for disk, mode in (["ext4"], "wal"), ([kind, options], "delete"), (["ext4"], "delete"):
        on(monkeypatch, data, *disk)
        Log(data / "events.sqlite", "").close()
        assert journal(data) == mode


def test_a_log_that_a_newer_server_upgrades_takes_no_more_writes(log, data):
    with closing(sqlite3.connect(data / "events.sqlite")) as newer:
        newer.execute("PRAGMA user_version = 99")
    for use in log.news, partial(begun, log, "task"):
        with pytest.raises(Unusable, match="from a newer"):
            use()


def test_a_damaged_event_costs_its_task_and_a_damaged_page_stops_all_writing(serve, log, data):
    begun(log, "garbled")
    begun(log, "sound", completed())
    begun(log, "torn", *(e.Noted(0, f"<torn {n}>") for n in range(300)), completed())
    log.close()
    path = data / "events.sqlite"
    content = bytearray(path.read_bytes().replace(b'"prompt":"garbled"', b'"prompt":"garbled}'))
    page = content.index(b"<torn 150>") // 4096 * 4096
    content[page : page + 4096] = b"\xff" * 4096
    path.write_bytes(content)
    server = serve()

    garbled = server.http.get("api/chat/task/garbled")
    assert (garbled.status_code, "garbled is damaged" in garbled.text) == (503, True)
    Task(server, "sound").say("Later.", "hold")
    for refused in (
        server.http.get("api/chat/task/torn"),
        Task(server, "sound").post("message", text="Hi."),
    ):
        assert (refused.status_code, f"{path} is damaged" in refused.text) == (503, True)
    assert [message["text"] for message in Task(server, "sound").get()["inbox"]] == ["Later."]
    assert path.read_bytes()[page : page + 4096] == b"\xff" * 4096


def test_once_a_full_disk_has_room_the_log_catches_up_by_itself(model, serve):
    server, gate = serve(), Gate()
    model.script(say("Idle."), say("Lost?", gate=gate) + call("list_files"))
    idle = server.task()
    idle.wait("completed")
    working = server.task()
    gate.wait()
    process = psutil.Process(server.process.pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))
    gate.open()
    before = working.wait("failed")
    for refused in (
        idle.post("message", text="More."),
        server.http.patch("api/chat/settings", json={"low_risk": True}),
    ):
        assert refused.status_code == 503

    process.rlimit(psutil.RLIMIT_FSIZE, limits)
    until(lambda: server.json("GET", "api/chat/tasks")["tasks"][0]["state"] == "failed")
    server.restart()
    assert (working.get(), idle.get()["turn"]) == (before, 1)


IDLE = """
import pathlib, tornado.ioloop
from jupyter_server.serverapp import ServerApp

def look():  # As Jupyter does once a minute.
    if (flag := pathlib.Path("look")).exists():
        ServerApp.instance().shutdown_no_activity()
        flag.unlink()

ServerApp.init_shutdown_no_activity = lambda _: tornado.ioloop.PeriodicCallback(look, 20).start()
"""


def test_a_wait_for_approval_counts_as_activity_until_the_run_ends(model, serve, tmp_path):
    server = serve(configured(tmp_path, IDLE))
    model.script(call("write_file", path="a", content="b"))
    waiting = server.task()
    waiting.wait("waiting_for_user")

    def last_activity():  # What JupyterHub is told. Asking for it is not activity.
        return datetime.fromisoformat(server.json("GET", "api/status")["last_activity"])

    before = last_activity()
    (server.root / "look").touch()
    until(lambda: not (server.root / "look").exists() and last_activity() > before)
    assert "shutting down" not in server.log
    server.tidy()
    (server.root / "look").touch()
    server.process.wait(60)


BROKEN = """
import os
from xagent_jupyter.server.routes import rest
from xagent_jupyter.tools.files import tools

def broken(*_):
    raise RuntimeError(f"It broke on {os.environ['OPENAI_API_KEY']}.")

tools.ListFiles.run = rest.Status.get = broken
"""


def test_no_traceback_in_the_servers_log_has_a_secret(model, serve, tmp_path):
    server = serve(configured(tmp_path, BROKEN))
    model.script(call("list_files"), say("Oh."))
    broken = server.task()
    broken.wait("completed")
    assert server.http.get(f"{broken.path}/status").status_code == 500
    assert server.log.count("RuntimeError: It broke on [masked secret].") >= 2
    assert KEY not in server.log


def test_only_the_owner_can_read_what_is_stored_and_deleting_leaves_none_of_it(model, serve, data):
    data.chmod(0o755)
    (data / "workspaces").mkdir(mode=0o755)
    server = serve()
    server.json("PATCH", "api/chat/settings", json={"low_risk": True})
    (server.root / "notes.txt").write_text("<private> before")
    model.script(call("write_file", path="notes.txt", content="<private> " * 99), say("<private>"))
    doomed = server.task("<private>", approve="auto")
    doomed.wait("completed")
    server.json("PUT", f"api/chat/workspace/{doomed.id}/files/uploads/a", content="<private>")
    # A save that drops a cell's output leaves a copy of it in the data folder.
    output = {"output_type": "display_data", "data": server.json("GET", f"{doomed.path}/record")}
    for outputs in [output | {"metadata": {}}], []:
        cell = {"id": "a", "cell_type": "code", "source": "%xagent", "metadata": {}}
        cells = [cell | {"outputs": outputs, "execution_count": 1}]
        notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
        server.json("PUT", "api/contents/a.ipynb", json={"type": "notebook", "content": notebook})
    files = [path for path in data.rglob("*") if path.is_file()]
    holders = {
        path.relative_to(data).parts[0] for path in files if b"<private>" in path.read_bytes()
    }
    assert holders > {"workspaces", "backups", "records"}
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in data.iterdir()} == {0}

    server.json("DELETE", doomed.path)
    assert b"<private>" not in server.stored()


def test_no_byte_of_a_deleted_task_stays_among_those_of_others(log, data):
    luck, upkeep = random.Random(0), Upkeep(log.database)
    tasks = [begun(log, f"task{number}", completed()) for number in range(12)]
    for _ in range(2000):
        chosen = luck.choice(tasks)
        write(log, chosen, e.Noted(0, f"<{chosen.id}>" * luck.choice([3, 10, 40])))

    async def delete_each():
        for doomed in luck.sample(tasks, len(tasks)):
            log.hide(doomed.id)
            while log.erase(doomed.id, 100):
                pass
            await upkeep.run(now=True)
            files = data.glob("events.sqlite*")
            assert f"<{doomed.id}>".encode() not in b"".join(file.read_bytes() for file in files)

    asyncio.run(delete_each())


def test_a_viewer_that_stops_reading_holds_nobody_up_and_misses_nothing(model, serve):
    server, gate = serve(), Gate()
    model.script(say("Hello.", gate=gate))
    watched = server.task()
    stalled = server.socket(f"{watched.path}/events", skip_utf8_validation=True)
    stalled_card = server.socket(f"{watched.path}/view")
    watched.say("<0>", "hold")
    (held,) = watched.get()["inbox"]
    for number in range(1, 101):  # 20 MB, which is more than the system buffers.
        watched.send("edit_message", id=held["id"], text=f"<{number}>".ljust(200_000, "."))
    gate.open()
    last = watched.wait("completed")["seq"]
    numbers = (frame["seq"] for frame in frames(stalled) if "seq" in frame)
    assert [next(numbers) for _ in range(last)] == list(range(1, last + 1))
    stalled_card.shutdown()
