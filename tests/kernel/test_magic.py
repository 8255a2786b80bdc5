import re

import pytest
from support.scripted import Gate, call, fail, python, say
from support.server import printed, until

PROMPT = r'why {a: 1}, \sqrt{2}, f"{n:.1f}" }'


def test_the_agent_works_on_live_variables_once_allowed(model, kernel):
    kernel.run("import pandas as pd\ndf = pd.DataFrame({'region': ['N', 'S'], 'sales': [3, 4]})")
    code = "# Total the sales\ntotal = int(df.sales.sum())\ntotal"
    model.script(python(code), say("It is **7**."))
    cell, task = kernel.agent("%%xagent\nWhat is the total?")

    waiting = task.wait("waiting_for_user")
    assert [(a["tool"], a["arguments"]) for a in waiting["approvals"]] == [
        ("run_python", {"code": code})
    ]
    assert "df: pandas DataFrame, 2 rows × 2 columns: region (" in model.requests[0].text
    task.decide()

    assert cell.wait().status == "ok"
    assert kernel.value("total") == 7
    assert model.requests[1].results == ["7"]
    run = cell.record["runs"][0]
    assert (run["answer"], run["summary"]["variables"]) == ("It is **7**.", ["total"])
    assert cell.record["steps"][0]["title"] == "Total the sales"


@pytest.mark.parametrize(
    ("cell", "prompt"),
    [
        (f"%%xagent\n{PROMPT}", PROMPT),
        (f"%xagent {PROMPT}", PROMPT),
        ("%xagent what is in df?", "what is in df?"),
        ("%xagent what's in $n and df??", "what's in $n and df??"),
        ("%xagent --mode flash  is (this ''' odd?", "is (this ''' odd?"),
        ("%xagent -- --why not?", "--why not?"),
        ("%xagent\nwhat is\n\nin df?", "what is\n\nin df?"),
        ("\n%xagent --mode=flash\nwhat is df?", "what is df?"),
        ("%%xagent --mode flash first\nsecond", "first\nsecond"),
        ("%%xagent\n>>> 1 + 1\n... 2\nIn [1]: x;", ">>> 1 + 1\n... 2\nIn [1]: x;"),
        ("%%xagent\n    indented\n!ls $n", "    indented\n!ls $n"),
        ("x = 1\nif x:\n    %xagent is x {x}?\ny = 2", "is x {x}?"),
    ],
)
def test_the_prompt_reaches_the_model_letter_for_letter(model, kernel, cell, prompt):
    kernel.run("n = 3")
    model.script(say("Yes."))
    kernel.run(cell)
    assert model.requests[0].last == prompt


def test_the_magics_name_in_a_string_is_left_alone(kernel):
    kernel.run('text = """\n%xagent what?\n"""')
    assert kernel.value("text") == "\n%xagent what?\n"


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%%xagent", "The prompt is empty."),
        ("%%xagent\n  \n", "The prompt is empty."),
        ("%xagent", "The prompt is empty."),
        ("%%xagent --colour\nHi", "Unrecognized arguments: --colour"),
        ("%%xagent --mode fast\nHi", "invalid choice: 'fast'"),
        ("%%xagent --budget -1\nHi", "budget"),
        ("%%xagent --out 1x\nHi", "'1x' is not a variable name"),
        ("%%xagent --model gpt\nHi", "Unknown model 'gpt'"),
        ("%%xagent --model nosuch:m\nHi", "there is no provider 'nosuch'"),
        ("%%xagent --attach 'no such.csv'\nHi", "There is no file 'no such.csv'"),
    ],
)
def test_bad_input_gets_one_line_and_starts_nothing(server, kernel, cell, message):
    before = server.tasks()
    error = kernel.submit(cell).wait().error
    assert message in error
    assert "\n" not in error
    assert server.tasks() == before


def test_run_all_keeps_its_order_around_an_approval(model, kernel):
    model.script(python("z = 41 + 1"), say("Set."))
    first, task = kernel.agent("%%xagent\nSet z.")
    second = kernel.submit("print(z)")
    task.decide()
    assert (second.wait().text, first.text, first.status) == ("42\n", "", "ok")


def test_denied_code_never_runs_and_the_model_hears_why(model, kernel):
    model.script(python("ran = True"), say("As you wish."))
    cell, task = kernel.agent("%%xagent\nGo.")
    task.decide(allow=False, reason="Not today")
    assert cell.wait().status == "ok"
    assert kernel.value("'ran' in dir()") is False
    assert model.requests[1].results == ["The user denied this call. Their reason: Not today"]


def test_a_failed_run_raises_one_line_that_names_the_cause(model, kernel):
    model.script(fail(401, "Incorrect API key provided"))
    error = kernel.submit("%xagent Hi").wait().error
    assert error == (
        "AgentError: Failed: The key for openai-chat:scripted was refused. Check OPENAI_API_KEY. "
        "HTTP 401: Incorrect API key provided."
    )


