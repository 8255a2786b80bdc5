"""The server's tasks and files, where a write fails or an event is damaged."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import nbformat
import pytest
from support.scripted import say

from xagent_jupyter.engine.runner import Runner
from xagent_jupyter.protocol import events as e
from xagent_jupyter.protocol import fold
from xagent_jupyter.protocol.errors import Unusable
from xagent_jupyter.protocol.secrets import Masker
from xagent_jupyter.protocol.task import Task
from xagent_jupyter.server.tasks.manager import TaskManager
from xagent_jupyter.sharing import record
from xagent_jupyter.store.log import Log
from xagent_jupyter.store.preferences import Preferences
from xagent_jupyter.store.presence import Presence
from xagent_jupyter.store.upkeep import Upkeep


@pytest.fixture
def log(tmp_path):
    with closing(Log(tmp_path / "events.sqlite", "dead")) as log:
        yield log


@pytest.fixture
def tasks(tmp_path):
    """That of a second server on the same log."""
    (tmp_path / "servers").mkdir()
    with (
        closing(Presence(tmp_path / "servers")) as presence,
        closing(Log(tmp_path / "events.sqlite", presence.id)) as log,
    ):
        host = SimpleNamespace(masker=Masker())
        tasks = TaskManager(log, presence, partial(Runner, host=host, slots=None))
        host.claim, host.append = tasks.claim, tasks.append
        yield tasks


def stored(log, name, state, *more, **origin):
    task = Task(name)
    events = [e.Created(e.Options(), e.Origin(**origin)), e.TurnStarted("Go.")]
    events += [e.StatusChanged("running"), *more]
    events += [e.StatusChanged(state)] * (state != "running")
    for event in events:
        fold.apply(task, event)
    log.append(task, events)


def damage(log, name):
    with log.database.writing() as db:
        key = "(SELECT key FROM tasks WHERE id = ?)"
        db.execute(f"UPDATE events SET data = '{{' WHERE task = {key} AND seq = 2", (name,))


def erase(log, name):
    log.hide(name)
    while log.erase(name, 1000):
        pass


def deletion(log):
    return [row[0] for row in log.database.read("SELECT deleted FROM tasks WHERE id = 'doomed'")]


def test_viewers_hear_when_events_that_were_overdue_are_written(log, tasks):
    def full(*_):
        raise Unusable("The disk is full.")

    stored(log, "task", "paused")
    runner, heard = tasks.runner("task"), []
    runner.host.append = full
    runner.record(e.Noted(0, "Late."))
    runner.watchers.add(lambda: heard.append(len(log.read("task"))))
    runner.host.append = tasks.append
    tasks.poll()
    assert heard == [runner.task.seq]


def test_a_damaged_task_that_was_running_does_not_put_scrubbing_off_for_ever(log, tasks):
    stored(log, "garbled", "running")
    damage(log, "garbled")
    stored(log, "doomed", "paused")
    erase(log, "doomed")
    tasks.poll()
    asyncio.run(Upkeep(log.database).run(now=True))
    assert deletion(log) == ["scrubbed"]


def test_a_scrub_gives_way_to_a_write_of_any_server(log):
    stored(log, "long", "paused", *(e.Noted(0, "x") for _ in range(2000)))
    stored(log, "doomed", "paused")
    erase(log, "doomed")
    upkeep, held = Upkeep(log.database), threading.Event()

    async def scrub_twice():
        asyncio.get_running_loop().set_default_executor(pool := ThreadPoolExecutor(1))
        pool.submit(held.wait)
        scrubbing = asyncio.create_task(upkeep.run(now=True))
        await asyncio.sleep(0)
        with closing(Log(log.database.path, "other")) as other:
            stored(other, "new", "paused")
        held.set()
        await scrubbing
        assert deletion(log) == ["erased"]
        await upkeep.run(now=True)
        assert deletion(log) == ["scrubbed"]

    asyncio.run(scrub_twice())


@pytest.mark.parametrize("content", [b"{", b'{"model": "\xff"}', b'{"format": 2, "new": 1}'])
def test_preferences_that_are_not_understood_are_refused_and_kept(tmp_path, content):
    (file := tmp_path / "preferences.json").write_bytes(content)
    with pytest.raises(Unusable, match="Mend or delete it"):
        Preferences(file).update(low_risk=True)
    assert file.read_bytes() == content


def test_preferences_that_cannot_be_read_are_named(tmp_path):
    with pytest.raises(Unusable, match="cannot be read"):
        Preferences(tmp_path).read()


def test_the_cell_of_a_damaged_task_can_run_again_and_the_task_be_deleted(model, server, kernel):
    notebook = kernel.session["path"]
    with closing(Log(server.data / "events.sqlite", "dead")) as log:
        stored(log, "garbled", "paused", notebook=notebook, cell_id="garbled")
        damage(log, "garbled")
    cell = nbformat.v4.new_code_cell("%xagent Go.", id="garbled")
    cell.outputs = [nbformat.v4.new_output("display_data", record.reference("garbled", 1))]
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), server.root / notebook)
    model.script(say("Anew."))
    again = kernel.submit("%xagent Go.", cell_id="garbled").wait()
    (server.root / notebook).unlink()

    statuses = [
        server.http.request(method, "api/chat/task/garbled").status_code
        for method in ("GET", "DELETE", "GET")
    ]
    assert (again.error, statuses) == (None, [503, 204, 404])
