"""Choosing a model, and keeping its key."""

import pytest
from support.scripted import KEY, NAME, Reply, call, chunk, fail, python, say
from support.server import TOKEN

NOTEBOOK_KEY = "sk-from-the-notebook-0123456789"


def stored(server):
    """But for undo's copies of the user's own files, which other tests fill with the key."""
    return server.stored(but="backups")


def test_with_no_model_set_the_card_asks_once_and_nothing_is_sent_before(model, start_server):
    server = start_server(environment={"XAGENT_MODEL": None})
    kernel = server.kernel()
    kernel.run("%load_ext xagent_jupyter")
    cell, task = kernel.agent("%xagent Hi.")
    (question,) = task.wait("waiting_for_user")["questions"]
    embedded, hosted = question["choices"]
    assert (embedded["value"][:6], hosted["value"][:7]) == ("local:", "openai:")
    assert "GB" in embedded["detail"]
    assert model.url in hosted["detail"]
    assert task.post("answer", id="model", text="gpt").status_code == 400
    assert model.requests == []

    model.script(say("One."), say("Two."))
    task.send("answer", id="model", text=NAME)
    assert cell.wait().status == "ok"
    server.restart()
    assert server.task().wait("completed")["answer"] == "Two."


@pytest.mark.parametrize(
    "setting",
    [
        f"%env OPENAI_API_KEY={NOTEBOOK_KEY}",
        f"import os; os.environ['OPENAI_API_KEY'] = {NOTEBOOK_KEY!r}",
    ],
)
def test_a_key_set_in_a_notebook_serves_that_kernel_and_is_never_stored(
    model, start_server, setting
):
    server = start_server(environment={"OPENAI_API_KEY": None})
    kernel = server.kernel()
    kernel.run("%load_ext xagent_jupyter")
    kernel.run(setting)
    model.script(python("!echo $OPENAI_API_KEY"), say("Done."), say("Other."))
    cell = kernel.run("%xagent --approve auto Go.")
    server.task().wait("completed")

    assert [key == NOTEBOOK_KEY for key in model.keys] == [True, True, False]
    assert model.requests[1].results == ["[masked secret]"]
    assert NOTEBOOK_KEY not in f"{model.requests} {cell.displays} {stored(server)} {server.log}"


def test_the_servers_key_never_goes_to_an_address_from_a_notebook(model, fresh_kernel):
    fresh_kernel.run(f"%env OPENAI_BASE_URL={model.url}/")
    model.script(say("Hi."))
    fresh_kernel.run("%xagent Hi.")
    assert KEY not in model.keys


def test_a_missing_key_is_named_and_the_run_can_be_resumed(model, fresh_kernel):
    cell, task = fresh_kernel.agent("%xagent --model anthropic:claude-sonnet-5-6 Hi.")
    assert cell.wait().error == (
        "AgentError: Failed: anthropic:claude-sonnet-5-6 is not set up. "
        "Set ANTHROPIC_API_KEY for the server, or with %env."
    )
    model.script(say("Hello."))
    task.send("configure", model=NAME)
    task.send("resume")
    assert task.wait("completed")["answer"] == "Hello."
    assert "Hi." in model.requests[0].text


def test_keys_and_the_token_are_masked_wherever_they_turn_up(model, server, kernel):
    halves = f"print('{KEY[:9]}', end='', flush=True); time.sleep(0.3); print('{KEY[9:]}')"
    model.script(
        say(f"Is it {KEY}?") + python(f"import time\n{halves}\n'{TOKEN[:9]}' + '{TOKEN[9:]}'"),
        fail(401, f"Incorrect API key: {KEY}"),
    )
    cell = kernel.submit("%xagent --approve auto Go.").wait()
    assert model.requests[1].results == ["[masked secret]\n'[masked secret]'"]
    everything = f"{model.requests} {cell.displays} {cell.error} {stored(server)}"
    assert [secret for secret in (KEY, TOKEN) if secret in everything] == []


def test_the_servers_model_is_used_with_its_name_intact(model, start_server):
    server = start_server("--XAgent.model=openai-chat:lab/m:8b-q4")
    kernel = server.kernel()
    kernel.run("%env XAGENT_MODEL=openai-chat:other\n%load_ext xagent_jupyter")
    model.script(say("Hi."))
    kernel.run("%xagent Hi.")
    assert model.requests[0]["model"] == "lab/m:8b-q4"