LONG = """
import os, time
print("working", flush=True)
while not os.path.exists({flag!r}):
    time.sleep(0.01)
done = True
"""


def test_a_long_step_shows_its_output_and_finishes_when_left_alone(model, kernel, tmp_path):
    model.script(python(LONG.format(flag=str(tmp_path / "go"))), say("Done."))
    cell, task = kernel.agent("%%xagent --approve auto\nWork.")
    until(lambda: [printed(c) for c in task.calls()] == ["working"])
    (tmp_path / "go").touch()
    assert cell.wait().status == "ok"
    assert kernel.value("done") is True


@pytest.mark.parametrize("how", ["stop", "interrupt"])
@pytest.mark.parametrize(
    "work",
    [
        "while True: pass",
        "time.sleep(999)",
        "re.match('(a*)*b', 'a' * 99)",
        "os.system('sleep 999'); time.sleep(999)",
        "await asyncio.sleep(999)",
        "while True:\n    try: time.sleep(999)\n    except: pass",
    ],
)
def test_stop_now_interrupts_the_code_and_spares_the_variables(model, kernel, how, work):
    kernel.run("import asyncio, os, re, time\nkept = 1")
    code = f"print('working'); time.sleep(0.15)\n{work}\ndone = True"
    if work.startswith("os.system"):
        code = "os.system('echo working; sleep 999') and 1 / 0\ndone = True"
    model.script(python(code))
    cell, task = kernel.agent("%%xagent --approve auto\nWork.")
    until(lambda: [printed(c) for c in task.calls()] == ["working"])
    task.send("stop") if how == "stop" else kernel.control("interrupt")

    assert cell.wait().error == "AgentError: Stopped."
    assert task.statuses() == ["interrupted"]
    assert kernel.value("[kept, 'done' in dir()]") == [1, False]


def test_interrupting_the_kernel_closes_the_models_stream(model, kernel):
    gate = Gate()
    model.script(say("Half an", gate=gate))
    cell, task = kernel.agent("%xagent Go.")
    until(lambda: [reply["text"] for reply in task.view()["replies"]] == ["Half an"])
    kernel.control("interrupt")
    assert cell.wait().error == "AgentError: Stopped."
    assert [(r["text"], r["partial"]) for r in cell.record["replies"]] == [("Half an", True)]


def test_a_background_task_frees_the_kernel_and_updates_its_cell(model, kernel):
    model.script(python("late = early + 1"), say("Added."))
    cell, task = kernel.agent("%%xagent --background --out said\nAdd one.")
    assert cell.wait().status == "ok"
    count = kernel.run("early = 1\nprint(get_ipython().execution_count)").text
    task.decide()
    kernel.receive_until(lambda: cell.record["head"]["state"] == "completed")
    assert kernel.value("[late, said, get_ipython().execution_count]") == [
        2,
        "Added.",
        int(count) + 1,
    ]


def test_a_background_call_outlives_a_failing_cell_ahead_of_it(model, kernel, tmp_path):
    model.script(python("late = 1"), say("Done."))
    cell, task = kernel.agent("%%xagent --background\nGo.")
    task.wait("waiting_for_user")
    failing = kernel.submit(LONG.format(flag=str(tmp_path / "go")) + "1 / 0")
    kernel.receive_until(lambda: failing.text)
    task.decide()
    task.wait("running")
    (tmp_path / "go").touch()
    task.wait("completed")
    assert (failing.wait().status, cell.status, kernel.value("late")) == ("error", "ok", 1)


def test_stop_keeps_a_call_that_waits_for_a_busy_kernel_from_running(model, kernel, tmp_path):
    model.script(python("ran = True"))
    _, task = kernel.agent("%%xagent --background\nGo.")
    task.wait("waiting_for_user")
    busy = kernel.submit(LONG.format(flag=str(tmp_path / "go")))
    kernel.receive_until(lambda: busy.text)
    task.decide()
    task.send("stop")
    task.wait("paused")
    (tmp_path / "go").touch()
    assert busy.wait().status == "ok"
    assert (task.statuses(), kernel.value("'ran' in dir()")) == (["not_run"], False)


def test_the_cards_button_frees_the_kernel_while_paused(model, kernel):
    model.script(python("x = 1"), say("Done."))
    cell, task = kernel.agent("%xagent Go.")
    task.until(lambda detail: detail["approvals"] and detail["blocking"])
    task.send("pause")
    assert task.wait("paused")["blocking"]
    task.send("background")
    assert cell.wait().status == "ok"
    task.decide()
    task.send("resume")
    task.wait("completed")
    assert kernel.value("x") == 1


