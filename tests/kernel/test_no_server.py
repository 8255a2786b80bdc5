"""nbclient, papermill, nbval and a terminal: the magic starts a private server."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pexpect
import psutil
import pytest
from support.forked import ForkedServer
from support.scripted import call, fail, python, say
from support.server import clean_environment, until

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
RECORD = "application/vnd.xagent.task+json"
# `jupyter console` prompts as soon as the kernel answers on the shell channel. Its IOPub channel
# can connect up to 200 ms later, and what the kernel publishes until then is dropped. If that is
# the first cell's "idle", the console waits for ever. So it is made to wait for both channels.
CONSOLE_CONFIG = """
from jupyter_console.ptshell import ZMQTerminalInteractiveShell as Shell

def init_kernel_info(self, original=Shell.init_kernel_info):
    original(self)
    self.client.wait_for_ready(self.kernel_timeout)

Shell.init_kernel_info = init_kernel_info
"""


@pytest.fixture
def environment(model, tmp_path):
    yield clean_environment(tmp_path / "home") | model.environment

    def ours(process):
        return (process.info["environ"] or {}).get("HOME") == str(tmp_path / "home")

    until(lambda: not any(map(ours, psutil.process_iter(["environ"]))))


@pytest.fixture
def execute(environment, tmp_path):
    def execute(*cells, tool="nbclient"):
        sources = ["%load_ext xagent_jupyter", *cells]
        notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
        nbformat.write(notebook, tmp_path / "in.ipynb")
        command = {
            "nbclient": "jupyter execute --allow-errors --output=out in.ipynb",
            "nbconvert": "jupyter nbconvert --execute --to notebook --output out in.ipynb",
            "papermill": "papermill in.ipynb out.ipynb",
        }[tool]
        done = subprocess.run(command.split(), cwd=tmp_path, env=environment, capture_output=True)
        assert (tmp_path / "out.ipynb").exists(), done.stderr.decode()
        return [cell.outputs for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells[1:]]

    return execute


@pytest.mark.parametrize("tool", ["nbclient", "nbconvert", "papermill"])
def test_a_notebook_runs_unattended_and_leaves_no_process(model, execute, tool):
    model.script(python("z = 42"), say("It is set."))
    (card,), (printed,) = execute(
        "%%xagent --approve auto --background\nSet z.", "print(z)", tool=tool
    )
    assert set(card.data) == {RECORD, "text/html", "text/plain"}
    assert "It is set." in card.data["text/html"]
    assert printed.text == "42\n"


def test_with_nobody_to_ask_a_cell_fails_and_says_why(model, execute):
    model.script(python("z = 1"), call("ask_user", question="Which?"), fail(401, "Bad key"))
    approval, question, key, (printed,) = execute(
        "%xagent One.", "%xagent Two.", "%xagent Three.", "print('z' in dir())"
    )
    assert "run the cell with --approve auto" in approval[-1].evalue
    assert approval[0].data[RECORD]["view"]["calls"][0]["status"] == "not_run"
    assert "a question that nobody can answer here: Which?" in question[-1].evalue
    assert "Check OPENAI_API_KEY. HTTP 401: Bad key." in key[-1].evalue
    assert [len(outputs[-1].traceback) for outputs in (approval, question, key)] == [1, 1, 1]
    assert printed.text == "False\n"


def test_the_private_server_ends_with_a_kernel_that_is_killed(model, environment, tmp_path):
    model.script(python("import os; os.kill(os.getpid(), 9)"))
    code = "import xagent_jupyter; xagent_jupyter.start('Go.', approve='auto').wait()"
    command = [sys.executable, "-m", "IPython", "-c", code]
    assert subprocess.run(command, cwd=tmp_path, env=environment).returncode == -9


def test_a_kernel_from_a_server_without_the_agent_never_starts_a_private_one(model, tmp_path):
    arguments = ["--ServerApp.jpserver_extensions=xagent_jupyter=False"]
    with ForkedServer(tmp_path, model.environment, arguments, ready="jpserver") as server:
        kernel = server.kernel()
        kernel.run("%load_ext xagent_jupyter")
        assert "server does not run the agent" in kernel.submit("%xagent Hi.").wait().error


@pytest.mark.parametrize("program", ["IPython", "jupyter_console"])
def test_a_terminal_streams_text_and_asks_at_the_prompt(model, environment, tmp_path, program):
    model.script(python("z = 6 * 7  # \x1b[2K"), say("It is ready."))
    config = tmp_path / "home" / ".jupyter" / "jupyter_console_config.py"
    config.parent.mkdir()
    config.write_text(CONSOLE_CONFIG)
    arguments = ["-m", program, "--simple-prompt"]
    shell = pexpect.spawn(sys.executable, arguments, cwd=tmp_path, env=environment, timeout=60)
    for expected, typed in [
        ("In [1]", "%load_ext xagent_jupyter"),
        ("In [2]", "%xagent what is z?"),
        ("z = 6 * 7  # ⟨U+001B⟩[2K", None),
        ("Allow?", "y"),
        ("It is ready.", None),
        ("In [3]", "z + 1"),
        ("43", "exit"),
    ]:
        shell.expect_exact(expected.encode())
        if typed:
            shell.sendline(typed)
    shell.expect(pexpect.EOF)


def test_the_example_notebooks_pass_nbval(model, environment, tmp_path):
    config = tmp_path / "home" / ".jupyter" / "jupyter_server_config.py"
    config.parent.mkdir()
    config.write_text("c.XAgent.approval_mode = 'auto'")
    code = python("mass = counts = df.groupby('species').size()")
    model.respond = lambda request: say("Gentoo.") if request.results else code
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "-p", "no:cacheprovider", NOTEBOOKS]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "species (str: 'Adelie', 'Gentoo', 'Chinstrap')" in model.requests[0].text


def test_the_recorded_think_example_replays_with_no_model(model, environment):
    command = ["jupyter", "xagent", "replay", NOTEBOOKS / "think.ipynb", "--approve", "auto"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, model.requests) == (0, []), done.stdout + done.stderr


def test_the_command_line_runs_lists_and_shows_a_task(model, environment, tmp_path):
    def command(*arguments):
        return subprocess.run(
            ["jupyter", "xagent", *arguments],
            cwd=tmp_path,
            env=environment,
            input="",
            capture_output=True,
            text=True,
        )

    assert command("list").stdout == "No tasks.\n"
    model.script(python("# Multiply\n6 * 7"), say("It is 42."), python("1"))
    done = command("run", "--approve", "auto", "What is 6 × 7?")
    assert (done.returncode, done.stdout.splitlines()[:3]) == (0, ["● Multiply", "42", "It is 42."])
    assert done.stdout.splitlines()[3].startswith("Completed · Balanced")
    asked = command("run", "Again.")
    assert (asked.returncode, asked.stderr.endswith("use --approve auto.\n")) == (1, True)

    (row,) = command("list", "what is").stdout.splitlines()
    assert " ".join(row.split()[3:]) == "completed What is 6 × 7?"
    assert "1. Multiply (done)\n   # Multiply\n   6 * 7\n   → 42\n\nIt is 42." in (
        command("show", row[:8]).stdout
    )
    assert command("show", "zz").stderr == "jupyter xagent show: No task's id begins with 'zz'.\n"