def test_a_passing_fault_is_retried_and_a_lasting_one_is_not(model, server):
    model.script(fail(429, Retry_After=0), fail(503, Retry_After=0), say("At last."), fail(404))
    task = server.task()
    assert task.wait("completed")["answer"] == "At last."
    task.say("Again.")
    assert task.wait("failed")["error"].startswith(f"The model {NAME} was not found.")
    assert len(model.requests) == 4


def test_stop_ends_the_wait_before_a_retry(model, server):
    model.script(fail(429, "Slow down", Retry_After=200))
    task = server.task()
    task.until(lambda _: any(reply["progress"] for reply in task.view()["replies"]))
    assert "Slow down" in task.view()["replies"][0]["progress"]["label"]
    task.send("cancel")
    assert task.wait("paused")["outcome"] == "stopped"


def test_pause_ends_the_wait_before_a_retry_and_resume_asks_again(model, server):
    model.script(fail(429, "Slow down", Retry_After=200), say("Done."))
    task = server.task()
    task.until(lambda _: any(reply["progress"] for reply in task.view()["replies"]))
    task.send("pause")
    assert (task.wait("paused")["outcome"], len(model.requests)) == (None, 1)
    task.send("resume")
    assert task.wait("completed")["answer"] == "Done."
    assert model.requests[1].messages == model.requests[0].messages


def test_a_reply_that_was_cut_off_is_neither_run_nor_complete(model, server):
    model.script(Reply("I will", [("run_python", {"code": "1"})], finish="length"))
    detail = server.task(approve="auto").wait("failed")
    assert (detail["outcome"], detail["steps"], detail["answer"]) == ("incomplete", [], None)


def test_a_text_only_model_gets_a_placeholder_for_a_plot(model, server, kernel):
    replies = iter([python("import matplotlib.pyplot as plt; plt.plot([1]);"), say("Drawn.")])
    model.respond = lambda r: fail(400, "No images") if "image_url" in str(r) else next(replies)
    server.task(approve="auto", kernel_id=kernel.id, model="openai-chat:blind").wait("completed")
    assert model.requests[-1].results == ["[plot]"]
    assert "cannot see" in model.requests[-1].last


def test_a_budget_ends_the_run_ready_to_be_continued(model, server, kernel):
    model.script(python("1"), say("Done."))
    priced = "openai-chat:gpt-4o"
    task = server.task(approve="auto", kernel_id=kernel.id, model=priced, budget=0.001)
    detail = task.wait("failed")
    assert (detail["outcome"], detail["error"]) == ("incomplete", "The budget of $0.001 is spent.")
    assert detail["usage"]["cost"] == pytest.approx(1000 * 2.5e-6 + 100 * 10e-6)
    task.send("resume")
    assert task.wait("completed")["answer"] == "Done."


def test_a_token_cap_ends_the_run_ready_to_be_continued(model, kernel):
    model.script(python("1"), python("2"), say("Done."))  # Each takes 1,100 tokens.
    cell, task = kernel.agent("%xagent --approve auto --max-tokens 2000 Go.")
    assert cell.wait().error == "AgentError: Incomplete: The cap of 2,000 tokens is reached."
    assert len(model.requests) == 2
    task.send("resume")
    assert task.wait("completed")["answer"] == "Done."


def test_one_passing_fault_does_not_take_a_model_for_text_only(model, server, kernel):
    plot = python("import matplotlib.pyplot as plt; plt.plot([1]);")
    model.script(plot, fail(500, Retry_After=0), say("Seen."))
    server.task(approve="auto", kernel_id=kernel.id).wait("completed")
    assert "image_url" in str(model.requests[-1])


def test_a_stream_that_just_stops_is_asked_for_again_and_not_doubled(model, server):
    model.script(Reply(raw=[chunk({"content": "The total is 12"})]), say("The total is 1234."))
    task = server.task()
    task.wait("completed")
    assert [reply["text"] for reply in task.view()["replies"]] == ["The total is 1234."]


def test_a_secret_that_is_also_a_folders_name_does_not_move_the_task(model, server):
    (server.root / "churn_model").mkdir()
    kernel = server.kernel("churn_model/n.ipynb")
    kernel.run("%env DB_PASSWORD=churn_model\n%load_ext xagent_jupyter")
    model.script(call("write_file", path="out.txt", content="x"), say("Done."))
    kernel.run("%xagent --approve auto Go.")
    kernel.close()
    assert (server.root / "churn_model" / "out.txt").exists()
