"""A conversation keeps its model, and its card offers the one in the settings when it needs one."""

import pytest
from support.scripted import fail, say

ONE, TWO, KEYLESS = "openai-chat:one", "openai-chat:two", "anthropic:claude-sonnet-5-6"


@pytest.fixture
def server(start_server):
    return start_server(environment={"XAGENT_MODEL": None})


def choose(server, name):
    server.json("PATCH", "api/chat/settings", json={"model": name})


def ask(server):
    return server.kernel().agent("%load_ext xagent_jupyter\n%xagent --background Hi.")[1]


def offered(task):
    return [choice["value"] for choice in task.wait("waiting_for_user")["questions"][0]["choices"]]


def test_a_follow_up_goes_to_the_model_that_the_task_names_whatever_the_settings(model, server):
    model.respond = lambda _: say("Yes.")
    choose(server, ONE)
    old = server.task()
    old.wait("completed")
    choose(server, TWO)
    server.restart()
    old.say("Again.")
    assert old.wait("completed")["model"] == ONE
    assert server.task().wait("completed")["model"] == TWO

    old.send("configure", model=TWO)
    old.say("Once more.")
    assert [run["models"] for run in old.wait("completed")["runs"]] == [[ONE], [ONE], [TWO]]
    assert [request["model"] for request in model.requests] == ["one", "one", "two", "two"]


@pytest.mark.parametrize("broken", [KEYLESS, ONE])
def test_a_model_that_fails_again_gives_way_to_the_settings_only_by_a_click(model, server, broken):
    model.respond = lambda request: fail(401) if request["model"] == "one" else say("Hello.")
    task = ask(server)
    offered(task)
    task.send("answer", id="model", text=broken)
    task.wait("failed")
    task.send("resume")
    task.wait("failed")  # There is nothing else to offer yet.

    choose(server, TWO)
    task.send("resume")
    assert offered(task) == [TWO, broken]
    task.send("configure", mode="balanced")
    task.send("answer", id="model", text=broken)
    task.until(lambda detail: detail["questions"])
    assert server.json("GET", "api/chat/settings")["model"] == TWO
    assert "two" not in [request["model"] for request in model.requests]
    task.send("answer", id="model", text=TWO)
    assert task.wait("completed")["answer"] == "Hello."


def test_a_card_that_waits_at_the_picker_offers_what_is_chosen_elsewhere(model, server):
    model.respond = lambda _: say("Hello.")
    first, second = ask(server), ask(server)
    assert ONE not in offered(first) + offered(second)
    first.send("answer", id="model", text=ONE)
    assert offered(second)[0] == ONE
    choose(server, TWO)
    assert (offered(second)[0], ONE in offered(second)) == (TWO, False)
    second.send("answer", id="model", text=TWO)
    assert second.wait("completed")["model"] == TWO
