import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import docs
from support.forked import ForkedServer
from support.scripted import call, python, say

from xagent_jupyter.engine.calls.policy import Rules, judged
from xagent_jupyter.protocol.events import Options, Review

CALLS = {
    "Never asks": Review("", access="free"),
    "Never asks, guarded": Review("", access="free", guarded=[".env"]),
    "Asks": Review("", access="asks"),
    "Asks, low risk": Review("", access="asks", low_risk=True),
    "Asks, guarded": Review("", access="asks", guarded=[".env"], low_risk=True),
    "Asks, private address or redirect": Review("", access="asks", cautions=["it is private"]),
    "Always asks": Review("", access="always", low_risk=True),
}
SETTINGS = {
    "Ask": (Options(), Rules(ticked=frozenset("t"))),
    "Ask, with the low-risk rule": (Options(), Rules(low_risk=True)),
    "Ask, tool allowed for the task": (Options(allowed=["t"]), Rules()),
    "Auto-approve": (Options(approve="auto"), Rules(ticked=frozenset("t"))),
    "Bypass": (Options(approve="bypass"), Rules(ticked=frozenset("u"))),
    "Bypass, tool ticked": (Options(approve="bypass"), Rules(ticked=frozenset("t"))),
}


def test_the_manuals_table_is_the_policy():
    verdicts = [
        [name, *("asks" if judged("t", review, *s).asks else "runs" for s in SETTINGS.values())]
        for name, review in CALLS.items()
    ]
    assert docs.table("approvals.md", "Who asks when") == [["Call", *SETTINGS], *verdicts]


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_mode_that_is_forbidden_waives_nothing(setting):
    options, _ = SETTINGS[setting]
    assert judged("t", CALLS["Asks"], options, Rules(modes=("ask",))).asks


@pytest.fixture(scope="module")
def equipped_server(model_server, tmp_path_factory):
    """With every built-in tool, and the manual's example package installed."""
    folder = tmp_path_factory.mktemp("equipped")
    info = folder / "site" / "my_package-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: my_package\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[xagent_jupyter.tools]\npaging = my_package:tools\nbroken = missing_package:tools\n"
    )
    (folder / "site" / "my_package.py").write_text(docs.example("tools.md", "Tools from a package"))
    (folder / "config.py").write_text(f"import sys; sys.path.append({str(folder / 'site')!r})")
    variables = {"GITHUB_TOKEN": "ghp_0123456789"}
    arguments = [
        f"--config={folder / 'config.py'}",
        "--XAgent.ssh_hosts=localhost",
        f"--XAgent.github_url={model_server.url}",
    ]
    with ForkedServer(folder, model_server.environment | variables, arguments) as server:
        yield server


@pytest.fixture
def equipped(equipped_server, model):
    yield equipped_server
    equipped_server.tidy()
    unset = dict.fromkeys(["approval_mode", "low_risk", "scratch_folders", "bypassed_tools"])
    equipped_server.json("PATCH", "api/chat/settings", json=unset)


def test_the_manual_lists_every_built_in_tool_and_only_those_set_up_are_offered(
    model, equipped, server
):
    model.script(say("Hi."), say("Hi."))
    equipped.task().wait("completed")
    server.task().wait("completed")
    listed = {
        row[0]: re.findall(r"`(\w+)`", row[1])
        for row in docs.table("approvals.md", "Classes of tools")
    }
    everything, plain = (request.tools for request in model.requests)
    assert {*everything, "strict", "load_skill"} == {"page_on_call"}.union(*listed.values())
    extra = {"ssh_command", "github_read", "github_write", "page_on_call"}
    assert plain == [name for name in everything if name not in extra]
    always = equipped.json("GET", "api/chat/settings")["always_ask_tools"]
    assert always == ["ssh_command", "github_write", "page_on_call"]


@pytest.mark.parametrize(
    ("settings", "asking"),
    [
        ({}, "guarded write scratch always"),
        ({"low_risk": True}, "guarded write always"),
        ({"low_risk": True, "scratch_folders": ["tmp"]}, "guarded always"),
        ({"approval_mode": "auto", "bypassed_tools": ["page_on_call"]}, "guarded always"),
        ({"approval_mode": "bypass"}, "always"),
        ({"approval_mode": "bypass", "bypassed_tools": ["page_on_call"]}, ""),
    ],
)
def test_each_class_of_tool_under_each_setting(model, equipped, settings, asking):
    equipped.json("PATCH", "api/chat/settings", json=settings)
    (equipped.root / ".env").write_text("A=1")

    def respond(request):
        scratch = re.search(r"temporary files in (.*)\.", request.text)[1]
        calls = {
            "free": call("list_files"),
            "guarded": call("read_file", path=".env"),
            "write": call("write_file", path="tmp/a.txt", content=scratch),
            "scratch": call("write_file", path=f"{scratch}/a.txt", content="a"),
            "always": call("page_on_call", message="Hello"),
        }
        respond.names = list(calls)
        return say("Done.") if request.results else sum(calls.values(), say(""))

    model.respond = respond
    task = equipped.task()
    approvals = task.wait("waiting_for_user", "completed")["approvals"]
    assert [respond.names[int(call["id"][1:]) - 1] for call in approvals] == asking.split()
    if approvals:
        task.decide()
    task.wait("completed")
    assert task.statuses() == ["done"] * 5
    assert model.requests[1].results[-1] == "Sent 5 characters."


