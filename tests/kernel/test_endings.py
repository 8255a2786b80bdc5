"""A kernel that dies, is restarted or would be culled, and what a living one holds on to."""

import signal

import pytest
from support.scripted import Gate, python, say
from support.server import printed, until

from xagent_jupyter.server.tasks.manager import RECENT

HELD = "import time; print('holding'); time.sleep(100)"
FORKED = "import os, time\nif not os.fork(): time.sleep(100); os._exit(0)\n"
# Run in the server: how many tasks it has in memory.
COUNTER = """
import gc, signal
from xagent_jupyter.protocol.task import Task

def count(*_):
    gc.collect()
    with open({path!r}, "a") as file:
        print(sum(type(thing) is Task for thing in gc.get_objects()), file=file)

signal.signal(signal.SIGUSR2, count)
"""


def holding(task):
    until(lambda: "holding" in map(printed, task.calls()))


@pytest.mark.parametrize(
    ("code", "fate"),
    [
        ("import os; os._exit(3)", "died with exit code 3"),
        # The worker has inherited the kernel's socket.
        (FORKED + "os.kill(os.getpid(), 9)", "was killed, perhaps for want of memory,"),
        (HELD, "was restarted"),
        (HELD, "was shut down"),
    ],
)
def test_the_call_fails_with_the_cause_and_the_model_is_told(model, server, code, fate):
    model.script(python("x = 1"), python(code), python("x"), say("Done."))
    kernel_id = server.json("POST", "api/kernels")["id"]
    task, path = server.task(approve="auto", kernel_id=kernel_id), f"api/kernels/{kernel_id}"
    if code == HELD:
        holding(task)
        server.json("POST", f"{path}/restart") if "restart" in fate else server.json("DELETE", path)
    task.wait("completed")
    assert task.statuses() == ["done", "error", "error"]
    assert model.requests[2].results[1].endswith(f"The kernel {fate} while this call ran.")
    assert "gone" in model.requests[2].text
    assert "NameError" in model.requests[3].results[2]
    server.json("DELETE", task.path)
    server.http.delete(path)


def test_a_restart_under_a_blocked_cell_stops_the_run_too(model, fresh_kernel):
    model.script(python(HELD), say("Done."))
    _, task = fresh_kernel.agent("x = 1\n%xagent --approve auto Go.")
    holding(task)
    fresh_kernel.control("restart")
    stopped = task.wait("paused")
    assert stopped["outcome"] == "stopped"
    assert stopped["reason"] == "The kernel was restarted while the cell waited for this run."
    task.send("resume")
    task.until(lambda detail: detail["answer"] == "Done.")
    assert "The kernel was restarted while this call ran." in model.requests[1].results[0]
    assert "gone" in model.requests[1].text
    assert [remark["kind"] for remark in task.view()["remarks"]] == ["kernel"]


def test_a_shutdown_under_a_paused_cell_gives_its_reason_too(model, fresh_kernel):
    model.script(python("1"))
    _, task = fresh_kernel.agent("%xagent Go.")
    task.until(lambda detail: detail["approvals"] and detail["blocking"])
    task.send("pause")
    task.wait("paused")
    fresh_kernel.close()
    assert "The kernel was shut down" in task.until(lambda detail: detail["outcome"])["reason"]


def test_the_culler_spares_the_kernels_of_live_runs_until_they_end(model, start_server):
    culling = {"cull_idle_timeout": 1, "cull_interval": 1}
    server = start_server(*(f"--MappingKernelManager.{k}={v}" for k, v in culling.items()))

    def kernels():
        return {kernel["id"] for kernel in server.json("GET", "api/kernels")}

    gate = Gate()
    model.script(python("x = 42"), python("x", gate), say("Done."))
    task = server.task()
    task.decide()
    gate.wait()
    ours = kernels()
    for state in "running", "waiting_for_user":
        task.wait(state)
        idle = server.json("POST", "api/kernels")["id"]  # It is younger, and so goes no sooner.
        until(lambda: idle not in kernels())  # noqa: B023
        assert kernels() == ours
        gate.open()
    task.decide()
    task.wait("completed")
    assert printed(task.calls()[1]) == "42"
    until(lambda: not kernels())


def test_ended_tasks_leave_the_memory_and_still_update_their_cell(model, start_server, tmp_path):
    counts = tmp_path / "counts"
    counts.touch()
    (tmp_path / "config.py").write_text(COUNTER.format(path=str(counts)))
    server = start_server(f"--config={tmp_path / 'config.py'}")
    kernel = server.kernel()
    model.respond = lambda request: say(f"To {request.last[-6:]}")
    kernel.run("%load_ext xagent_jupyter\nimport gc, xagent_jupyter as x")
    for _ in range(3):
        cell, task = kernel.agent("%xagent --out answer First.", cell_id="same")
        cell.wait()
    kernel.run(f"held = [x.start('Go.') for _ in range({RECENT + 1})]")

    def only_the_recent_are_held():
        seen = counts.read_text()
        server.process.send_signal(signal.SIGUSR2)
        return int(until(lambda: counts.read_text()[len(seen) :])) <= RECENT

    until(only_the_recent_are_held)
    kernel.run("del held; gc.collect()")
    # The one that the cell shows, and the last, for --continue.
    assert kernel.value("len(x.kernel.session.current().handles)") == 2
    task.say("Again.")
    kernel.receive_until(lambda: cell.record["runs"][-1]["answer"] == "To Again.")
    assert kernel.value("answer") == "To Again."
