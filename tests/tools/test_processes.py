import pytest
from support.commands import ended, gate, started
from support.scripted import KEY, Gate, call, say
from support.server import until

from xagent_jupyter.protocol.secrets import MASK
from xagent_jupyter.tools.shell.processes import TAIL_CHARACTERS

READ = call("read_process", id="p1")


def row(task):
    return task.view()["processes"][0]


def sleeper(file):
    return f"trap '' TERM; echo $$ > {file}; exec sleep 600"


@pytest.fixture
def start(server, model):
    def start(command, *replies, approve="auto"):
        model.script(call("start_process", command=command), *replies, say("Done."))
        return server.task(approve=approve)

    return start


def test_each_read_waits_for_news_and_gives_only_that(start, model, tmp_path):
    go, end = tmp_path / "go", tmp_path / "end"
    task = start(f"echo one; {gate(go)}; echo two; {gate(end)}; exit 4", READ, READ, READ)
    for count, file in (2, go), (3, end):
        until(lambda count=count: task.statuses() == ["done"] * count + ["running"])
        file.touch()
    task.wait("completed")
    assert model.requests[-1].results == [
        "Started as p1.",
        "one\n[p1 is running.]",
        "two\n[p1 is running.]",
        "[p1 exited with code 4. No new output.]",
    ]
    assert (row(task)["running"], row(task)["code"], row(task)["output"]) == (
        False,
        4,
        "one\ntwo\n",
    )


def test_a_process_outlives_its_run_until_the_card_stops_it(start, tmp_path):
    task = start(f"{gate(tmp_path / 'go')}; echo later; {sleeper(tmp_path / 'pid')}")
    task.wait("completed")
    (tmp_path / "go").touch()
    until(lambda: row(task)["output"] == "later\n")
    process = started(tmp_path / "pid")
    task.send("stop_process", id="p1")
    until(lambda: not row(task)["running"])
    assert (ended(process), row(task)["code"]) == (True, None)


def test_starting_and_stopping_ask_and_reading_does_not(start, model):
    task = start("echo up; sleep 600", READ, call("stop_process", id="p1"), approve="ask")
    task.decide()
    until(lambda: task.statuses() == ["done", "done", "pending_approval"])
    assert task.calls()[2]["shown"][0]["text"] == "echo up; sleep 600"
    task.decide()
    task.wait("completed")
    assert model.requests[-1].results[2] == "[p1 was stopped. No new output.]"


def test_plain_stop_ends_a_read_and_leaves_the_process(start):
    task = start("sleep 600", READ)
    until(lambda: task.statuses() == ["done", "running"])
    task.send("cancel")
    until(lambda: task.get()["outcome"] == "stopped", timeout=30)  # A read's own limit is 60.
    assert row(task)["running"]
    task.send("stop_process", id="p1")


def test_the_tail_is_bounded_and_masked_even_if_a_secret_comes_in_pieces(start, model, tmp_path):
    (tmp_path / "key").write_text(KEY)
    pieces = f"head -c 9 {tmp_path}/key; sleep 0.2; tail -c +10 {tmp_path}/key"
    held = Gate()
    task = start(f"yes | head -c 200000; {pieces}", call("read_process", held, id="p1"))
    held.wait()
    until(lambda: not row(task)["running"])
    held.open()
    task.wait("completed")
    told = model.requests[-1].results[1]
    assert told.startswith(f"[… {200_000 + len(MASK) - TAIL_CHARACTERS:,} characters left out …]")
    assert "y\n[masked secret]\n[p1 exited with code 0.]" in told


def test_an_unknown_id_is_an_error(server, model):
    model.script(READ, say("Done."))
    server.task().wait("completed")
    assert model.requests[-1].results == ["There is no process 'p1'. This task has: none."]


def test_nothing_outlives_the_server_however_it_ends(start_server, model, tmp_path):
    server = start_server()
    model.script(
        call("start_process", command=sleeper(tmp_path / "a")),
        call("run_command", command=sleeper(tmp_path / "b")),
    )
    task = server.task(approve="auto")
    processes = [started(tmp_path / name) for name in "ab"]
    server.process.kill()  # Only the server: `restart` would kill its children too.
    server.process.wait()
    until(lambda: all(map(ended, processes)))

    server.start()
    model.script(READ, call("start_process", command=sleeper(tmp_path / "c")), say("Done."))
    task.send("resume")
    task.wait("completed")
    assert "p1 is gone" in model.requests[-1].results[2]
    assert model.requests[-1].results[3] == "Started as p2."
    process = started(tmp_path / "c")
    server.process.terminate()
    server.process.wait()
    assert ended(process)
