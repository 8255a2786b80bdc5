import os
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from support.commands import ended, gate, started
from support.forked import ForkedServer
from support.scripted import call, say
from support.server import printed, until

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
HOSTS = ["box", "unknown", "changed", "keyless", "-V"]

pytestmark = pytest.mark.skipif(not SSHD, reason="OpenSSH's server is not installed")


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """A client's config for an sshd on loopback. It asks for all that the tool must overrule."""
    folder = tmp_path_factory.mktemp("ssh")
    for name in "host", "user", "other":
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True
        )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nPasswordAuthentication no\n"
        f"KbdInteractiveAuthentication no\nSetEnv HOME={folder}\n"
    )
    keys = {name: (folder / f"{name}.pub").read_text() for name in ("host", "other")}
    (folder / "known").write_text(f"box {keys['host']}changed {keys['other']}")
    (folder / "config").write_text(
        "Host unknown\nHostKeyAlias unknown\nHost changed\nHostKeyAlias changed\n"
        f"Host keyless\nPubkeyAuthentication no\nHost *\nHostName 127.0.0.1\nPort {port}\n"
        f"HostKeyAlias box\nIdentityFile {folder}/user\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {folder}/known\nStrictHostKeyChecking no\nRequestTTY force\n"
        f"ForwardAgent yes\nIdentityAgent {folder}/agent\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Debian makes it when it starts the service.
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen([SSHD, "-D", "-e", "-f", folder / "sshd_config"], **quiet) as sshd,
        subprocess.Popen(["ssh-agent", "-D", "-a", folder / "agent"], **quiet) as agent,
    ):
        try:
            until(lambda: listens(port))
            yield folder / "config"
        finally:
            sshd.terminate()
            agent.terminate()


@pytest.fixture(scope="module")
def ssh_server(config, model_server, tmp_path_factory):
    arguments = [f"--XAgent.ssh_config={config}", *(f"--XAgent.ssh_hosts={h}" for h in HOSTS)]
    with ForkedServer(
        tmp_path_factory.mktemp("server"), model_server.environment, arguments
    ) as server:
        yield server


@pytest.fixture
def start(ssh_server, model):
    def start(command, host="box", allow=True):
        model.script(call("ssh_command", host=host, command=command), say("Done."))
        task = ssh_server.task(approve="auto")
        if allow:
            task.decide()
        return task

    yield start
    ssh_server.tidy()


def result(task):
    task.wait("completed")
    (made,) = task.calls()
    return made["status"], printed(made)


def test_it_is_not_offered_without_hosts(server, model):
    model.script(say("Done."))
    server.task().wait("completed")
    assert "ssh_command" not in model.requests[0].tools


def test_it_asks_even_with_auto_approve_and_its_output_is_live(start, tmp_path):
    command = f'echo "it\'s" $((1 + 1)); {gate(tmp_path / "go")}'
    task = start(command, allow=False)
    (approval,) = task.wait("waiting_for_user")["approvals"]
    assert approval["shown"] == [{"text": command, "language": "bash", "label": "On box"}]
    task.decide()
    until(lambda: printed(task.calls()[0]) == "it's 2")
    (tmp_path / "go").touch()
    assert result(task) == ("done", "it's 2")


def test_the_command_gets_no_input_terminal_or_agent_and_keeps_its_code(start):
    task = start('cat; echo "[$SSH_TTY$SSH_AUTH_SOCK]"; exit 255')
    assert result(task) == ("error", "[]\nThe command exited with code 255.")


def test_only_listed_hosts_are_offered_or_reached(start, model):
    status, told = result(start("true", host="elsewhere", allow=False))
    assert (status, told.startswith("'elsewhere' is not listed.")) == ("error", True)
    tools = {tool["function"]["name"]: tool["function"] for tool in model.requests[0]["tools"]}
    assert tools["ssh_command"]["parameters"]["properties"]["host"]["enum"] == HOSTS


@pytest.mark.parametrize(
    ("host", "words"),
    [
        ("unknown", "is not known, so nothing was run. The user must run `ssh -F "),
        ("changed", "has changed, so nothing was run."),
        ("keyless", "Permission denied"),
    ],
)
def test_a_refused_connection_is_explained_in_one_line(start, tmp_path, host, words):
    status, told = result(start(f"touch {tmp_path}/ran", host))
    assert (status, words in told, "\n" in told) == ("error", True, False), told
    assert not (tmp_path / "ran").exists()


def test_a_host_is_never_read_as_an_option(start):
    assert "OpenSSH" not in result(start("true", "-V"))[1]  # As an option, it prints the version.


def test_stop_now_ends_the_remote_command(start, tmp_path):
    task = start(f"trap '' TERM; echo $$ > {tmp_path}/pid; exec sleep 600")
    process = started(tmp_path / "pid")
    task.send("stop")
    task.wait("paused")
    until(lambda: ended(process))
