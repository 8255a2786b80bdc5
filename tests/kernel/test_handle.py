from support.scripted import Gate, python, say
from support.server import Task, until


def started(server, kernel, arguments="'Go.'"):
    kernel.run(f"import xagent_jupyter\ntask = xagent_jupyter.start({arguments})")
    return Task(server, kernel.value("task.task_id"))


def test_start_returns_at_once_and_wait_returns_the_answer(model, server, kernel):
    model.script(python("z = 1"), say("Set."))
    started(server, kernel).wait("waiting_for_user")
    until(lambda: kernel.value("task.state") == "waiting_for_user")
    assert kernel.value("[task.answer, task.approvals[0]['arguments']]") == [
        None,
        {"code": "z = 1"},
    ]
    cell = kernel.run("task.allow()\nanswer = task.wait()")
    assert kernel.value("[answer, task.answer, task.outcome, z]") == [
        "Set.",
        "Set.",
        "completed",
        1,
    ]
    assert cell.record["runs"][0]["answer"] == "Set."


def test_the_handle_has_the_cards_controls(model, server, kernel):
    model.script(python("1"), python("2"), say("Done."))
    task = started(server, kernel)
    task.wait("waiting_for_user")
    kernel.run("task.pause()")
    task.wait("paused")
    kernel.run("task.hold('Held.'); task.resume(); task.steer('Steered.'); task.deny(reason='No')")
    task.until(lambda detail: [call["id"] for call in detail["approvals"]] == ["c2"])
    kernel.run("task.send('Queued.'); task.cancel()")
    assert [m["text"] for m in task.wait("paused")["inbox"]] == ["Held.", "Queued."]
    assert model.requests[1].last == "Steered."
    assert kernel.submit("task.wait()").wait().error == "AgentError: Stopped."


def test_a_wait_that_times_out_leaves_the_task_running(model, server, kernel):
    gate = Gate()
    model.script(say("Done.", gate=gate))
    task = started(server, kernel)
    assert "TimeoutError" in kernel.submit("task.wait(0.05)").wait().error
    assert not task.get()["blocking"]
    gate.open()
    task.wait("completed")


def test_a_wait_that_is_sent_the_stream_times_out_while_text_still_comes(model, kernel):
    model.script(say("word " * 3000, pace=0.01))
    # VS Code's cells are relayed: the kernel is sent every change, as it is in a terminal.
    code = "import xagent_jupyter\nxagent_jupyter.start('Go.').wait(1)"
    assert "TimeoutError" in kernel.submit(code, cell_id="vscode-1").wait().error


def test_the_widget_goes_in_a_box_and_its_state_can_be_observed(model, server, kernel):
    gate = Gate()
    model.script(say("One.", gate=gate), say("Two."))
    task = started(server, kernel)
    cell = kernel.run(
        "import ipywidgets\n"
        "def changed(change):\n"
        "    if change.new == 'completed' and not task.head['turn'] > 1: task.send('Again.')\n"
        "task.widget.observe(changed, 'state')\n"
        "ipywidgets.VBox([task.widget])"
    )
    assert "application/vnd.jupyter.widget-view+json" in cell.displays[0]["data"]
    gate.open()
    task.until(lambda detail: detail["answer"] == "Two.")
    assert kernel.run("task.wait();").displays == []
    assert kernel.value("task.widget.state") == "completed"