@pytest.mark.parametrize(
    "blocker", ["%xagent Second.", "import xagent_jupyter\nxagent_jupyter.start('Second.').wait()"]
)
def test_a_background_task_gets_the_kernel_while_another_blocks_it(model, kernel, blocker):
    gate = Gate()
    model.script(python("first = 1"), say("One."), when="First.")
    model.script(say("Two.", gate=gate), when="Second.")
    _, first = kernel.agent("%%xagent --background\nFirst.")
    first.wait("waiting_for_user")
    cell, _ = kernel.agent(blocker)
    gate.wait()
    first.decide()
    first.wait("completed")
    gate.open()
    assert cell.wait().status == "ok"
    assert kernel.value("first") == 1


def test_stopping_a_background_task_leaves_the_blocking_one_alone(model, kernel):
    gate = Gate()
    model.script(python("import time; print('working'); time.sleep(999)"), when="First.")
    model.script(say("Two.", gate=gate), when="Second.")
    _, first = kernel.agent("%%xagent --background\nFirst.")
    first.wait("waiting_for_user")
    cell, _ = kernel.agent("%xagent Second.")
    gate.wait()
    first.decide()
    until(lambda: printed(first.calls()[0]))
    first.send("stop")
    first.wait("paused")
    gate.open()
    assert cell.wait().status == "ok"


def test_the_cell_blocks_until_queued_turns_have_ended(model, kernel):
    gate = Gate()
    model.script(say("One.", gate=gate), say("Two."))
    cell, task = kernel.agent("%%xagent --out said\nFirst.")
    gate.wait()
    task.say("Second.")
    gate.open()
    cell.wait()
    assert [run["answer"] for run in cell.record["runs"]] == ["One.", "Two."]
    assert kernel.value("said") == "Two."


def test_continue_adds_a_turn_that_shows_under_its_own_cell(model, kernel):
    model.script(say("One."), python("x = 1"), say("Two."))
    first, task = kernel.agent("%xagent First.")
    first.wait()
    second = kernel.run("%%xagent --continue --approve auto\nSecond.")
    assert second.record["head"]["task_id"] == task.id
    assert [m["content"] for m in model.requests[1].messages if m["role"] == "assistant"] == [
        "One."
    ]
    assert [run["prompt"] for run in second.record["runs"]] == ["Second."]
    assert [run["prompt"] for run in task.view()["runs"]] == ["First."]
    assert task.view()["head"]["continued"]


def test_continue_needs_an_earlier_task(fresh_kernel):
    error = fresh_kernel.submit("%xagent --continue Go on.").wait().error
    assert error == "AgentError: There is no earlier task to continue."


def test_attached_files_are_in_the_workspace_before_the_first_request(model, server, kernel):
    (server.root / "my data.bin").write_bytes(bytes(range(256)) * 9000)
    (server.root / "empty.txt").touch()
    model.script(say("Seen."))
    cell, task = kernel.agent('%%xagent --attach "my data.bin" --attach empty.txt\nLook.')
    cell.wait()
    copy = server.data / "workspaces" / task.id / "uploads" / "my data.bin"
    assert copy.read_bytes() == bytes(range(256)) * 9000
    assert f"{copy} (2,304,000 bytes)" in model.requests[0].text
    assert "empty.txt (0 bytes)" in model.requests[0].text


def test_a_cell_that_was_run_again_is_told_once(model, fresh_kernel):
    fresh_kernel.run("rate = 1  # old", cell_id="a")
    fresh_kernel.run("rate = 2  # new", cell_id="a")
    fresh_kernel.submit("db = connect(password='hunter2hunter2')").wait()
    model.script(say("Hi."))
    fresh_kernel.run("%xagent Hi.")
    assert re.sub("Versions: .*\n", "", model.requests[0].messages[1]["content"]) == (
        "Variables in the kernel:\n- rate: int, 2\n\nCells run so far:\n[1] rate = 2  # new\n"
        "[2] db = connect(password='[masked secret]')\n"
        "→ failed with NameError: name 'connect' is not defined"
    )


def test_inspect_variable_never_asks_and_never_evaluates(model, kernel):
    kernel.run("numbers = [1, 2, 3]\napi_key = 'not-in-the-environment'")
    names = "numbers", "numbers.pop()", "nothing", "api_key"
    model.script(sum((call("inspect_variable", name=n) for n in names), say("")), say("Seen."))
    kernel.run("%xagent Look.")
    seen, expression, missing, secret = model.requests[1].results
    assert seen == "numbers: list, length 3\n[1, 2, 3]"
    assert "plain variable name" in expression
    assert "There is no variable nothing" in missing
    assert "not-in-the-environment" not in secret
    assert kernel.value("numbers") == [1, 2, 3]