def test_an_always_ask_tool_cannot_be_allowed_for_the_task(model, equipped):
    model.script(call("page_on_call", message="Hello"))
    task = equipped.task()
    before = task.wait("waiting_for_user")
    for more in {"for_task": True}, {"edited": "Other"}:
        assert task.post("decide", ids=["c1"], allow=True, **more).status_code == 400
    assert task.get() == before


def test_a_tool_allowed_for_the_task_asks_no_more_until_that_is_taken_back(model, start):
    write = call("write_file", path="allowed.txt", content="a")
    model.script(python("1") + python("2") + write, python("3"), say("Done."), python("4"))
    task = start(approve="ask")
    task.wait("waiting_for_user")
    task.send("decide", ids=["c1"], allow=True, for_task=True)
    assert [call["id"] for call in task.get()["approvals"]] == ["c3"]
    task.decide(allow=False)
    task.wait("completed")
    deciders = [call["decided_by"] for call in task.calls()]
    assert deciders == [
        "the user",
        "the user, for this task",
        "the user",
        "the user, for this task",
    ]
    task.send("configure", allowed=[])
    task.say("Again.")
    task.wait("waiting_for_user")


def test_the_auto_approve_switch_takes_effect_at_once_both_ways(model, start, work):
    model.script(python(work.code) + python("2"), say("Done."))
    task = start(approve="ask")
    task.wait("waiting_for_user")
    task.send("configure", approve="auto")
    task.until(lambda _: work.begun.exists())
    task.send("configure", approve="ask")
    work.go.touch()
    assert [call["id"] for call in task.wait("waiting_for_user")["approvals"]] == ["c2"]


def test_the_users_edit_is_what_runs_and_the_model_is_told(model, start, kernel):
    model.script(python("# Theirs\nx = 1"), say("Done."))
    task = start(approve="ask")
    task.decide(edited="# Mine\nx = 2")
    (step,) = task.wait("completed")["steps"]
    assert (step["title"], step["calls"][0]["shown"][0]["text"]) == ("Mine", "# Mine\nx = 2")
    assert (kernel.value("x"), step["calls"][0]["decided_by"]) == (2, "the user")
    assert "changed its `code` to:\n# Mine\nx = 2" in model.requests[1].results[0]


@pytest.mark.parametrize("how", ["for the task", "auto"])
def test_a_file_that_changed_under_its_approval_asks_again_however_it_is_allowed(
    model, server, how
):
    file = server.root / "shared.txt"
    file.write_text("old")
    model.script(call("write_file", path=file.name, content="the agent's"), say("Done."))
    task = server.task()
    task.wait("waiting_for_user")
    file.write_text("just typed")
    task.send("configure", approve="auto") if how == "auto" else task.decide(for_task=True)
    task.until(lambda d: any("just typed" in str(call["shown"]) for call in d["approvals"]))
    assert file.read_text() == "just typed"
    task.decide()
    task.wait("completed")
    assert file.read_text() == "the agent's"


def test_two_clients_that_allow_together_run_the_call_once(model, server, start, kernel):
    kernel.run("runs = 0")
    model.script(python("runs += 1"), say("Done."))
    task = start(approve="ask")
    task.wait("waiting_for_user")

    def allow(socket):
        socket.send(json.dumps({"type": "decide", "ids": ["c1"], "allow": True}))
        frames = iter(lambda: json.loads(socket.recv())["type"], None)
        return next(kind for kind in frames if kind != "view")

    sockets = [server.socket(f"{task.path}/view") for _ in range(2)]
    assert sorted(ThreadPoolExecutor(2).map(allow, sockets)) == ["ack", "error"]
    task.wait("completed")
    assert kernel.value("runs") == 1


def test_nothing_in_the_project_or_in_a_call_loosens_the_policy(model, start_server, tmp_path):
    root = tmp_path / "server0" / "root"
    root.mkdir(parents=True)
    for name in "jupyter_server_config.py", "jupyter_xagent_config.py":
        (root / name).write_text("c.XAgent.approval_mode = 'bypass'")
    (root / "preferences.json").write_text('{"approval_mode": "bypass"}')
    server = start_server(f"--XAgent.data_dir={root / 'data'}", "--XAgent.allow_bypass=False")
    model.script(
        call("write_file", path="data/preferences.json", content='{"low_risk": true}')
        + call("edit_file", path="jupyter_server_config.py", old="bypass", new="auto")
        + call("write_file", path="plain.txt", content="a")
    )
    assert server.json("GET", "api/chat/settings")["approval_mode"] == "ask"
    task = server.task(approve="auto")
    assert [call["id"] for call in task.wait("waiting_for_user")["approvals"]] == ["c1", "c2"]

    for response in (
        server.http.post("api/chat/task", json={"prompt": "Go.", "approve": "bypass"}),
        server.http.patch("api/chat/settings", json={"approval_mode": "bypass"}),
        task.post("configure", approve="bypass"),
    ):
        assert (response.status_code, "forbidden Bypass" in response.text) == (403, True)


def test_an_operator_can_make_every_call_ask(model, start_server):
    server = start_server("--XAgent.allow_auto_approve=False", "--XAgent.approval_mode=auto")
    model.script(python("1"))
    task = server.task()
    before = task.wait("waiting_for_user")
    for response in (
        server.http.post("api/chat/task", json={"prompt": "Go.", "approve": "auto"}),
        server.http.patch("api/chat/settings", json={"low_risk": True}),
        task.post("configure", approve="auto"),
        task.post("configure", allowed=["run_python"]),
        task.post("decide", ids=["c1"], allow=True, for_task=True),
    ):
        assert response.status_code == 403
    assert task.get() == before
