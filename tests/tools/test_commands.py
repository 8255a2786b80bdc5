import psutil
import pytest
from support.commands import ended, gate, started
from support.scripted import KEY, call, say
from support.server import TOKEN, printed, until

from xagent_jupyter.protocol import limits
from xagent_jupyter.tools.shell.pipeline import PlainText


@pytest.fixture
def start(server, model):
    def start(command, approve="auto"):
        model.script(call("run_command", command=command), say("Done."))
        return server.task(approve=approve)

    return start


@pytest.fixture
def run(start, model):
    """The call's status, and what the model is told."""

    def run(command):
        task = start(command)
        task.wait("completed")
        return task.statuses()[0], model.requests[-1].results[0]

    return run


def test_the_approval_shows_the_command_and_its_folder_and_can_be_edited(server, start):
    task = start("echo one", approve="ask")
    (approval,) = task.wait("waiting_for_user")["approvals"]
    label = f"In {server.root.resolve()}"
    assert approval["shown"] == [{"text": "echo one", "language": "bash", "label": label}]
    task.decide(edited="echo two; pwd")
    task.wait("completed")
    assert printed(task.calls()[0]) == f"two\n{server.root.resolve()}"


@pytest.mark.parametrize("early", ["early", f"early {TOKEN[:3]}"], ids=["plain", "like a secret"])
def test_output_is_live(start, tmp_path, early):
    task = start(f"printf '{early}'; {gate(tmp_path / 'go')}; echo ' late'")
    until(lambda: [printed(made) for made in task.calls()] == [early])
    (tmp_path / "go").touch()
    task.wait("completed")
    assert printed(task.calls()[0]) == f"{early} late"


@pytest.mark.parametrize(
    ("command", "status", "told"),
    [
        ("echo a; echo b >&2; echo c; exit 3", "error", "a\nb\nc\nThe command exited with code 3."),
        ("kill 0", "error", "The command exited with code 143."),
        (r"printf '\033[1;31mred\033[0m \377\r\n'", "done", "red \ufffd"),
        ("cat; (: </dev/tty) 2>/dev/null || echo no terminal", "done", "no terminal"),
        ("yes | head -n 1", "done", "y"),
        (" ", "error", "The command is empty."),
        ("echo \0", "error", "The command could not be started: embedded null byte"),
    ],
)
def test_the_model_is_told_what_happened(run, command, status, told):
    result = run(command)
    assert (result[0], result[1].removesuffix("\nThe command exited with code 127.")) == (
        status,
        told,
    )


def test_the_environment_holds_no_secret(run, tmp_path):
    run(f"env > {tmp_path}/env")
    environment = (tmp_path / "env").read_text()
    assert "HOME=" in environment
    assert KEY not in environment
    assert TOKEN not in environment


def test_a_flood_leaves_the_server_answering_and_its_memory_flat(server, start):
    def characters_dropped():
        outputs = [output for made in task.calls() for output in made["outputs"]]
        return sum(output.get("characters", 0) for output in outputs)

    task, process = start("yes $(printf %099d)"), psutil.Process(server.process.pid)
    until(lambda: characters_dropped() > 10 * limits.KEPT_CHARACTERS)
    before = process.memory_info().rss
    until(lambda: characters_dropped() > 45 * 2**20)
    assert process.memory_info().rss - before < 30 * 2**20
    task.send("stop")
    task.wait("paused")


def test_stop_now_ends_everything_that_the_command_started(start, tmp_path):
    child = f"sh -c 'trap \"\" TERM; echo $$ > {tmp_path}/$0; exec sleep 600'"
    task = start(f"{child} a & (timeout 600 {child} b &); {child} c; echo never")
    children = [started(tmp_path / name) for name in "abc"]
    task.send("stop")
    task.wait("paused")
    assert task.statuses() == ["interrupted"]
    assert all(map(ended, children))


def test_a_child_left_in_the_background_is_ended_and_the_model_is_told(run, tmp_path):
    status, told = run(f"sleep 600 & echo $! > {tmp_path}/pid")
    assert (status, "Use start_process" in told) == ("done", True)
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or ended(psutil.Process(pid))


def test_a_daemon_that_holds_the_pipe_does_not_hang_the_call(run, tmp_path):
    daemon = f"import os; os.setsid(); os.system('touch {tmp_path}/up; {gate(tmp_path / 'go')}')"
    try:
        assert run(f'python -c "{daemon}" & {gate(tmp_path / "up")}; echo out') == ("done", "out")
    finally:
        (tmp_path / "go").touch()


def test_the_low_risk_rule_runs_reads_unasked_and_asks_for_the_rest(start_server, model):
    server = start_server("--XAgent.low_risk=True")
    (server.root / ".hidden").mkdir()
    for name in "a.py", ".hidden/b.py":
        (server.root / name).write_text("1\n2\n")
    find = "find . -name '*.py'"
    for command in find, "cat a.py | wc -l", f"{find} | sort;":
        model.script(call("run_command", command=command))
    model.script(say("Done."))
    task = server.task(approve="ask")
    task.decide()
    task.wait("completed")
    found, counted, approved = task.calls()
    assert found["decided_by"] == counted["decided_by"] == "the low-risk rule"
    assert printed(found) == "./a.py\n[Hidden files and folders were passed over.]"
    assert printed(counted).strip() == "2"
    assert set(printed(approved).split()) == {"./a.py", "./.hidden/b.py"}


def test_text_is_the_same_wherever_its_bytes_are_split():
    data = "\x1b[1;32mgrün\x1b(B\x1b[m\r\n\x1b]8;;file:a\x1b\\link\x1b]0;title\x07\rend".encode()
    for at in range(len(data)):
        plain = PlainText()
        assert plain.feed(data[:at]) + plain.feed(data[at:], final=True) == "grün\nlink\nend"