def test_loading_the_extension_imports_next_to_nothing(server):
    kernel = server.kernel()
    kernel.run("%load_ext autoreload\nimport sys\nbefore = set(sys.modules)")
    kernel.run("%load_ext xagent_jupyter")
    loaded = kernel.value("[m for m in set(sys.modules) - before if not m.startswith('xagent')]")
    kernel.close()
    assert loaded == []


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("%%xagent --mo", ["--mode", "--model"]),
        ("%xagent --background --mode b", ["balanced"]),
        ("%%xagent --approve a", ["ask", "auto"]),
    ],
)
def test_tab_completes_the_options(kernel, typed, offered):
    matches = f"get_ipython().complete('', {typed!r}, {len(typed)})[1]"
    assert set(offered) <= set(kernel.value(matches))


def test_an_interrupt_that_the_code_catches_still_stops_the_run_and_its_child(model, kernel):
    code = (
        "import subprocess, time\nopen('part', 'w')\n"
        "child = subprocess.Popen(['sleep', '999'], start_new_session=True)\n"
        "try: print('working'); time.sleep(999)\nexcept KeyboardInterrupt: pass"
    )
    model.script(python(code) + python("later = 1"))
    cell, task = kernel.agent("%xagent --approve auto Go.")
    until(lambda: task.calls() and printed(task.calls()[0]))
    kernel.control("interrupt")
    assert cell.wait().error == "AgentError: Stopped."
    assert (task.statuses(), kernel.value("child.wait(30)")) == (["interrupted", "not_run"], -15)
    summary = task.get()["runs"][0]["summary"]
    assert (summary["variables"], summary["files"]) == (["child"], ["part"])


@pytest.mark.parametrize("op", ["Upload", "Begin", "Watch", "Block", "Record"])
def test_an_interrupt_at_any_point_of_the_start_leaves_nothing_working(model, server, kernel, op):
    (server.root / "small.csv").write_text("a,b\n")
    model.script(python("1"), when="First.")
    model.script(say("Done."), when="Second.")
    kernel.run(
        "from xagent_jupyter.kernel.link.connection import Connection\n"
        "def ask(self, request, real=Connection.ask):\n"
        "    answer = real(self, request)\n"
        f"    if type(request).__name__ == {op!r}:\n"
        "        Connection.ask = real; raise KeyboardInterrupt\n"
        "    return answer\n"
        "Connection.ask = ask"
    )
    error = kernel.submit("%xagent --attach small.csv First.").wait().error
    assert error == "AgentError: Stopped."
    cell, task = kernel.agent("%xagent --attach small.csv Second.")
    cell.wait()
    until(lambda: all(other.get()["outcome"] for other in server.tasks()[:2]))
    files = server.json("GET", f"api/chat/workspace/{task.id}/files")["files"]
    assert [(file["name"], file["size"]) for file in files] == [("small.csv", 4)]


def test_continue_waits_for_the_last_task_and_never_answers_its_question(model, kernel):
    model.script(call("ask_user", question="Which?"), say("One."), say("Two."))
    _, task = kernel.agent("%xagent --background First.")
    task.wait("waiting_for_user")
    cell = kernel.submit("%xagent --continue Second.")
    task.until(lambda detail: detail["blocking"])
    task.say("That.")
    assert [run["answer"] for run in cell.wait().record["runs"]] == ["Two."]
    assert model.requests[1].results == ["That."]


def test_a_continue_that_is_refused_leaves_the_last_tasks_options_alone(model, kernel):
    model.script(python("ran = True"))
    _, task = kernel.agent("%xagent --background First.")
    task.wait("waiting_for_user")
    cell = kernel.submit("%xagent --continue --approve bypass Second.")
    task.until(lambda detail: detail["blocking"])
    task.send("background")
    assert "The last task is still working." in cell.wait().error
    assert task.statuses() == ["pending_approval"]


def test_a_call_that_waits_for_the_kernel_asks_once_its_waiver_is_gone(model, kernel, tmp_path):
    gate = Gate()
    model.script(python("ran = True", gate))
    _, task = kernel.agent("%xagent --background --approve auto Go.")
    busy = kernel.submit(LONG.format(flag=str(tmp_path / "go")))
    kernel.receive_until(lambda: busy.text)
    gate.open()
    until(task.calls)
    task.send("configure", approve="ask")
    (tmp_path / "go").touch()
    task.wait("waiting_for_user")
    assert kernel.value("'ran' in dir()") is False


def test_a_task_that_a_cell_waits_for_cannot_be_deleted(model, server, kernel):
    model.script(python("1"))
    cell, task = kernel.agent("%xagent Go.")
    task.until(lambda detail: detail["approvals"] and detail["blocking"])
    task.send("pause")
    task.wait("paused")
    assert server.http.delete(task.path).status_code == 409
    task.send("stop")
    assert cell.wait().error == "AgentError: Stopped."
